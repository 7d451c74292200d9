package watch

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/watch/disk"
)

// Validate names the first setting that is wrong, by its key in the config.
func (s Source) Validate() error {
	paths, urls := s.Includes()
	acts, moveTo := s.AfterRead != AfterRead{}, s.AfterRead.MoveTo
	switch {
	case s.Follow && acts:
		return errors.New("afterRead needs type file_snapshot: a followed file is never finished")
	case s.Follow && s.ReadyMarker != "":
		return errors.New("readyMarker needs type file_snapshot: a followed file is read as it grows")
	case s.Follow && (s.Decode.Mode == decode.XML || s.Decode.Mode == decode.Text):
		return fmt.Errorf("mode %s needs type file_snapshot: such a file cannot be read as it grows", s.Decode.Mode)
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
	}
	var avoid []string
	if moveTo != "" && !Remote(moveTo) {
		dir, err := filepath.Abs(moveTo)
		if err != nil {
			return fmt.Errorf("afterRead: %w", err)
		}
		avoid = append(avoid, dir)
	}
	_, err := s.newScanner(avoid, nil)
	return err
}

func Remote(path string) bool {
	return bucket.IsPattern(path)
}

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
		if slices.Contains(avoid, glob.Base) {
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
