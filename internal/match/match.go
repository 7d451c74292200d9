// Package match owns the one glob dialect, for files, objects and the selectors of
// commands. It imports no other package of snapship.
//
// Names have forward slashes. A pattern has *, ?, [a-z] and {a,b}, and a backslash
// escapes. A ** spans directories, also inside a name, as in **.csv. A pattern that ends
// in a slash takes the names directly in that directory.
package match

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Special holds the characters that end the literal start of a pattern.
const Special = `*?[{\`

// Glob is a checked pattern.
type Glob struct {
	pattern string
	// levels are the parts of pattern, up to the first that can span directories.
	levels []string
	deep   bool
}

// Parse checks a pattern.
func Parse(pattern string) (Glob, error) {
	levels := strings.Split(pattern, "/")
	for i, level := range levels {
		levels[i] = expandStars(level)
	}
	if last := len(levels) - 1; levels[last] == "" {
		levels[last] = "*"
	}
	g := Glob{pattern: strings.Join(levels, "/")}
	if !doublestar.ValidatePattern(g.pattern) {
		return Glob{}, fmt.Errorf("%q is not a valid glob", pattern)
	}
	for level := range strings.SplitSeq(g.pattern, "/") {
		// A level that is not valid alone is part of a {a,b/c}.
		g.deep = strings.Contains(level, "**") || !doublestar.ValidatePattern(level)
		if g.deep {
			break
		}
		g.levels = append(g.levels, level)
	}
	return g, nil
}

// expandStars rewrites a ** inside a name, which doublestar would take for one star.
func expandStars(level string) string {
	before, after, found := strings.Cut(level, "**")
	after = strings.TrimLeft(after, "*")
	switch {
	case !found:
		return level
	case before+after == "":
		return "**"
	case before == "":
		return "**/" + expandStars("*"+after)
	}
	return before + "{*,*/**/*}" + expandStars(after)
}

// Match reports whether g takes a name.
func (g Glob) Match(name string) bool { return doublestar.MatchUnvalidated(g.pattern, name) }

// MatchOrAbove reports whether g takes a name, or a directory above it.
func (g Glob) MatchOrAbove(name string) bool {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if g.Match(name[:end]) {
			return true
		}
	}
	return false
}

// Enters reports whether a directory can hold a match, given that those above it can.
// Depth is the number of directories above it.
func (g Glob) Enters(directory string, depth int) bool {
	if depth >= len(g.levels) {
		return g.deep
	}
	return (g.deep || depth < len(g.levels)-1) && doublestar.MatchUnvalidated(g.levels[depth], directory)
}

// Anywhere lets a pattern with no directory match names in every directory.
func Anywhere(pattern string) string {
	if strings.Contains(pattern, "/") {
		return pattern
	}
	return "**/" + strings.ReplaceAll(pattern, "**", "*")
}

// Prefix returns the literal start of a pattern: all of it, if it has no wildcard.
func Prefix(pattern string) string {
	if i := strings.IndexAny(pattern, Special); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

// Quote returns the pattern that takes just this path. It adds no backslash, which on
// Windows would separate.
func Quote(path string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]").Replace(path)
}
