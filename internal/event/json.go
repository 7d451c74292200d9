package event

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// AppendQuoted appends s as a JSON string, with \xNN for each invalid byte.
func AppendQuoted(dst []byte, s string) []byte {
	dst, _ = AppendEscaped(append(dst, '"'), unsafe.Slice(unsafe.StringData(s), len(s))) // it only reads
	return append(dst, '"')
}

// AppendEscaped appends text as the inside of a JSON string. Each invalid byte
// becomes the four characters \xNN, and valid reports that there was none. It may
// write to dst's spare capacity past the result.
func AppendEscaped(dst, text []byte) (out []byte, valid bool) {
	if out, ascii := appendEscaped(dst, text); ascii || utf8.Valid(text) {
		return out, true
	}
	return appendRepaired(dst, text, `\\x`, AppendEscapedValid), false
}

// AppendRepaired appends text with \xNN in place of each invalid byte.
func AppendRepaired(dst, text []byte) []byte {
	return appendRepaired(dst, text, `\x`, func(dst, run []byte) []byte { return append(dst, run...) })
}

// Printable returns s with \xNN in place of each invalid byte.
func Printable(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string(AppendRepaired(nil, []byte(s)))
}

// Clip returns as much of Printable(s) as fits into limit bytes, without cutting a character.
func Clip(s string, limit int) string {
	s = Printable(s[:min(len(s), limit+utf8.UTFMax)])
	if len(s) <= limit {
		return s
	}
	for !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

const hexDigits = "0123456789abcdef"

func appendRepaired(dst, text []byte, prefix string, appendRun func(dst, run []byte) []byte) []byte {
	start := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			dst = append(append(appendRun(dst, text[start:i]), prefix...), hexDigits[text[i]>>4], hexDigits[text[i]&0xf])
			start = i + 1
		}
		i += size
	}
	return appendRun(dst, text[start:])
}

// AppendEscapedValid is AppendEscaped for text that is known to be valid UTF-8.
func AppendEscapedValid(dst, text []byte) []byte {
	dst, _ = appendEscaped(dst, text)
	return dst
}

func appendEscaped(dst, text []byte) (out []byte, ascii bool) {
	var seen uint64
	for len(text) >= 16 {
		dst = slices.Grow(dst, len(text))
		n, bytes := copyPlain(dst[len(dst):cap(dst)], text)
		dst, seen = dst[:len(dst)+n], seen|bytes
		if n == len(text) {
			return dst, seen&highBits == 0
		}
		dst, text = appendEscape(dst, text[n]), text[n+1:]
	}
	for _, c := range text {
		seen |= uint64(c)
		if c < ' ' || c == '"' || c == '\\' {
			dst = appendEscape(dst, c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst, seen&highBits == 0
}

// copyPlain copies text, of 16 bytes or more, up to the first byte that needs an escape.
// seen has a high bit if a byte on the way, or shortly after, is not ASCII.
func copyPlain(room, text []byte) (n int, seen uint64) {
	room, text = room[:len(text):len(text)], slices.Clip(text) // spares the loop some bounds checks
	// The last block overlaps the one before, which was found harmless.
	for last := len(text) - 16; ; n = min(n+16, last) {
		block := (*[16]byte)(text[n : n+16])
		*(*[16]byte)(room[n : n+16]) = *block
		low, high := binary.LittleEndian.Uint64(block[:8]), binary.LittleEndian.Uint64(block[8:])
		if first, second := unusual(low), unusual(high); (first|second)&highBits != 0 {
			seen |= low | high
			if first, second = first&^low&highBits, second&^high&highBits; first|second != 0 {
				plain := bits.TrailingZeros64(first) / 8
				return n + plain + plain/8*(bits.TrailingZeros64(second)/8), seen
			}
		}
		if n == last {
			return len(text), seen
		}
	}
}

// unusual is a quicker Escapes that also marks bytes which are not ASCII. Only the high
// bits count, and only up to the first byte that needs an escape, which may borrow from the next.
func unusual(word uint64) uint64 {
	return ((word ^ ones*0x02) - ones*0x21) | ((word ^ ones*'\\') - ones)
}

const (
	ones     = 0x0101010101010101
	highBits = ones * 0x80
)

// Escapes has the high bit of each of the word's eight bytes that a JSON string must escape.
func Escapes(word uint64) uint64 {
	low := word & (ones * 0x7f)
	// Flipping bit 1 moves the quote to 0x20, right above the control characters. Each sum
	// carries into the high bit if the byte is harmless.
	return ^(((low^ones*0x02)+ones*0x5f)&((low^ones*'\\')+ones*0x7f) | word) & highBits
}

func appendEscape(dst []byte, c byte) []byte {
	switch c {
	case '"', '\\':
	case '\n':
		c = 'n'
	case '\r':
		c = 'r'
	case '\t':
		c = 't'
	default:
		return append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
	}
	return append(dst, '\\', c)
}
