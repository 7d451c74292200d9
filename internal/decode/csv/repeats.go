package csv

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

const noteRepeat = "skipped line %d, and any later line that repeats the header"

// repeats recognises a header that comes again, as in files that were joined. Its zero value sees none.
type repeats struct {
	names []string
	// first holds the bytes with which such a row's first cell can start.
	first [256]bool
}

func (r *repeats) of(names []string) {
	r.names = names
	for c := range r.first {
		r.first[c] = names[0] == "" || c == int(names[0][0]) || c <= ' ' || c == '#' || c >= utf8.RuneSelf
	}
}

// header reports whether a row is the header. In a single column, a value may well be the
// same as its name, so there it takes a byte order mark too.
func (r *repeats) header(o *objects, row []byte, found []cell, afterBOM bool) bool {
	if len(found) > len(r.names) || len(r.names) == 1 && !afterBOM {
		return false
	}
	for i, name := range r.names {
		var value []byte
		if i < len(found) {
			value = columnOf(i, o.value(found[i], row))
		}
		if string(value) != name {
			return false
		}
	}
	return true
}

// columnOf returns the name that a cell of the header gives its column.
func columnOf(i int, name []byte) []byte {
	if i == 0 {
		name = bytes.TrimPrefix(name, []byte("#Fields:")) // as Exchange writes it
	}
	return bytes.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}
