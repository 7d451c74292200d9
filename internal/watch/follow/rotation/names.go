// Package rotation reads the names that log rotation and copying give to files. It
// imports nothing of this module, and looks at no file.
package rotation

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// Mark is what was added to a name.
type Mark int

const (
	// Rotated is a number or date after the name, a date before its extension, or compression.
	Rotated Mark = iota
	// Numbered is a number before the extension. Rotation makes app.1.log of app.log, but
	// worker-2.log may as well be the log of another process than worker.log.
	Numbered
	// Copied is what people and editors add: app.log.bak, app.log~, "app - Copy.log".
	Copied
)

// Origin is a path from which another may be derived.
type Origin struct {
	Path string
	Mark Mark
}

const (
	// datePattern is a calendar date or a Unix time, and any time or counter after it.
	datePattern = `(?:(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[12]\d{9})[-_.T\d]*`
	// monthPattern is a date without a day.
	monthPattern = `(?:19|20)\d\d[-_.](?:0\d|1[0-2])`
)

var (
	// A file in a format that cannot be read is an archive too, so that it is reported.
	compression = regexp.MustCompile(`(?i)(?:(?:\.tar)?\.(?:gz|gzip|zst|zstd|bz2|xz|zip|lz4|lzo|lz|lzma|br|z|7z|rar)|\.tgz)$`)
	dated       = regexp.MustCompile(`^[-_.](?:` + datePattern + `|` + monthPattern + `)$`)
	numbered    = regexp.MustCompile(`^[-_.]\d+$`)
	copyWord    = regexp.MustCompile(`(?i)^[-_. ]*(?:(?:copy|bak|backup|old|orig|save|~)[-_. (\d)]*|\(\d+\))$`)
	date        = regexp.MustCompile(datePattern)
	instance    = regexp.MustCompile(`[-_]\d+(?:\.[^.]+)?$`)
	digits      = regexp.MustCompile(`\d+`)
)

// Origins are the paths, in the same directory, from which path may be derived.
func Origins(path string) (origins []Origin) {
	dir, name := filepath.Split(path)
	if plain := Uncompressed(name); plain != name {
		name, origins = plain, append(origins, Origin{dir + plain, Rotated})
	}
	ext := filepath.Ext(name)
	for _, stem := range Stems(name) {
		suffix, hasExtension := name[len(stem):], strings.Contains(stem, ".")
		switch {
		case dated.MatchString(suffix), numbered.MatchString(suffix) && (hasExtension || suffix[0] == '.'):
			origins = append(origins, Origin{dir + stem, Rotated})
			continue
		case numbered.MatchString(suffix):
			origins = append(origins, Origin{dir + stem, Numbered})
			continue
		case hasExtension, copyWord.MatchString(suffix):
			origins = append(origins, Origin{dir + stem, Copied})
		}
		switch infix := strings.TrimSuffix(suffix, ext); {
		case ext == "":
		case dated.MatchString(infix):
			origins = append(origins, Origin{dir + stem + ext, Rotated})
		case numbered.MatchString(infix):
			origins = append(origins, Origin{dir + stem + ext, Numbered})
		case copyWord.MatchString(infix):
			origins = append(origins, Origin{dir + stem + ext, Copied})
		}
	}
	return origins
}

// Stems are the beginnings of a name that end before a character other than a letter or digit.
func Stems(name string) (stems []string) {
	for i, r := range name {
		if i > 0 && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			stems = append(stems, name[:i])
		}
	}
	return stems
}

// Form is the same for names that differ only in their digits and their compression.
func Form(path string) string {
	return digits.ReplaceAllString(Uncompressed(filepath.Base(path)), "#")
}

// LikeInstance reports whether a Numbered name has the form that is usual for the log of one of
// several processes, worker-2.log, and not that of an archive, worker.2.log.
func LikeInstance(path string) bool { return instance.MatchString(filepath.Base(path)) }

// Peers reports whether two files of one directory differ only in a number or a date.
func Peers(a, b string) bool { return filepath.Dir(a) == filepath.Dir(b) && Form(a) == Form(b) }

// Series is the same for files that succeed each other by date, and empty for an undated one.
func Series(path string) string {
	dir, name := filepath.Split(path)
	if undated := date.ReplaceAllString(name, "#"); undated != name {
		return dir + undated
	}
	return ""
}

// Uncompressed is a path without the suffix of a compressed file.
func Uncompressed(path string) string { return compression.ReplaceAllString(path, "") }
