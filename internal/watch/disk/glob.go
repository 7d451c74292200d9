// Package disk finds regular files by glob and opens them, without following any
// link that a wildcard matched.
package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob is a pattern, split at its first wildcard.
type Glob struct {
	// Base is the literal prefix, as an absolute path.
	Base string
	// rest has forward slashes. It is empty if the pattern has no wildcard.
	rest string
	// levels are the parts of rest, up to the first that can span directories.
	levels []string
	deep   bool
}

// ParseGlob reads a pattern in the notation of this system: on Windows a backslash
// separates and letter case is ignored, elsewhere a backslash escapes.
func ParseGlob(pattern string) (Glob, error) {
	base, rest := split(filepath.ToSlash(pattern), literalPrefix(pattern))
	if pattern == "" || !doublestar.ValidatePattern(rest) {
		return Glob{}, fmt.Errorf("%q is not a valid glob", pattern)
	}
	base, err := filepath.Abs(filepath.FromSlash(base))
	if err != nil {
		return Glob{}, err
	}
	g := Glob{Base: base, rest: fold(spellOut(rest))}
	for level := range strings.SplitSeq(g.rest, "/") {
		if g.deep = strings.Contains(level, "**") || !doublestar.ValidatePattern(level); g.deep {
			break
		}
		g.levels = append(g.levels, level)
	}
	return g, nil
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
	wildcard := strings.IndexAny(pattern[literal:], `*?[{\`)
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

var starsInName = regexp.MustCompile(`[^/]\*\*+|\*\*+[^/]`)

// spellOut lets a ** inside a name, as in **.csv, span directories too.
func spellOut(rest string) string {
	levels := strings.Split(rest, "/")
	for i, level := range levels {
		switch before, after, _ := strings.Cut(level, "**"); {
		case !starsInName.MatchString(level):
		case before == "":
			levels[i] = "**/*" + after
		default:
			levels[i] = before + "{*,*/**/*}" + after
		}
	}
	return strings.Join(levels, "/")
}

// Literal reports whether the pattern has no wildcard, and so names a file or a directory.
func (g Glob) Literal() bool { return g.rest == "" }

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
	return doublestar.MatchUnvalidated(g.rest, fold(rel))
}

// enters reports whether a directory at some depth below Base can hold a match.
func (g Glob) enters(name string, depth int) bool {
	if depth >= len(g.levels) {
		return g.deep
	}
	return (g.deep || depth < len(g.levels)-1) && doublestar.MatchUnvalidated(g.levels[depth], fold(name))
}

// Exclusion is a glob for what to leave out. Without a directory, it applies to base names.
type Exclusion struct {
	glob Glob
	name string
}

// ParseExclusion reads a pattern as ParseGlob does.
func ParseExclusion(pattern string) (Exclusion, error) {
	glob, err := ParseGlob(pattern)
	if strings.Contains(filepath.ToSlash(pattern), "/") {
		if strings.HasPrefix(pattern, "**") {
			return Exclusion{name: glob.rest}, err
		}
		return Exclusion{glob: glob}, err
	}
	return Exclusion{name: "**/" + fold(strings.ReplaceAll(pattern, "**", "*"))}, err
}

// Exactly leaves out one absolute path.
func Exactly(path string) Exclusion { return Exclusion{glob: Glob{Base: path}} }

// Match reports whether the file or directory at path is left out.
func (e Exclusion) Match(path string) bool {
	switch {
	case e.name != "":
		return doublestar.MatchUnvalidated(e.name, fold(filepath.ToSlash(path)))
	case e.glob.Literal():
		return strings.HasPrefix(fold(withSeparator(path)), fold(withSeparator(e.glob.Base)))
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
