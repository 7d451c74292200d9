// Package fields holds what adds, removes and renames whole fields. Of transform it imports only step.
package fields

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/snapship/snapship/internal/option"
)

// StaticType is the name of Static in a source's transforms.
const StaticType = "static_fields"

var errReserved = errors.New("snapship sets this field itself: choose another name")

func isReserved(name string) bool {
	return strings.HasPrefix(name, "@collect.") || name == "@timestamp"
}

// Static are the fields that every event of a source gets. They are no step: the edge host
// fills in their variables, and the sink adds them last.
type Static map[string]option.Template

// Read adds one field.
func (s Static) Read(n option.Node) error {
	if isReserved(n.Key) {
		return n.Errorf("%v", errReserved)
	}
	value := option.Template{MayBeEmpty: true}
	err := value.Read(n)
	s[n.Key] = value
	return err
}

// Resolve fills in the variables. It returns nil if there are no fields.
func (s Static) Resolve(x *option.Expander) map[string]string {
	if len(s) == 0 {
		return nil
	}
	resolved := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		resolved[name] = x.Text(s[name])
	}
	return resolved
}
