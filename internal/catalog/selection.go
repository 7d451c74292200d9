package catalog

import (
	"iter"
	"path"
	"strings"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/match"
)

// Selection is which files a question is about. The zero value selects all.
type Selection struct {
	ledger.Query
	// Paths, if set, must match the file's path.
	Paths *Pattern
}

// Pattern matches the paths of any system.
type Pattern struct {
	// literal is the pattern as text, since a file's name may hold [ or {.
	literal string
	glob    *match.Glob
}

// NewPattern returns a pattern for whole paths or, if it has no directory, for names.
func NewPattern(pattern string) *Pattern {
	p := &Pattern{literal: slashed(pattern)}
	if glob, err := match.Parse(p.literal); err == nil {
		p.glob = &glob
	}
	return p
}

func (p *Pattern) matches(file string) bool {
	name := slashed(file)
	if !strings.Contains(p.literal, "/") {
		name = path.Base(name)
	}
	return name == p.literal || p.glob != nil && p.glob.Match(name)
}

func slashed(p string) string { return strings.ReplaceAll(p, `\`, "/") }

func (s Selection) matches(item ledger.Item) bool {
	return s.Matches(item) && (s.Paths == nil || s.Paths.matches(item.File.Path))
}

func (s Selection) filter(all iter.Seq2[ledger.Item, error]) iter.Seq2[ledger.Item, error] {
	return func(yield func(ledger.Item, error) bool) {
		for item, err := range all {
			if (err != nil || s.matches(item)) && !yield(item, err) {
				return
			}
		}
	}
}

// Collect returns all values, or the first error.
func Collect[T any](all iter.Seq2[T, error]) (values []T, err error) {
	for value, err := range all {
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
