package decode

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/event"
)

const (
	rejectQuote   = "a quoted cell is not closed, or has a stray quote and runs past its line"
	rejectHeader  = "the header has bytes that are invalid in its encoding: set encoding to the one that the file was written in"
	rejectColumns = "the row has more cells than the limit of 16384"
)

// footer matches the lines with which sqlcmd, psql, SQL*Plus, mysql and SAP close a table.
var footer = regexp.MustCompile(`^(\(\d+ rows?( affected)?\)|\d+ rows? selected\.|\+?---[-+]+)\s*$`)

// rows frames CSV: as objects if there are columns, otherwise as written.
type rows struct {
	lines  *lines
	notice func(format string, args ...any)
	rowScanner

	columns []column
	// extra opens the array of surplus cells.
	extra    []byte
	keysSize int
	// flawed is set if the columns' names had invalid bytes.
	flawed       bool
	noticed      bool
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

func (r *rows) next(rec *event.Record) error {
	row, err := r.nextRow(rec)
	for err == nil && rec.Reject == "" && len(r.cells) == 1 && len(r.columns) > 1 && footer.Match(row) {
		if !r.noticed {
			r.notice("skipped line %d, a count of rows or a rule, as at the end of a report", rec.Line)
		}
		r.noticed = true
		row, err = r.nextRow(rec)
	}
	switch {
	case err != nil || rec.Reject != "":
		return err
	case r.flawed:
		rec.Data, rec.Reject = bytes.TrimRight(row, "\r\n"), rejectHeader
	case r.lines.text.offset() > r.stops.validEnd && !utf8.Valid(row):
		rec.Data, rec.Reject = bytes.TrimRight(row, "\r\n"), rejectEncoding
	case r.columns == nil:
		rec.Data = bytes.TrimRight(row, "\r\n")
	default:
		rec.Data, rec.Object = r.object(row), true
	}
	return nil
}

// nextRow scans the next row that has something in it, or else sets rec.Reject.
func (r *rows) nextRow(rec *event.Record) ([]byte, error) {
	for {
		rec.Line = r.lines.count + 1
		text, v := r.scan(r.lines.text)
		switch {
		case len(text) == 0 && r.last:
			return nil, r.lines.text.err
		case v == rowBroken:
			return nil, r.reject(rec, rejectQuote)
		case v == rowOpen:
			err := r.lines.text.more()
			if errors.Is(err, errTooLong) {
				return nil, r.reject(rec, rejectTooLong)
			}
			if err != nil {
				return nil, err
			}
			continue
		}
		row := text[:r.size]
		r.lines.skip(r.size)
		r.lines.count += r.breaks
		if len(r.cells) > maxColumns {
			rec.Data, rec.Reject = row, rejectColumns
			return nil, nil
		}
		for _, c := range r.cells {
			if !blank(row[c.start:c.end]) {
				return row, nil
			}
		}
	}
}

// reject gives up the row, through the line on which its last cell starts.
func (r *rows) reject(rec *event.Record, reason string) error {
	before := r.lines.text.rest()[:r.size]
	for range bytes.Count(before, r.lines.end) {
		_ = r.lines.discard() // the line end is in the window
	}
	return r.lines.reject(rec, reason)
}

func (r *rows) object(row []byte) []byte {
	// The first key closes a value that is not there. Its comma becomes the brace.
	room := r.keysSize + len(row) + 2*short
	out := r.out[:0]
	for i := 0; i < len(r.columns); i++ {
		out, i = r.appendShort(slices.Grow(out, room), row, i)
		if i == len(r.columns) {
			break
		}
		var c cell
		if i < len(r.cells) {
			c = r.cells[i]
		}
		switch column := &r.columns[i]; {
		case column.unnamed && c.start == c.end:
		case !c.escapes && !c.doubled:
			out = append(append(out, column.key...), row[c.start:c.end]...)
		case !c.escapes:
			out = appendRequoted(append(out, column.key...), row[c.start:c.end])
		default:
			out = event.AppendEscapedValid(append(out, column.key...), c.value(row, &r.scratch))
		}
	}
	end := `"}`
	for i := len(r.columns); i < len(r.cells); i++ {
		if i == len(r.columns) {
			out, end = append(out, r.extra...), `"]}`
		} else {
			out = append(out, `","`...)
		}
		out = event.AppendEscapedValid(out, r.cells[i].value(row, &r.scratch))
	}
	out = append(out, end...)
	r.out, out[1] = out, '{'
	return out[1:]
}

// short is the size of the keys and values that are copied as one block, whatever their length.
// That spares them a call, and the guess at their length that the processor would get wrong.
const short = 32

// appendShort appends the columns from i on that have a short key, and a short value that JSON
// takes as it is. It returns the first other one. out must have room for all, and two blocks more.
func (r *rows) appendShort(out, row []byte, i int) ([]byte, int) {
	columns := r.columns[:min(len(r.columns), len(r.cells))]
	cells, n := r.cells[:len(columns)], len(out)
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
func (r *rows) name(written []string) (names []string) {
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
		r.keysSize += len(key)
		return key
	}
	r.columns, names = make([]column, len(written)), make([]string, len(written))
	for i, name := range written {
		if name != "" && taken[name] == 0 {
			names[i] = free(name)
			r.columns[i].key = key(names[i], `:"`)
		}
	}
	for i, name := range written {
		column := &r.columns[i]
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
	r.extra = key(extra, `:["`)
	return append(names, extra)
}
