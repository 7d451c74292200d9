package cells

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/snapship/snapship/internal/event"
)

// Stops marks the bytes of a text at which a scanner of cells must look: the delimiter, and
// those that JSON escapes, among which are quotes and line ends. Marking eight bytes at a
// time leaves the scanner a few steps for each cell.
type Stops struct {
	// marks has a bit for each byte of the text, and at least one that is set after them.
	marks []byte
	// Passed is how many of those bytes the scanner has left behind.
	Passed uint
}

// Mark starts on a new text.
func (s *Stops) Mark(text []byte, delimiter byte) {
	s.Passed = 0
	var padded [32]byte // with NULs, which are stops
	whole := len(text) - len(text)%len(padded)
	copy(padded[:], text[whole:])
	s.marks = appendMarks(appendMarks(s.marks[:0], text[:whole], delimiter), padded[:], delimiter)
	s.marks = append(s.marks, make([]byte, 8)...) // Next reads whole words
}

// Add makes c a stop in the text that was marked.
func (s *Stops) Add(text []byte, c byte) {
	for i, b := range text {
		if b == c {
			s.marks[i/8] |= 1 << (i % 8)
		}
	}
}

// Split appends where each cell of a line ends, which is at each delimiter and at the end.
// plain reports that no cell holds anything that JSON escapes.
func (s *Stops) Split(ends []int32, line []byte, delimiter byte) (_ []int32, plain bool) {
	s.Mark(line, delimiter)
	plain = true
	for at := 0; at < len(line); at += 64 {
		for marks := binary.LittleEndian.Uint64(s.marks[at/8:]); marks != 0; marks &= marks - 1 {
			switch i := at + bits.TrailingZeros64(marks); {
			case i >= len(line):
				return append(ends, int32(len(line))), plain
			case line[i] == delimiter:
				ends = append(ends, int32(i))
			default:
				plain = false
			}
		}
	}
	return append(ends, int32(len(line))), plain
}

// Next returns the first stop from i on. Both count from Passed, and the end of the text is a stop.
func (s *Stops) Next(i int) int {
	for at := s.Passed + uint(i); ; at += 56 {
		if marks := binary.LittleEndian.Uint64(s.marks[at/8:at/8+8]) >> (at % 8); marks != 0 {
			return int(at-s.Passed) + bits.TrailingZeros64(marks)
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
