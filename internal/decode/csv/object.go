package csv

import (
	"slices"
	"strconv"

	"github.com/snapship/snapship/internal/event"
)

// objects turns rows into JSON objects.
type objects struct {
	columns []column
	// extra opens the array of surplus cells.
	extra        []byte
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

func (o *objects) object(row []byte, cells []cell) []byte {
	// The first key closes a value that is not there. Its comma becomes the brace.
	room := o.keysSize + len(row) + 2*short
	out := o.out[:0]
	for i := 0; i < len(o.columns); i++ {
		out, i = o.appendShort(slices.Grow(out, room), row, cells, i)
		if i == len(o.columns) {
			break
		}
		var c cell
		if i < len(cells) {
			c = cells[i]
		}
		switch column := &o.columns[i]; {
		case column.unnamed && c.start == c.end:
		case !c.escapes && !c.doubled:
			out = append(append(out, column.key...), row[c.start:c.end]...)
		case !c.escapes:
			out = appendRequoted(append(out, column.key...), row[c.start:c.end])
		default:
			out = event.AppendEscapedValid(append(out, column.key...), c.value(row, &o.scratch))
		}
	}
	end := `"}`
	for i := len(o.columns); i < len(cells); i++ {
		if i == len(o.columns) {
			out, end = append(out, o.extra...), `"]}`
		} else {
			out = append(out, `","`...)
		}
		out = event.AppendEscapedValid(out, cells[i].value(row, &o.scratch))
	}
	out = append(out, end...)
	o.out, out[1] = out, '{'
	return out[1:]
}

// short is the size of the keys and values that are copied as one block, whatever their length.
// That spares them a call, and the guess at their length that the processor would get wrong.
const short = 32

// appendShort appends the columns from i on that have a short key, and a short value that JSON
// takes as it is. It returns the first other one. out must have room for all, and two blocks more.
func (o *objects) appendShort(out, row []byte, cells []cell, i int) ([]byte, int) {
	columns := o.columns[:min(len(o.columns), len(cells))]
	cells, n := cells[:len(columns)], len(out)
	for out, row = out[:cap(out)], row[:cap(row)]; uint(i) < uint(len(columns)); i++ {
		c, column := cells[i], &columns[i]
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

// name gives every column a distinct name. Names as written come first, so that none
// is displaced by one that was made up.
func (o *objects) name(written []string) (names []string) {
	// taken holds, for each name in use, the last suffix that was tried on it.
	taken := make(map[string]int, len(written)+1)
	free := func(name string) string {
		for candidate := name; ; candidate = name + "_" + strconv.Itoa(taken[name]) {
			if taken[candidate] == 0 {
				taken[candidate] = 1
				return candidate
			}
			taken[name]++
		}
	}
	key := func(name, opening string) []byte {
		key := append(make([]byte, 0, len(name)+short), `",`...)
		key = append(event.AppendQuoted(key, name), opening...)
		o.keysSize += len(key)
		return key
	}
	o.columns, names = make([]column, len(written)), make([]string, len(written))
	for i, name := range written {
		if name != "" && taken[name] == 0 {
			names[i] = free(name)
			o.columns[i].key = key(names[i], `:"`)
		}
	}
	for i, name := range written {
		column := &o.columns[i]
		if column.key == nil {
			if column.unnamed = name == ""; column.unnamed {
				name = "column_" + strconv.Itoa(i+1)
			}
			names[i] = free(name)
			column.key = key(names[i], `:"`)
		}
		if len(column.key) < short && !column.unnamed {
			column.shortSize = uint8(copy(column.shortKey[:], column.key))
		}
	}
	extra := free("extra")
	o.extra = key(extra, `:["`)
	return append(names, extra)
}
