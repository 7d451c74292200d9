package transform_test

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
	"github.com/snapship/snapship/internal/transform/timestamp"
)

func TestRecordMustPassEveryFilter(t *testing.T) {
	chain := newChain(t, transform.Options{Steps: transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: "DEBUG"}, &filter.Regex{Mode: filter.Include, Pattern: "^db"}}})
	for data, want := range map[string]string{"db INFO": "kept", "db DEBUG": "dropped", "web INFO": "dropped"} {
		if got := outcome(chain, newRecord(data)); got != want {
			t.Errorf("%s: %s, want %s", data, got, want)
		}
	}
}

func TestPatternsAgreeWithRegexp(t *testing.T) {
	join := func(most int, pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, most), func(s []string) string { return strings.Join(s, "") })
	}
	patterns := join(7, "a", "b", "k", "ab", "é", "s", "@", "|", "|", "(a|bk)", "(?i)", "(?i:ks)", "+", "?", "*", "^", "$", `\b`, ".", "[ab]", "{2}", `\x{fffd}`)
	texts := join(6, "a", "A", "b", "k", "K", "\u212a", "ſ", "s", "é", "É", " ", "`", "@", "\xff", "\n")
	for seed := range 3000 {
		pattern := patterns.Example(seed)
		re, err := regexp.Compile(pattern)
		if err != nil {
			continue
		}
		chain := newChain(t, transform.Options{Steps: transform.Steps{&filter.Regex{Mode: filter.Include, Pattern: pattern}}})
		for i := range 8 {
			text := texts.Example(seed*8 + i)
			if got := chain.Apply(newRecord(text)); got != re.MatchString(text) {
				t.Fatalf("%q on %q: got %v", pattern, text, got)
			}
		}
	}
}

func TestUsualTransformsDoNotAllocate(t *testing.T) {
	chain := newChain(t, transform.Options{
		Steps:     transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: "(?i)debug|trace"}, &filter.Expression{Expression: `$.status >= 500 && $.http.method in ["GET"]`}},
		Timestamp: timestamp.Options{Field: timestamp.Fields{"at"}, Format: "%d.%m.%Y %H:%M"},
		Timezone:  "Europe/Berlin",
	})
	rec := newRecord(`{"at":"15.07.2026 12:00","status":"503","http":{"method":"GET"}}`)
	if n := testing.AllocsPerRun(100, func() { chain.Apply(rec) }); n != 0 || rec.Time.IsZero() {
		t.Errorf("%v allocations, time %v", n, rec.Time)
	}
}

func TestStoredOptionsStayReadable(t *testing.T) {
	const stored = `{"filters":[{"pattern":"x","exclude":true},{"expression":"$.a"}],"timestamp":{"field":"f","pattern":"p","format":"unix"},` +
		`"timezone":"UTC","since":"2026-01-01T00:00:00Z","until":"2027-01-01T00:00:00Z"}`
	want := transform.Options{
		Steps:     transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: "x"}, &filter.Expression{Mode: filter.Include, Expression: "$.a"}},
		Timestamp: timestamp.Options{Field: timestamp.Fields{"f"}, Pattern: "p", Format: "unix"},
		Timezone:  "UTC",
		Since:     time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		Until:     time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	var got transform.Options
	if err := json.Unmarshal([]byte(stored), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
