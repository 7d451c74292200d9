package csv

import (
	"slices"

	"github.com/snapship/snapship/internal/decode/cells"
	"github.com/snapship/snapship/internal/event"
)

// objects turns rows into JSON objects.
type objects struct {
	columns []column
	// extra names the array of surplus cells.
	extra        string
	written      *syntax
	keysSize     int
	out, scratch []byte
}

type column struct {
	// key closes the value before, and opens this column's.
	key     []byte
	unnamed bool
	// shortKey holds key, unless shortSize is 0.
	shortSize uint8
	shortKey  [short]byte
}

// object makes rec of a row.
func (o *objects) object(rec *event.Record, row []byte, found []cell) {
	// The first key closes a value that is not there. Its comma becomes the brace.
	room := o.keysSize + len(row) + 2*short
	out := o.out[:0]
	for i := 0; i < len(o.columns); i++ {
		out, i = o.appendShort(slices.Grow(out, room), row, found, i)
		if i == len(o.columns) {
			break
		}
		var c cell
		if i < len(found) {
			c = found[i]
		}
		switch column := &o.columns[i]; {
		case column.unnamed && c.start == c.end:
		case !c.escapes && !c.doubled:
			out = append(append(out, column.key...), row[c.start:c.end]...)
		case !c.escapes:
			out = appendRequoted(append(out, column.key...), row[c.start:c.end])
		default:
			out = event.AppendEscapedValid(append(out, column.key...), o.value(c, row))
		}
	}
	out = append(out, '"')
	if surplus := found[min(len(found), len(o.columns)):]; len(surplus) > 0 {
		out = cells.AppendSurplus(out, rec, o.extra, len(surplus), func(i int) []byte { return o.value(surplus[i], row) })
	}
	if len(out) == 1 { // every column is unnamed and empty
		out = append(out, ',')
	}
	o.out = append(out, '}')
	o.out[1] = '{'
	rec.Data, rec.Object = o.out[1:], true
}

// value returns the text of c, which is valid until the next call.
func (o *objects) value(c cell, row []byte) []byte {
	written := row[c.start:c.end]
	if !c.doubled {
		return written
	}
	o.scratch = o.scratch[:0]
	for i := 0; i < len(written); i++ {
		doubled := c.quoted && i+1 < len(written) && rune(written[i]) == o.written.quote && written[i+1] == written[i]
		if doubled || o.written.escapesAt(written, i) {
			i++
		}
		o.scratch = append(o.scratch, written[i])
	}
	return o.scratch
}

// short is the size of the keys and values that are copied as one block, whatever their length.
// That spares them a call, and the guess at their length that the processor would get wrong.
const short = 32

// appendShort appends the columns from i on that have a short key, and a short value that JSON
// takes as it is. It returns the first other one. out must have room for all, and two blocks more.
func (o *objects) appendShort(out, row []byte, found []cell, i int) ([]byte, int) {
	columns := o.columns[:min(len(o.columns), len(found))]
	found, n := found[:len(columns)], len(out)
	for out, row = out[:cap(out)], row[:cap(row)]; uint(i) < uint(len(columns)); i++ {
		c, column := found[i], &columns[i]
		start, size := int(c.start), int(c.end-c.start)
		if c.escapes || c.doubled || column.shortSize == 0 || size > short || start+short > len(row) {
			break
		}
		to, key := (*[2 * short]byte)(out[n:n+2*short]), int(column.shortSize%short)
		copyBlock((*[short]byte)(to[:]), &column.shortKey)
		copyBlock((*[short]byte)(to[key:key+short]), (*[short]byte)(row[start:start+short]))
		n += key + size
	}
	return out[:n], i
}

// copyBlock goes by halves, since the compiler copies no more without a call.
func copyBlock(to, from *[short]byte) {
	*(*[short / 2]byte)(to[:]) = [short / 2]byte(from[:])
	*(*[short / 2]byte)(to[short/2:]) = [short / 2]byte(from[short/2:])
}

// appendRequoted appends text with \" for each "".
func appendRequoted(out, text []byte) []byte {
	out = append(out, text...)
	for i := len(out) - len(text); i < len(out); i++ {
		if out[i] == '"' {
			out[i] = '\\'
			i++
		}
	}
	return out
}

// name sets up the columns, and returns the keys that objects can have.
func (o *objects) name(written []string) []string {
	names := cells.Names(written)
	o.columns, o.extra = make([]column, len(written)), names[len(written)]
	for i := range o.columns {
		key := append(make([]byte, 0, len(names[i])+short), `",`...)
		column := &o.columns[i]
		column.key, column.unnamed = append(event.AppendQuoted(key, names[i]), `:"`...), written[i] == ""
		if len(column.key) < short && !column.unnamed {
			column.shortSize = uint8(copy(column.shortKey[:], column.key))
		}
		o.keysSize += len(column.key)
	}
	return names
}
