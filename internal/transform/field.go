package transform

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/tidwall/gjson"
)

// textField is the one field of a text record.
const textField = "message"

// field is a path into a record, such as $.request.headers["user-agent"].
type field struct {
	// path is in gjson's syntax. If it finds nothing, otherwise is tried.
	path, otherwise string
	// steps are the names on the way to the field.
	steps []string
}

// fieldNamed takes a path if name starts like one. Else a.b is the member of that very name or,
// in a record with none, b inside a.
func fieldNamed(name string) (*field, error) {
	if !strings.HasPrefix(name, "$.") && !strings.HasPrefix(name, "$[") {
		f := &field{path: gjson.Escape(name), steps: []string{name}}
		if strings.Contains(name, ".") {
			f.otherwise = strings.ReplaceAll(f.path, `\.`, ".")
		}
		return f, nil
	}
	node, err := parse(name)
	if err != nil {
		return nil, err
	}
	return fieldAt(node)
}

func fieldAt(node ast.Node) (*field, error) {
	steps, err := stepsTo(node)
	if err == nil && steps == nil {
		err = errors.New("$ needs a field: a text record is $.message")
	}
	return &field{path: gjsonPath(steps), steps: steps}, err
}

func gjsonPath(steps []string) string {
	escaped := make([]string, len(steps))
	for i, step := range steps {
		escaped[i] = gjson.Escape(step)
	}
	return strings.Join(escaped, ".")
}

func (f *field) String() string { return strings.Join(f.steps, ".") }

func stepsTo(node ast.Node) ([]string, error) {
	switch node := node.(type) {
	case *ast.IdentifierNode:
		if node.Value != "$" {
			return nil, fmt.Errorf(`%[1]s is unknown: a field is $.%[1]s or, with other signs in its name, $["a-b"]; text is "%[1]s"`, node.Value)
		}
		return nil, nil
	case *ast.ChainNode:
		return stepsTo(node.Node)
	case *ast.MemberNode:
		steps, err := stepsTo(node.Node)
		switch step := node.Property.(type) {
		case *ast.StringNode:
			return append(steps, step.Value), err
		case *ast.IntegerNode:
			return append(steps, strconv.Itoa(step.Value)), err
		}
	}
	return nil, fmt.Errorf("%s is not a field: write $.name, $[\"a name\"] or $.list[0]", node)
}

// in reads no further into r than to the field.
func (f *field) in(r record) (v value, exists bool) {
	switch {
	case r.object:
		found := gjson.Get(r.text, f.path)
		if f.otherwise != "" && !found.Exists() {
			found = gjson.Get(r.text, f.otherwise)
		}
		return fromJSON(found), found.Exists()
	case f.path == textField:
		return text(r.text), true
	}
	return value{}, false
}
