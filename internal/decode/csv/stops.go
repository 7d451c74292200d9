package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/event"
)

// stops marks the bytes of a window at which a CSV scanner must look: the delimiter's first,
// and those that JSON escapes, among which are quotes and line ends. Marking many rows at
// once, eight bytes at a time, leaves the scanner a few steps for each cell.
type stops struct {
	// marks has a bit for each byte of the stream from start to end, and at least one that is set after them.
	marks      []byte
	start, end int64
	// passed is how many of those bytes the window has left behind.
	passed uint
	// validEnd is how far they are known to be UTF-8, which spares their rows the check.
	validEnd int64
}

// follow brings the marks up to date with w.
func (s *stops) follow(w *stream.Window, delimiter byte) {
	if text := w.Rest(); s.marks == nil || s.end != w.Offset()+int64(len(text)) {
		s.start, s.end = w.Offset(), w.Offset()+int64(len(text))
		s.mark(text, delimiter)
	}
	s.passed = uint(w.Offset() - s.start)
}

func (s *stops) mark(text []byte, delimiter byte) {
	// The last character may be unfinished.
	if finished := bytes.TrimRightFunc(text, func(r rune) bool { return r == utf8.RuneError }); utf8.Valid(finished) {
		s.validEnd = s.start + int64(len(finished))
	}
	var padded [32]byte // with NULs, which are stops
	whole := len(text) - len(text)%len(padded)
	copy(padded[:], text[whole:])
	s.marks = appendMarks(appendMarks(s.marks[:0], text[:whole], delimiter), padded[:], delimiter)
	s.marks = append(s.marks, make([]byte, 8)...) // next reads whole words
}

// next returns the first stop from i on. Both count from the window's place, and its end is a stop.
func (s *stops) next(i int) int {
	for at := s.passed + uint(i); ; at += 56 {
		if marks := binary.LittleEndian.Uint64(s.marks[at/8:at/8+8]) >> (at % 8); marks != 0 {
			return int(at-s.passed) + bits.TrailingZeros64(marks)
		}
	}
}

// appendMarks takes text in blocks of 32 bytes.
func appendMarks(marks, text []byte, delimiter byte) []byte {
	le, d := binary.LittleEndian, ones*uint64(delimiter)
	n := len(marks)
	marks = slices.Grow(marks, len(text)/8)[:n+len(text)/8]
	for to := marks[n:]; len(text) >= 32 && len(to) >= 4; text, to = text[32:], to[4:] {
		to[0], to[1] = markWord(le.Uint64(text[0:8]), d), markWord(le.Uint64(text[8:16]), d)
		to[2], to[3] = markWord(le.Uint64(text[16:24]), d), markWord(le.Uint64(text[24:32]), d)
	}
	return marks
}

const ones = 0x0101010101010101

func markWord(word, delimiters uint64) byte {
	other := word ^ delimiters
	found := event.Escapes(word) | ^(other&(ones*0x7f)+ones*0x7f|other)&(ones*0x80)
	// The product gathers the eight high bits in its top byte.
	return byte(found * 0x0002040810204081 >> 56)
}
