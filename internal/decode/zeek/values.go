package zeek

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/decode/cells"
	"github.com/snapship/snapship/internal/event"
)

const markType = "a value does not have the type of its column, and is kept as text"

// kind is what a type of Zeek is in JSON.
type kind uint8

const (
	stringKind kind = iota
	numberKind
	boolKind
)

type column struct {
	// quotedKey also opens a string.
	key, quotedKey cells.Key
	kind           kind
	// list is set for a set or a vector of that kind.
	list bool
}

func (c *column) setType(name string) {
	if _, element, ok := strings.Cut(name, "["); ok {
		c.list, name = true, strings.TrimSuffix(element, "]")
	}
	switch name {
	case "int", "count", "counter", "port", "double", "interval", "time":
		c.kind = numberKind
	case "bool":
		c.kind = boolKind
	}
}

func (s *scanner) appendList(out []byte, rec *event.Record, k kind, value []byte) []byte {
	h := &s.saved.Header
	if isSymbol(value, h.Empty) {
		return append(out, "[]"...)
	}
	separator := []byte(cmp.Or(h.SetSeparator, ","))
	for before, more := byte('['), true; more; before = ',' {
		var element []byte
		if element, value, more = bytes.Cut(value, separator); isSymbol(element, h.Unset) {
			out = append(append(out, before), "null"...)
		} else {
			out = s.appendValue(append(out, before), rec, k, element)
		}
	}
	return append(out, ']')
}

func (s *scanner) appendValue(out []byte, rec *event.Record, k kind, value []byte) []byte {
	switch {
	case k == numberKind && isNumber(value):
		return append(out, value...)
	case k == boolKind && string(value) == "T":
		return append(out, "true"...)
	case k == boolKind && string(value) == "F":
		return append(out, "false"...)
	case isSymbol(value, s.saved.Header.Empty):
		return append(out, `""`...)
	case k == numberKind && slices.Contains([]string{"nan", "inf"}, string(bytes.TrimLeft(value, "-"))): // JSON has no such numbers
	case k != stringKind:
		rec.AddMark(markType)
	}
	// Escaped bytes that are not UTF-8 come out as \xNN again, as they were written.
	s.scratch = appendUnescaped(s.scratch[:0], value)
	out, _ = event.AppendEscaped(append(out, '"'), s.scratch)
	return append(out, '"')
}

// appendUnescaped reads \xNN as a byte, and \\ as a backslash.
func appendUnescaped(out, value []byte) []byte {
	for {
		before, after, found := bytes.Cut(value, []byte(`\`))
		if out = append(out, before...); !found {
			return out
		}
		if len(after) >= len("xNN") && after[0] == 'x' {
			if decoded, err := hex.AppendDecode(out, after[1:3]); err == nil {
				out, value = decoded, after[3:]
				continue
			}
		}
		out, value = append(out, '\\'), bytes.TrimPrefix(after, []byte(`\`))
	}
}

// isNumber reports whether JSON takes value as a number.
func isNumber(value []byte) bool {
	whole := digits(value)
	if whole == 0 || whole > 1 && value[0] == '0' {
		return len(value) > 1 && value[0] == '-' && value[1] != '-' && isNumber(value[1:])
	}
	if value = value[whole:]; len(value) > 1 && value[0] == '.' && value[1]-'0' <= 9 {
		value = value[1+digits(value[1:]):]
	}
	if len(value) > 1 && value[0]|' ' == 'e' {
		if value = value[1:]; len(value) > 1 && (value[0] == '+' || value[0] == '-') {
			value = value[1:]
		}
		return digits(value) == len(value)
	}
	return len(value) == 0
}

// digits counts those that value starts with, eight at a time where its buffer allows.
func digits(value []byte) (n int) {
	const ones = 0x0101010101010101
	for ; n+8 <= cap(value); n += 8 {
		word := binary.LittleEndian.Uint64(value[n:n+8]) ^ ones*'0'
		// A carry comes only from a byte that is no digit, so the first of those is found.
		if others := (word + ones*(0x80-10) | word) & (ones * 0x80); others != 0 || n+8 >= len(value) {
			return min(n+bits.TrailingZeros64(others)/8, len(value))
		}
	}
	for n < len(value) && value[n]-'0' <= 9 {
		n++
	}
	return n
}

// epochTime reads seconds since 1970 with their fraction, or returns the zero time.
func epochTime(value []byte) time.Time {
	const maxDigits = 11 // the year 5138
	var seconds int64
	n := 0
	for ; n < len(value) && value[n]-'0' <= 9; n++ {
		seconds = seconds*10 + int64(value[n]-'0')
	}
	fraction, ok := cells.Fraction(value[n:])
	if !ok || n == 0 || n > maxDigits {
		return time.Time{}
	}
	return time.Unix(seconds, int64(fraction)).UTC()
}
