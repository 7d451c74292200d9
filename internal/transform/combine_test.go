package transform_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
	"github.com/snapship/snapship/internal/transform/step"
	"github.com/snapship/snapship/internal/transform/timestamp"
)

func TestEitherSideDrops(t *testing.T) {
	cloud := transform.Options{Steps: transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: "debug"}}, Since: time.Unix(10, 0), Until: time.Unix(40, 0), Timezone: "UTC"}
	edge := transform.Options{
		Steps:     transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: "private"}},
		Timestamp: timestamp.Options{Pattern: `\d+`, Format: "unix"}, Since: time.Unix(20, 0), Until: time.Unix(50, 0),
	}
	combined, notes, err := transform.Combine(cloud, edge)
	if err != nil || notes != nil {
		t.Fatal(notes, err)
	}
	for data, want := range map[string]string{"30 ok": "kept", "30 debug": "dropped", "30 private": "dropped", "15 ok": "dropped", "45 ok": "dropped"} {
		if got := outcome(newChain(t, combined), newRecord(data)); got != want {
			t.Errorf("%s: %s, want %s", data, got, want)
		}
	}
	if same, notes, err := transform.Combine(edge, edge); !reflect.DeepEqual(same, edge) || notes != nil || err != nil {
		t.Errorf("one config on both sides: %+v, %q, %v", same, notes, err)
	}
}

func TestCloudOverrulesWithANote(t *testing.T) {
	cloud := timed("unix", "UTC")
	combined, notes, err := transform.Combine(cloud, timed("unix_ms", "Asia/Tokyo"))
	if err != nil || len(notes) != 2 || !reflect.DeepEqual(combined, cloud) {
		t.Errorf("got %+v, %q, %v", combined, notes, err)
	}
}

func TestEdgeIsBounded(t *testing.T) {
	f := func(want string, filters ...step.Options) {
		t.Helper()
		if _, _, err := transform.Combine(transform.Options{}, transform.Options{Steps: filters}); !says(err, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	many, repeats := slices.Repeat(transform.Steps{&filter.Regex{Mode: filter.Include, Pattern: "a"}}, 101), strings.Repeat("[ab]{1000}", 200)
	f("", many[1:]...)
	f("more than 100", many...)
	f("64 KiB", &filter.Regex{Mode: filter.Include, Pattern: strings.Repeat("a", 70_000)})
	f("repeats", &filter.Regex{Mode: filter.Include, Pattern: repeats})
	f("repeats", &filter.Expression{Expression: `$.a matches "` + repeats + `"`})
	f("too large", &filter.Expression{Expression: strings.Repeat("1 < (", 60) + "$.a" + strings.Repeat(") < 2", 60)})
	f("missing closing )", &filter.Regex{Mode: filter.Include, Pattern: "("})

	both := transform.Options{Steps: many}
	if _, _, err := transform.Combine(both, both); err != nil {
		t.Errorf("what the cloud has too is trusted: %v", err)
	}
}
