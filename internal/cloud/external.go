package cloud

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/drop"
)

// External is a source of objects that other tools put in a bucket.
type External struct {
	Name    string
	Include []bucket.Pattern
	// Exclude holds globs, as bucket.Excludes reads them.
	Exclude []string
	// ExcludeExtensions are file name extensions, without the dot.
	ExcludeExtensions []string
	// FileRegex, if set, must match an object's base name.
	FileRegex *regexp.Regexp
	// SkipExisting skips what was there when the source was first deployed.
	SkipExisting bool
	// MaxAge, if set, skips objects that were older when they were found.
	MaxAge time.Duration
	Sinks  []string
	// Fields are the static fields.
	Fields map[string]string
	// OwnBucket is the stack's bucket, whose heartbeats are no source's files.
	OwnBucket string
}

// Version returns o as a file of this source, if it is one.
func (e External) Version(o bucket.Object) (drop.Version, bool) {
	if o.Bucket == e.OwnBucket && drop.HeartbeatHost(o.Key) != "" {
		return drop.Version{}, false
	}
	for _, pattern := range e.Include {
		if pattern.Scheme == "s3" && pattern.Match(o.Bucket, o.Key) {
			v := pattern.Version(e.Name, o)
			return v, !e.leavesOut(v.Path)
		}
	}
	return drop.Version{}, false
}

func (e External) leavesOut(url string) bool {
	name := path.Base(url)
	return e.FileRegex != nil && !e.FileRegex.MatchString(name) ||
		slices.ContainsFunc(e.Exclude, func(glob string) bool { return bucket.Excludes(glob, url) }) ||
		slices.ContainsFunc(e.ExcludeExtensions, func(extension string) bool {
			return strings.HasSuffix(strings.ToLower(name), "."+strings.ToLower(extension))
		})
}

// Skip returns the reason not to send a version, if there is one. firstStart is zero
// for an object that a notification announced, which shows that it is new.
func (e External) Skip(v drop.Version, firstStart time.Time) string {
	switch {
	case e.SkipExisting && v.Modified.Before(firstStart):
		return "it was there before the source started, and processExisting is false"
	case e.MaxAge > 0 && time.Since(v.Modified) > e.MaxAge:
		return fmt.Sprintf("it is older than maxAge (%s)", e.MaxAge)
	}
	return ""
}
