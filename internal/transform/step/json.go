package step

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/event"
)

// The functions here take JSON that is known to be valid, and places in it.

func skipSpace(text string, at int) int {
	for text[at] <= ' ' {
		at++
	}
	return at
}

// skipSeparator goes from an opening bracket, or the end of a value, to the next member or
// element, or else to the closing bracket.
func skipSeparator(text string, at int) int {
	if at = skipSpace(text, at); text[at] == ',' {
		return skipSpace(text, at+1)
	}
	return at
}

// StringEnd returns the place after the string that starts at at.
func StringEnd(text string, at int) int {
	for at++; ; {
		// Most strings are too short for a call to pay.
		for ; at+8 <= len(text); at += 8 {
			if stops := event.Escapes(binary.LittleEndian.Uint64(bytesOf(text[at : at+8]))); stops != 0 {
				at += bits.TrailingZeros64(stops) / 8
				break
			}
		}
		switch text[at] {
		case '"':
			return at + 1
		case '\\':
			at++
		}
		at++
	}
}

// valueEnd returns the place after a value that lies inside an object or array.
func valueEnd(text string, at int) int {
	for depth := 0; ; at++ {
		switch c := text[at]; {
		case c == '"' && depth == 0:
			return StringEnd(text, at)
		case c == '"':
			at = StringEnd(text, at) - 1
		case c == '{', c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c == ']' || c <= ' '):
			return at
		case c == '}', c == ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
}

// Unquote returns the text of a JSON string.
func Unquote(quoted string) string {
	if strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	return gjson.Parse(quoted).Str
}

// memberAt returns the name of the member that starts at at, and the place of its value.
func memberAt(text string, at int) (name string, value int) {
	end := StringEnd(text, at)
	return Unquote(text[at:end]), skipSpace(text, skipSpace(text, end)+1)
}

// Builder writes a JSON object in which no value overwrites another: a name that is taken
// gets the next free number, as a repeated CSV column does. The zero value is ready for Begin.
type Builder struct {
	// Repeated is set if a name was taken.
	Repeated bool

	out     []byte
	invalid bool
	names   []string
	// many replaces names when those are many, or one comes twice.
	many event.Names
}

// Begin starts an object in the buffer of the one before.
func (b *Builder) Begin() { *b = Builder{out: append(b.out[:0], '{'), names: b.names[:0]} }

// Add adds a member whose value is JSON.
func (b *Builder) Add(name, value string) { b.out = append(b.key(name), value...) }

// AddText adds a member whose value is text.
func (b *Builder) AddText(name, text string) {
	out, valid := event.AppendEscaped(append(b.key(name), '"'), bytesOf(text))
	out = append(out, '"')
	b.out, b.invalid = out, b.invalid || !valid
}

// AddAll adds a record's fields.
func (b *Builder) AddAll(r View) {
	if !r.Object {
		b.AddText(TextField, r.Text)
		return
	}
	for at := skipSpace(r.Text, skipSpace(r.Text, 0)+1); r.Text[at] != '}'; {
		name, value := memberAt(r.Text, at)
		end := valueEnd(r.Text, value)
		b.Add(name, r.Text[value:end])
		at = skipSeparator(r.Text, end)
	}
}

// End makes the object rec's data.
func (b *Builder) End(rec *event.Record) {
	b.out = append(b.out, '}')
	rec.Data, rec.Object = b.out, true
	if b.invalid {
		rec.AddMark(event.MarkInvalidBytes)
	}
}

func (b *Builder) key(name string) []byte {
	out := b.out
	if len(out) > 1 {
		out = append(out, ',')
	}
	out, _ = event.AppendEscaped(append(out, '"'), bytesOf(b.take(name)))
	return append(out, '"', ':')
}

// take returns name or the next free one.
func (b *Builder) take(name string) string {
	const fewNames = 32
	if b.many == nil {
		if len(b.names) < fewNames && !slices.Contains(b.names, name) {
			b.names = append(b.names, name)
			return name
		}
		b.many = event.Names{}
		for _, taken := range b.names {
			b.many.Take(taken)
		}
	}
	free := b.many.Take(name)
	b.Repeated = b.Repeated || free != name
	return free
}

// FreeNames returns names as a Builder would write them.
func FreeNames(names []string) (free []string) {
	taken := event.Names{}
	for _, name := range names {
		free = append(free, taken.Take(name))
	}
	return free
}
