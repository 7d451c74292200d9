package csv

import (
	"bytes"

	"github.com/snapship/snapship/internal/decode/stream"
)

// cell is the place of a value in its row, without the quotes around it.
type cell struct {
	start, end int32
	// doubled is set if the bytes hold "" for "; escapes, if they hold anything else that JSON escapes.
	escapes, doubled bool
}

type verdict int

const (
	rowWhole verdict = iota
	// rowOpen needs more text.
	rowOpen
	// rowBroken has a quoted cell that leaves its line without being strict RFC 4180.
	rowBroken
)

// rowScanner finds the cells of a CSV row, with lazy quotes within a line.
type rowScanner struct {
	delimiter string
	lineEnd   byte
	spaced    bool
	stops     stops
	// last says that the file ends with the text being scanned.
	last bool

	// Of the last row: its cells, or at least one more than MaxColumns; the line ends within them;
	// and where it ends or, if it is not whole, where its last cell starts.
	cells  []cell
	breaks int64
	size   int
}

// scan reads the row that w starts with, and returns the text that it lies in.
func (s *rowScanner) scan(w *stream.Window) (text []byte, v verdict) {
	s.stops.follow(w, s.delimiter[0])
	text, s.last = w.Record()
	s.cells, s.breaks = s.cells[:0], 0
	for start := 0; ; {
		if len(s.delimiter) == 1 && !s.spaced {
			start = s.usualCells(text, start)
		}
		s.size = start
		c, end, v := s.cell(text, start)
		switch {
		case v != rowWhole:
			return text, v
		case end == len(text) && !s.last:
			return text, rowOpen
		case len(s.cells) <= MaxColumns:
			s.cells = append(s.cells, c)
		}
		if end == len(text) || !s.delimiterAt(text, end) {
			s.size = end + s.lineEndAt(text, end)
			return text, rowWhole
		}
		if start = end + len(s.delimiter); s.spaced && start < len(text) && text[start] == ' ' {
			start++
		}
	}
}

// usualCells is the short way through cells that have no stop inside, with or without quotes
// around them, and a delimiter after. It returns where the first other cell starts.
func (s *rowScanner) usualCells(text []byte, start int) int {
	delimiter, cells, n := s.delimiter[0], s.cells[:cap(s.cells)], len(s.cells)
	for ; n < len(cells); n++ {
		end := s.stops.next(start)
		if end >= len(text) {
			break
		}
		if text[end] == delimiter {
			cells[n], start = cell{start: int32(start), end: int32(end)}, end+1
			continue
		}
		if text[start] != '"' {
			break
		}
		if end = s.stops.next(start + 1); end+1 >= len(text) || text[end] != '"' || text[end+1] != delimiter {
			break
		}
		cells[n], start = cell{start: int32(start + 1), end: int32(end)}, end+2
	}
	s.cells = s.cells[:n]
	return start
}

// cell reads any cell. It ends at a delimiter, a line end or the end of text.
func (s *rowScanner) cell(text []byte, start int) (c cell, end int, v verdict) {
	if start < len(text) && text[start] == '"' {
		return s.quotedCell(text, start+1)
	}
	for end = s.stops.next(start); !s.cellEndsAt(text, end); end = s.stops.next(end + 1) {
		c.escapes = true
	}
	end = min(end, len(text))
	c.start, c.end = int32(start), int32(end)
	return c, end, rowWhole
}

func (s *rowScanner) quotedCell(text []byte, start int) (c cell, end int, v verdict) {
	var (
		stray  bool
		breaks int64
	)
	for i := s.stops.next(start); i < len(text); i = s.stops.next(i + 1) {
		switch b := text[i]; {
		case b != '"':
			c.escapes = c.escapes || b < ' ' || b == '\\'
			if b == s.lineEnd {
				breaks++
			}
		case i+1 < len(text) && text[i+1] == '"':
			c.doubled = true
			i++
		case s.cellEndsAt(text, i+1):
			c.start, c.end = int32(start), int32(i)
			s.breaks += breaks
			return c, i + 1, rowWhole
		case !s.last && len(text)-i <= maxRowEnd && bytes.IndexByte(text[i:], s.lineEnd) < 0:
			// What follows the quote may yet become a delimiter or a line end.
			return c, 0, rowOpen
		default:
			stray, c.escapes = true, true
		}
		if stray && breaks > 0 {
			return c, 0, rowBroken
		}
	}
	if s.last {
		return c, 0, rowBroken
	}
	return c, 0, rowOpen
}

func (s *rowScanner) cellEndsAt(text []byte, i int) bool {
	return i >= len(text) || text[i] == s.lineEnd || s.delimiterAt(text, i) || s.lineEndAt(text, i) > 0
}

func (s *rowScanner) delimiterAt(text []byte, i int) bool {
	return text[i] == s.delimiter[0] && (len(s.delimiter) == 1 || stream.HasAt(text, i, s.delimiter))
}

// maxRowEnd is the size of the longest delimiter or line end.
const maxRowEnd = 4

// lineEndAt returns the size of the line end at i, or 0. Python's csv module on Windows
// is known for CR CR LF.
func (s *rowScanner) lineEndAt(text []byte, i int) int {
	switch {
	case i == len(text):
		return 0
	case text[i] == s.lineEnd:
		return 1
	case text[i] != '\r':
		return 0
	case i+1 < len(text) && text[i+1] == '\n':
		return 2
	case stream.HasAt(text, i, "\r\r\n"):
		return 3
	case s.last && i+1 == len(text):
		return 1
	}
	return 0
}

// value returns the text of c. It uses scratch if that differs from what is written.
func (c cell) value(row []byte, scratch *[]byte) []byte {
	written := row[c.start:c.end]
	if !c.doubled {
		return written
	}
	value := (*scratch)[:0]
	for {
		i := bytes.IndexByte(written, '"')
		if i < 0 {
			break
		}
		value, written = append(value, written[:i+1]...), bytes.TrimPrefix(written[i+1:], []byte(`"`))
	}
	value = append(value, written...)
	*scratch = value
	return value
}
