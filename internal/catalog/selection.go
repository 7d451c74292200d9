package catalog

import (
	"iter"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/snapship/snapship/internal/ledger"
)

// Selection is which files a question is about. The zero value selects all.
type Selection struct {
	ledger.Query
	// Glob is matched against the whole path or, if it has no directory, the name.
	Glob string
}

// Slashed lets a path of any system be matched on any other.
func Slashed(p string) string { return strings.ReplaceAll(p, `\`, "/") }

func (s Selection) matches(item ledger.Item) bool {
	name := Slashed(item.File.Path)
	if !strings.Contains(s.Glob, "/") {
		name = path.Base(name)
	}
	return s.Matches(item) && (s.Glob == "" || s.Glob == name || doublestar.MatchUnvalidated(s.Glob, name))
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
