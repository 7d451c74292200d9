package filter

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/snapship/snapship/internal/transform/step"
)

var errNotList = errors.New("the value after `in` is not an array")

// A relation is a test that a missing field fails both ways: neither `$.a in [1]` nor
// `$.a not in [1]` holds for a record without a.
type relation func(*record) (holds, known bool, err error)

// test compiles a logical operator or a relation, and returns nil for any other node.
func (c *compiler) test(node ast.Node) condition {
	switch node := node.(type) {
	case *ast.UnaryNode:
		if node.Operator == "not" || node.Operator == "!" {
			return c.negation(node)
		}
	case *ast.BinaryNode:
		switch node.Operator {
		case "&&", "and":
			return shortCircuit(false, c.condition(node.Left), c.condition(node.Right))
		case "||", "or":
			return shortCircuit(true, c.condition(node.Left), c.condition(node.Right))
		case "!=":
			return is(false, c.equality(node))
		}
		if related := c.relation(node); related != nil {
			return is(true, related)
		}
	}
	return nil
}

func (c *compiler) negation(node *ast.UnaryNode) condition {
	// expr parses `a not in b` as `not (a in b)`, with both nodes at the operator.
	if inner, ok := node.Node.(*ast.BinaryNode); ok && inner.Location() == node.Location() {
		return is(false, c.relation(inner))
	}
	holds := c.condition(node.Node)
	return func(r *record) (bool, error) {
		ok, err := holds(r)
		return !ok, err
	}
}

func shortCircuit(decisive bool, left, right condition) condition {
	return func(r *record) (bool, error) {
		if ok, err := left(r); err != nil || ok == decisive {
			return ok, err
		}
		return right(r)
	}
}

func is(want bool, related relation) condition {
	return func(r *record) (bool, error) {
		holds, known, err := related(r)
		return known && holds == want, err
	}
}

// relation returns nil if node is none.
func (c *compiler) relation(node *ast.BinaryNode) relation {
	switch node.Operator {
	case "==":
		return c.equality(node)
	case "<", "<=", ">", ">=":
		return ordering(node.Operator, c.subject(node), c.operand(node.Right))
	case "contains":
		return onText(strings.Contains, c.subject(node), c.operand(node.Right))
	case "startsWith":
		return onText(strings.HasPrefix, c.subject(node), c.operand(node.Right))
	case "endsWith":
		return onText(strings.HasSuffix, c.subject(node), c.operand(node.Right))
	case "matches":
		return c.matching(node)
	case "in":
		return c.membership(node)
	}
	return nil
}

// subject compiles the left side of a relation.
func (c *compiler) subject(node *ast.BinaryNode) operand {
	if left, ok := node.Left.(*ast.UnaryNode); ok && (left.Operator == "not" || left.Operator == "!") {
		c.fail(fmt.Errorf("%s applies to %s alone: put the comparison after it in parentheses", left.Operator, left.Node))
	}
	return c.operand(node.Left)
}

func (c *compiler) equality(node *ast.BinaryNode) relation {
	_, nilLeft := node.Left.(*ast.NilNode)
	_, nilRight := node.Right.(*ast.NilNode)
	if nilLeft || nilRight {
		defer c.optionalSince(len(c.fields))
	}
	left, right := c.subject(node), c.operand(node.Right)
	return func(r *record) (bool, bool, error) {
		a, b, err := both(r, left, right)
		if nilLeft || nilRight {
			return a.kind == b.kind, true, err
		}
		same, known := equal(a, b)
		return same, known, err
	}
}

func ordering(operator string, left, right operand) relation {
	less, same, greater := operator[0] == '<', len(operator) == 2, operator[0] == '>'
	return func(r *record) (bool, bool, error) {
		a, b, err := both(r, left, right)
		if err != nil {
			return false, false, err
		}
		sign, known, err := order(a, b)
		return less && sign < 0 || same && sign == 0 || greater && sign > 0, known, err
	}
}

func onText(holds func(a, b string) bool, left, right operand) relation {
	return func(r *record) (bool, bool, error) {
		a, b, err := both(r, left, right)
		switch {
		case err != nil || a.kind == absent || b.kind == absent:
			return false, false, err
		case a.kind == nested || b.kind == nested:
			return false, false, errNested
		}
		return holds(a.String(), b.String()), true, nil
	}
}

func (c *compiler) matching(node *ast.BinaryNode) relation {
	var compiled *step.Pattern
	err := errors.New("matches needs a pattern in quotes")
	if pattern, ok := node.Right.(*ast.StringNode); ok {
		compiled, err = c.patterns.Compile(pattern.Value)
	}
	c.fail(err)
	return onText(func(s, _ string) bool { return compiled.Matches(s) }, c.subject(node), constant(text("")))
}

func (c *compiler) membership(node *ast.BinaryNode) relation {
	subject := c.subject(node)
	if list, ok := node.Right.(*ast.ArrayNode); ok {
		var choices []operand
		for _, choice := range list.Nodes {
			choices = append(choices, c.operand(choice))
		}
		return inList(subject, choices)
	}
	if span, ok := node.Right.(*ast.BinaryNode); ok && span.Operator == ".." {
		return inRange(subject, c.number(span.Left), c.number(span.Right))
	}
	return inField(subject, c.operand(node.Right))
}

func inList(subject operand, choices []operand) relation {
	return func(r *record) (holds, known bool, err error) {
		v, err := subject(r)
		for i := 0; err == nil && !holds && i < len(choices); i++ {
			var choice value
			choice, err = choices[i](r)
			same, compared := equal(v, choice)
			holds, known = same, known || compared
		}
		return holds, known, err
	}
}

func inRange(subject, first, last operand) relation {
	return func(r *record) (bool, bool, error) {
		v, least, err := both(r, subject, first)
		if err != nil {
			return false, false, err
		}
		if sign, known, err := order(v, least); err != nil || !known || sign < 0 {
			return false, known, err
		}
		most, err := last(r)
		if err != nil {
			return false, false, err
		}
		sign, known, err := order(v, most)
		return sign <= 0, known, err
	}
}

func inField(subject, list operand) relation {
	return func(r *record) (holds, known bool, err error) {
		v, elements, err := both(r, subject, list)
		switch {
		case err != nil || v.kind == absent || elements.kind == absent:
			return false, false, err
		case elements.kind != nested:
			return false, false, errNotList
		}
		elements.each(func(element value) bool {
			holds, _ = equal(v, element)
			return !holds
		})
		return holds, true, nil
	}
}
