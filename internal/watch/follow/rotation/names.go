// Package rotation knows the names that log rotation gives to files.
package rotation

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// datePattern is a calendar date, or a Unix time.
const datePattern = `(?:(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[12]\d{9})`

var (
	compressionSuffix = regexp.MustCompile(`(?i)\.(?:gz|gzip|zst|zstd|bz2|xz)$`)
	// rolledSuffix is what rotation puts after a name: .1, -20260101, .2026-01-01_10.2, .old.
	rolledSuffix = regexp.MustCompile(`^(?:\.\d+|[-_.]` + datePattern + `[-_.T\d]*|\.old|\.bak)$`)
	// rolledInfix is what it puts before the extension. A mere number there may as well
	// name another program's file.
	rolledInfix = regexp.MustCompile(`^[-_.]` + datePattern + `[-_.T\d]*$`)
	date        = regexp.MustCompile(datePattern + `[-_.T\d]*`)
	digits      = regexp.MustCompile(`\d+`)
)

// FormerNames are the names that a file may have had before rotation gave it this one.
func FormerNames(name string) (names []string) {
	if plain := compressionSuffix.ReplaceAllString(name, ""); plain != name {
		name, names = plain, append(names, plain)
	}
	ext := filepath.Ext(name)
	for i := 1; i < len(name); i++ {
		switch stem := len(name) - len(ext); {
		case !strings.ContainsRune("-_.", rune(name[i])):
		case rolledSuffix.MatchString(name[i:]):
			names = append(names, name[:i])
		case i < stem && rolledInfix.MatchString(name[i:stem]):
			names = append(names, name[:i]+ext)
		}
	}
	return names
}

// RolledFrom reports whether rotation may have turned the name in from into that in path.
func RolledFrom(path, from string) bool {
	return slices.Contains(FormerNames(filepath.Base(path)), filepath.Base(from))
}

// Shape is the same for all the archives of one file.
func Shape(path string) string {
	dir, name := filepath.Split(path)
	return dir + digits.ReplaceAllString(compressionSuffix.ReplaceAllString(name, ""), "#")
}

// Series is the same for files that succeed each other by date, and empty for an undated one.
func Series(path string) string {
	dir, name := filepath.Split(path)
	if undated := date.ReplaceAllString(name, "#"); undated != name {
		return dir + undated
	}
	return ""
}
