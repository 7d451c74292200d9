package watch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/watch/disk"
)

// Validate names the first setting that is wrong, by its key in the config.
func (s Source) Validate() error {
	paths, urls := s.Includes()
	moveTo := s.AfterRead.MoveTo
	switch {
	case s.Follow && !s.AfterRead.Keeps():
		return errors.New("afterRead needs type file_snapshot: a followed file is never finished")
	case s.Follow && s.ReadyMarker != "":
		return errors.New("readyMarker needs type file_snapshot: a followed file is read as it grows")
	case s.Follow && s.Decode.CanFollow() != nil:
		return s.Decode.CanFollow()
	case s.Follow && len(urls) > 0:
		return errors.New("include of a bucket needs type file_snapshot: objects do not grow")
	case s.ReadyMarker != "" && len(urls) > 0:
		return errors.New("readyMarker has no meaning in a bucket: an object appears whole")
	case strings.ContainsAny(s.ReadyMarker, `/\`):
		return errors.New("readyMarker must be a suffix of the file's name, such as .done")
	case moveTo != "" && (Remote(moveTo) && len(paths) > 0 || !Remote(moveTo) && len(urls) > 0):
		return errors.New("afterRead moves files only to a directory, and objects only to a bucket")
	}
	for _, url := range urls {
		if _, err := bucket.ParsePattern(url); err != nil {
			return fmt.Errorf("include: %w", err)
		}
		if target, _, _ := strings.Cut(moveTo, "?"); s.AfterRead.KeepPath && strings.HasPrefix(url, strings.TrimSuffix(target, "/")+"/") {
			return fmt.Errorf("afterRead: with keepPath, moveTo cannot be above %s", url)
		}
	}
	scanner, err := s.newScanner(nil, nil)
	if err != nil || moveTo == "" || Remote(moveTo) {
		return err
	}
	return s.validateMoveTo(scanner.Include)
}

// validateMoveTo refuses a target in which files would land where they are looked for.
func (s Source) validateMoveTo(include []disk.Glob) error {
	target, err := filepath.Abs(s.AfterRead.MoveTo)
	if err != nil {
		return fmt.Errorf("afterRead: %w", err)
	}
	for _, glob := range include {
		switch {
		case disk.SameDir(target, glob.Base), namesFile(glob) && disk.SameDir(target, filepath.Dir(glob.Base)):
			return fmt.Errorf("afterRead: moveTo is %s, where include finds the files; name another directory", target)
		case s.AfterRead.KeepPath && !glob.Literal() && disk.Within(disk.Resolve(glob.Base), disk.Resolve(target)):
			return fmt.Errorf("afterRead: with keepPath, a file could land in %s and be read again; name a moveTo that is not above it", glob.Base)
		}
	}
	return nil
}

// namesFile reports whether a pattern is the name of one file. If nothing is there yet, an
// extension says so.
func namesFile(glob disk.Glob) bool {
	info, err := os.Stat(glob.Base)
	return glob.Literal() && (err == nil && !info.IsDir() || err != nil && filepath.Ext(glob.Base) != "")
}

// Remote reports whether a path or pattern is in a bucket.
func Remote(path string) bool { return bucket.IsPattern(path) }

// Includes parts Include into local patterns and those of buckets.
func (s Source) Includes() (paths, urls []string) {
	for _, include := range s.Include {
		if Remote(include) {
			urls = append(urls, include)
		} else {
			paths = append(paths, include)
		}
	}
	return paths, urls
}

func (s Source) newScanner(avoid, ignore []string) (*disk.Scanner, error) {
	scanner := &disk.Scanner{Avoid: slices.DeleteFunc(slices.Clone(avoid), Remote)}
	paths, _ := s.Includes()
	for _, pattern := range paths {
		glob, err := disk.ParseGlob(pattern)
		if err != nil {
			return nil, fmt.Errorf("include: %w", err)
		}
		if slices.ContainsFunc(scanner.Avoid, func(dir string) bool { return disk.SameDir(dir, glob.Base) }) {
			return nil, fmt.Errorf("include: %s is the dataDirectory or a moveTo target, and those are never watched", glob.Base)
		}
		scanner.Include = append(scanner.Include, glob)
	}
	for _, pattern := range slices.DeleteFunc(slices.Clone(s.Exclude), Remote) {
		exclusion, err := disk.ParseExclusion(pattern)
		if err != nil {
			return nil, fmt.Errorf("exclude: %w", err)
		}
		scanner.Exclude = append(scanner.Exclude, exclusion)
	}
	for _, path := range ignore {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		scanner.Exclude = append(scanner.Exclude, disk.Exactly(path))
	}
	return scanner, nil
}
