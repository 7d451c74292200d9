package match_test

import (
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/match"
)

func parse(t *testing.T, pattern string) match.Glob {
	t.Helper()
	glob, err := match.Parse(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return glob
}

func TestMatch(t *testing.T) {
	check := func(pattern, name string, want bool) {
		t.Helper()
		glob := parse(t, pattern)
		if got := glob.Match(name); got != want {
			t.Errorf("%q on %q: %v", pattern, name, got)
		}
		levels := strings.Split(name, "/")
		for depth, directory := range levels[:len(levels)-1] {
			if want && !glob.Enters(directory, depth) {
				t.Errorf("%q does not enter %q on the way to %q", pattern, directory, name)
			}
		}
	}
	check("in/*.csv", "in/a.csv", true)
	check("in/*.csv", "in/march/a.csv", false)
	check("in/**/*.csv", "in/a.csv", true)
	check("in/**.csv", "in/a.csv", true)
	check("in/**.csv", "in/2026/march/a.csv", true)
	check("in/a**.csv", "in/april/x/b.csv", true)
	check("in/a**b**.csv", "in/a/x/b/y/c.csv", true)
	check("in/a**.csv", "in/b/a.csv", false)
	check("in/", "in/a", true)
	check("in/", "in/b/a", false)
	check("{a,b/c}/x?.[0-9]", "b/c/x1.2", true)
	check(`a\*`, "ab", false)
	check(match.Anywhere("*.tmp"), "/var/in/a.tmp", true)
	check(match.Anywhere("in/*.tmp"), "/var/in/a.tmp", false)
	check(match.Quote("in/[a]{b}*?"), "in/[a]{b}*?", true)
	check(match.Quote("in/*"), "in/a", false)
}

func TestDirectoriesThatCannotHoldAMatchAreNotEntered(t *testing.T) {
	glob := parse(t, "log*/*.csv")
	if glob.Enters("data", 0) || glob.Enters("old.csv", 1) {
		t.Error("a directory was entered in vain")
	}
}

func TestMatchOrAbove(t *testing.T) {
	glob := parse(t, match.Anywhere("_temporary"))
	if !glob.MatchOrAbove("in/_temporary/0/a") || glob.MatchOrAbove("/in//temporary/a") {
		t.Error("a name is judged by the wrong directories")
	}
}

func TestABrokenPatternIsNamed(t *testing.T) {
	if _, err := match.Parse("in/[a"); err == nil || !strings.Contains(err.Error(), `"in/[a"`) {
		t.Errorf("got %v", err)
	}
}
