package transform

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp/syntax"
	"slices"
	"time"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

// What an edge host may add to the cloud's config. The bounds keep one object from taking
// the function's memory.
const (
	maxEdgeFilters = 100
	maxEdgeBytes   = 64 << 10
	// maxEdgePattern is the length of all patterns, with their repeats written out.
	maxEdgePattern = 100_000
)

// Combine returns options that drop what either side drops. The edge's are untrusted. They
// fill in what the cloud leaves unset, and notes say where the cloud overruled them.
func Combine(cloud, edge Options) (combined Options, notes []string, err error) {
	added := Options{Filters: slices.DeleteFunc(slices.Clone(edge.Filters), func(f Filter) bool { return slices.Contains(cloud.Filters, f) })}
	switch {
	case cloud.Timestamp == Timestamp{}:
		added.Timestamp = edge.Timestamp
	case edge.Timestamp != Timestamp{} && edge.Timestamp != cloud.Timestamp:
		notes = append(notes, "the edge host and the cloud set timestamp differently; the cloud's was used")
	}
	if cloud.Timezone != "" && edge.Timezone != "" && cloud.Timezone != edge.Timezone {
		notes = append(notes, fmt.Sprintf("the edge host sets timezone %.60q and the cloud %q; the cloud's was used", edge.Timezone, cloud.Timezone))
	}
	if err := added.checkSize(); err != nil {
		return cloud, nil, fmt.Errorf("the edge host's transforms %w: put them in the cloud's config too", err)
	}
	combined = Options{
		Filters:   append(added.Filters, cloud.Filters...),
		Timestamp: cmp.Or(cloud.Timestamp, added.Timestamp),
		Timezone:  cmp.Or(cloud.Timezone, edge.Timezone),
		Since:     narrower(cloud.Since, edge.Since, time.Time.After),
		Until:     narrower(cloud.Until, edge.Until, time.Time.Before),
	}
	if _, err := New(combined); err != nil {
		return cloud, nil, fmt.Errorf("the edge host's transforms, together with the cloud's: %w", err)
	}
	return combined, notes, nil
}

// narrower picks one of two bounds, of which zero is none.
func narrower(a, b time.Time, better func(a, b time.Time) bool) time.Time {
	if a.IsZero() || !b.IsZero() && better(b, a) {
		return b
	}
	return a
}

func (o Options) checkSize() error {
	if stored, _ := json.Marshal(o); len(o.Filters) > maxEdgeFilters || len(stored) > maxEdgeBytes {
		return fmt.Errorf("are more than %d, or longer than %d KiB", maxEdgeFilters, maxEdgeBytes>>10)
	}
	size := patternSize(o.Timestamp.Pattern)
	for _, f := range o.Filters {
		size += patternSize(f.Pattern)
		tokens, _ := lexer.Lex(file.NewSource(f.Expression))
		for _, token := range tokens {
			if token.Kind == lexer.String {
				size += patternSize(token.Value)
			}
		}
	}
	if size > maxEdgePattern {
		return fmt.Errorf("have patterns longer than %d characters, with their repeats written out", maxEdgePattern)
	}
	return nil
}

// patternSize is 0 for what is no pattern.
func patternSize(pattern string) int {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return treeSize(tree)
}

func treeSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += treeSize(sub)
	}
	return size * max(1, re.Min, re.Max)
}
