// Package disk owns what the file system can tell: it finds regular files by glob, opens them
// without following any link that a wildcard matched, and asks who writes them. It imports
// nothing of snapship but match.
package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/snapship/snapship/internal/match"
)

// Glob is a pattern, split at its first wildcard.
type Glob struct {
	// Base is the literal prefix, as an absolute path.
	Base string
	// rest is the pattern below Base. It is nil if there is no wildcard.
	rest *match.Glob
}

// ParseGlob reads a pattern in the notation of this system: on Windows a backslash
// separates and letter case is ignored, elsewhere a backslash escapes.
func ParseGlob(pattern string) (Glob, error) {
	base, rest := split(filepath.ToSlash(pattern), literalPrefix(pattern))
	below, err := match.Parse(fold(rest))
	if pattern == "" || err != nil {
		return Glob{}, fmt.Errorf("%q is not a valid glob", pattern)
	}
	var g Glob
	if rest != "" {
		g.rest = &below
	}
	g.Base, err = filepath.Abs(filepath.FromSlash(base))
	return g, err
}

// literalPrefix is the length of what is literal whatever it holds: the volume, such as
// C: or \\?\UNC\server\share, and names with brackets or braces that exist as written.
func literalPrefix(pattern string) int {
	length := len(filepath.VolumeName(pattern))
	for end := length + 1; end <= len(pattern) && !strings.ContainsAny(pattern[end-1:end], "*?"); end++ {
		if (end == len(pattern) || os.IsPathSeparator(pattern[end])) && strings.ContainsAny(pattern[length:end], "[{") {
			if _, err := os.Lstat(pattern[:end]); err == nil {
				length = end
			}
		}
	}
	return length
}

// split cuts a pattern before the first level that has a wildcard beyond a literal prefix.
func split(pattern string, literal int) (base, rest string) {
	wildcard := strings.IndexAny(pattern[literal:], match.Special)
	if wildcard < 0 {
		return pattern, ""
	}
	cut := literal + strings.LastIndexByte(pattern[literal:literal+wildcard], '/') + 1
	levels := slices.DeleteFunc(strings.Split(pattern[cut:], "/"), func(s string) bool { return s == "" || s == "." })
	if strings.HasSuffix(pattern, "/") {
		levels = append(levels, "*")
	}
	return pattern[:cut], strings.Join(levels, "/")
}

// Literal reports whether the pattern has no wildcard, and so names a file or a directory.
func (g Glob) Literal() bool { return g.rest == nil }

// Match reports whether the pattern takes the file at an absolute path.
func (g Glob) Match(path string) bool {
	rel, below := strings.CutPrefix(fold(path), fold(withSeparator(g.Base)))
	return below && g.takes(filepath.ToSlash(rel)) || g.Literal() && fold(path) == fold(g.Base)
}

// takes is Match for a path below Base, with forward slashes.
func (g Glob) takes(rel string) bool {
	if g.Literal() {
		return !strings.Contains(rel, "/")
	}
	return g.rest.Match(fold(rel))
}

// enters reports whether a directory at some depth below Base can hold a match.
func (g Glob) enters(name string, depth int) bool {
	return !g.Literal() && g.rest.Enters(fold(name), depth)
}

// Exclusion is a glob for what to leave out. Without a directory, it applies to base names.
type Exclusion struct {
	glob Glob
	name *match.Glob
}

// ParseExclusion reads a pattern as ParseGlob does.
func ParseExclusion(pattern string) (Exclusion, error) {
	slashed := filepath.ToSlash(pattern)
	glob, err := ParseGlob(pattern)
	if err != nil || strings.Contains(slashed, "/") && !strings.HasPrefix(slashed, "**") {
		return Exclusion{glob: glob}, err
	}
	if strings.Contains(slashed, "/") {
		return Exclusion{name: glob.rest}, nil
	}
	name, err := match.Parse(fold(match.Anywhere(slashed)))
	return Exclusion{name: &name}, err
}

// Exactly leaves out one absolute path.
func Exactly(path string) Exclusion { return Exclusion{glob: Glob{Base: path}} }

// Match reports whether the file or directory at path is left out.
func (e Exclusion) Match(path string) bool {
	switch {
	case e.name != nil:
		return e.name.Match(fold(filepath.ToSlash(path)))
	case e.glob.Literal():
		return Within(path, e.glob.Base)
	}
	return e.glob.Match(path)
}

func fold(s string) string {
	if runtime.GOOS == "windows" {
		return strings.ToLower(s)
	}
	return s
}

func withSeparator(dir string) string {
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator)
}
