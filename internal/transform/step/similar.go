package step

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"
)

// A file with no header may lack a field by chance. Only a similar name in one of its records
// shows that the config has a mistake.

const (
	maxDepth      = 32
	maxKnownNames = 4096
)

// doubter looks for names that may be meant by a field which a record lacks.
type doubter struct {
	// way is the field's names, and listed are the step's fields, which are no mistakes.
	way    []string
	listed []Lookup
	// known says of names whether they are like the last of way.
	known map[string]bool
	path  []string
}

func newDoubter(f *Field, listed []Lookup) doubter {
	return doubter{way: strings.Split(f.String(), "."), listed: listed, known: map[string]bool{}}
}

// in returns advice if value has such a name, at any depth.
func (d *doubter) in(value gjson.Result, depth int) (advice string) {
	if value.Type == gjson.String && strings.HasPrefix(value.Str, "{") && d.in(gjson.Parse(value.Str), depth+1) != "" {
		return "; such a name is in a field whose value is JSON as text, which needs a parse step"
	}
	if value.Type != gjson.JSON || depth > maxDepth {
		return ""
	}
	outer := len(d.path)
	value.ForEach(func(name, member gjson.Result) bool {
		if name.Type == gjson.String {
			d.path = slices.AppendSeq(d.path, strings.SplitSeq(name.Str, "."))
			advice = d.atPath()
		}
		if advice == "" {
			advice = d.in(member, depth+1)
		}
		d.path = d.path[:outer]
		return advice == ""
	})
	return advice
}

// atPath compares from the innermost name outward. It cites no other names, as those may be data.
func (d *doubter) atPath() string {
	last := d.path[len(d.path)-1]
	similar, known := d.known[last]
	if !known {
		if len(d.known) == maxKnownNames {
			clear(d.known)
		}
		similar = alike(last, d.way[len(d.way)-1])
		d.known[strings.Clone(last)] = similar
	}
	n := min(len(d.path), len(d.way))
	if !similar || !slices.EqualFunc(d.path[len(d.path)-n:], d.way[len(d.way)-n:], alike) {
		return ""
	}
	whole := strings.Join(d.path, ".")
	switch {
	case whole == strings.Join(d.way, "."):
		return `; for a name with a dot in it, write a path such as $["a.b"].c`
	case slices.ContainsFunc(d.listed, func(l Lookup) bool { return strings.HasPrefix(whole+".", l.String()+".") }):
		return ""
	case len(d.path) > n:
		return fmt.Sprintf("; %q is inside another field, whose name must come first, with a dot", strings.Join(d.path[len(d.path)-n:], "."))
	}
	return fmt.Sprintf("; did you mean %q?", whole)
}

// IsLike reports whether f may be a misspelling of a column's name.
func (f *Field) IsLike(column string) bool { return alike(f.String(), column) }

var separators = strings.NewReplacer("_", "", "-", "", " ", "", "@", "")

// alike is stricter than option.Nearest, because it fails a file: ip is not like id.
func alike(a, b string) bool {
	a, b = separators.Replace(strings.ToLower(a)), separators.Replace(strings.ToLower(b))
	slips := min(2, max(len(a), len(b))/2-1)
	if max(len(a)-len(b), len(b)-len(a)) > max(0, slips) {
		return false
	}
	swapped := slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
	distance := levenshtein.ComputeDistance(a, b)
	return distance <= slips || swapped && distance <= 2
}
