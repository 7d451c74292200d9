package filter

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/snapship/snapship/internal/transform/step"
)

// Expressions are parsed by expr and compiled here to closures. Its virtual machine
// would box every field, and knows neither CSV's numbers nor missing fields.
type (
	condition func(*record) (bool, error)
	operand   func(*record) (value, error)
)

// maxParts bounds the work of one expression. expr shares the middle of `a < b < c`
// between two nodes, so nesting can double the work at each level.
const maxParts = 50_000

// record is what an expression is evaluated on.
type record struct {
	step.View
	lookups []step.Lookup
}

// compile turns the whole of source into a condition.
func (c *compiler) compile(source string) (condition, error) {
	node, err := step.ParseExpression(spellLargeIntegers(source))
	if err != nil {
		return nil, err
	}
	holds := c.condition(node)
	for _, f := range c.fields {
		f.Optional = slices.ContainsFunc(c.optional, func(outer *step.Field) bool { return outer.Holds(f) })
	}
	return holds, c.err
}

// spellLargeIntegers turns the integers that expr refuses into calls that keep every digit.
func spellLargeIntegers(source string) string {
	tokens, _ := lexer.Lex(file.NewSource(source)) // the parser reports what is wrong
	runes := []rune(source)
	for _, t := range slices.Backward(tokens) {
		if _, err := strconv.ParseInt(t.Value, 10, 64); t.Kind == lexer.Number && errors.Is(err, strconv.ErrRange) {
			runes = slices.Replace(runes, t.From, t.To, []rune(`float("`+t.Value+`")`)...)
		}
	}
	return string(runes)
}

// compiler keeps its first error. What it returns after one must not be called.
type compiler struct {
	patterns *step.Patterns
	err      error
	parts    int
	// fields are all that the expression names, and optional those whose absence it asks about.
	fields, optional []*step.Field
}

// optionalSince marks the fields that were named after the first n.
func (c *compiler) optionalSince(n int) { c.optional = append(c.optional, c.fields[n:]...) }

func (c *compiler) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// condition compiles a node that must be true or false.
func (c *compiler) condition(node ast.Node) condition {
	if holds := c.test(node); holds != nil {
		return holds
	}
	switch node := node.(type) {
	case *ast.BoolNode, *ast.IdentifierNode, *ast.MemberNode, *ast.ChainNode, *ast.ConditionalNode:
	default:
		if either, ok := node.(*ast.BinaryNode); !ok || either.Operator != "??" {
			c.operand(node) // for its better error, if it has one
			c.fail(fmt.Errorf("%s is not a condition: compare it with something", node))
		}
	}
	get := c.operand(node)
	return func(r *record) (bool, error) {
		v, err := get(r)
		if err != nil {
			return false, err
		}
		return v.toBool()
	}
}

// operand compiles a node for its value.
func (c *compiler) operand(node ast.Node) operand {
	if c.parts++; c.parts > maxParts {
		c.fail(errors.New("it is too large: split it into several filters"))
		return nil
	}
	if holds := c.test(node); holds != nil {
		return func(r *record) (value, error) {
			ok, err := holds(r)
			return truth(ok), err
		}
	}
	switch node := node.(type) {
	case *ast.NilNode:
		return constant(value{})
	case *ast.BoolNode:
		return constant(truth(node.Value))
	case *ast.StringNode:
		return constant(text(node.Value))
	case *ast.IntegerNode:
		return constant(value{numeric, strconv.Itoa(node.Value), float64(node.Value)})
	case *ast.FloatNode:
		return constant(number(node.Value))
	case *ast.IdentifierNode, *ast.MemberNode, *ast.ChainNode:
		f, err := step.FieldAt(node)
		c.fail(err)
		place := len(c.fields)
		c.fields = append(c.fields, f)
		return func(r *record) (value, error) { return fromJSON(r.lookups[place].In(r.View)), nil }
	case *ast.UnaryNode:
		return arithmetic(node.Operator[0], constant(number(0)), c.operand(node.Node))
	case *ast.BinaryNode:
		switch node.Operator {
		case "+", "-", "*", "/", "%":
			return arithmetic(node.Operator[0], c.number(node.Left), c.number(node.Right))
		case "??":
			defer c.optionalSince(len(c.fields))
			return coalesce(c.operand(node.Left), c.operand(node.Right))
		}
	case *ast.ConditionalNode:
		return choose(c.condition(node.Cond), c.operand(node.Exp1), c.operand(node.Exp2))
	case *ast.BuiltinNode:
		if apply := function(node.Name); apply != nil && len(node.Arguments) == 1 {
			return call(apply, c.operand(node.Arguments[0]))
		}
	}
	c.fail(fmt.Errorf("%s is not supported: docs/transforms.md lists the operators and functions", node))
	return nil
}

// number is operand for a place where text could only ever be an error.
func (c *compiler) number(node ast.Node) operand {
	if literal, ok := node.(*ast.StringNode); ok {
		c.fail(fmt.Errorf("%s is not a number", literal))
	}
	return c.operand(node)
}

func constant(v value) operand {
	return func(*record) (value, error) { return v, nil }
}

func both(r *record, left, right operand) (a, b value, err error) {
	if a, err = left(r); err == nil {
		b, err = right(r)
	}
	return a, b, err
}

func arithmetic(operator byte, left, right operand) operand {
	return func(r *record) (value, error) {
		a, b, err := both(r, left, right)
		if err != nil {
			return value{}, err
		}
		return calculate(operator, a, b)
	}
}

func coalesce(first, second operand) operand {
	return func(r *record) (value, error) {
		if v, err := first(r); err != nil || v.kind != absent {
			return v, err
		}
		return second(r)
	}
}

func choose(holds condition, then, otherwise operand) operand {
	return func(r *record) (value, error) {
		switch ok, err := holds(r); {
		case err != nil:
			return value{}, err
		case ok:
			return then(r)
		}
		return otherwise(r)
	}
}

func call(apply func(value) (value, error), argument operand) operand {
	return func(r *record) (value, error) {
		v, err := argument(r)
		if err != nil || v.kind == absent {
			return v, err
		}
		return apply(v)
	}
}

// function returns one of expr's built-in functions, or nil. None reads a clock.
func function(name string) func(value) (value, error) {
	onText := func(change func(string) string) func(value) (value, error) {
		return func(v value) (value, error) { return text(change(v.String())), nil }
	}
	switch name {
	case "lower":
		return onText(strings.ToLower)
	case "upper":
		return onText(strings.ToUpper)
	case "trim":
		return onText(strings.TrimSpace)
	case "string":
		return onText(func(s string) string { return s })
	case "float":
		return value.toNumber
	case "int":
		return truncate
	case "abs":
		return absolute
	case "len":
		return length
	}
	return nil
}

func truncate(v value) (value, error) {
	fraction, err := calculate('%', v, number(1))
	if err != nil {
		return value{}, err
	}
	return calculate('-', v, fraction)
}

func absolute(v value) (value, error) {
	v, err := v.toNumber()
	if v.number < 0 {
		return calculate('-', number(0), v)
	}
	return v, err
}

func length(v value) (value, error) {
	n := 0
	if v.kind == nested {
		v.each(func(value) bool { n++; return true })
	} else {
		n = utf8.RuneCountInString(v.String())
	}
	return number(float64(n)), nil
}
