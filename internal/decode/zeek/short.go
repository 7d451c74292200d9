package zeek

import (
	"encoding/binary"
	"math/bits"

	"github.com/snapship/snapship/internal/decode/cells"
)

const ones = 0x0101010101010101

// firstBytes masks the bytes of a word that a value of each size takes up.
var firstBytes = func() (masks [cells.Short + 1]uint64) {
	for size := range masks {
		masks[size] = ^uint64(0) >> (64 - 8*min(size, 8))
	}
	return masks
}()

// wordOf packs a symbol of less than eight bytes as appendShort packs a value. ok is false for a longer one.
func wordOf(symbol string) (word uint64, ok bool) {
	var padded [8]byte
	copy(padded[:], symbol)
	return binary.LittleEndian.Uint64(padded[:]), len(symbol) < len(padded) && cells.Plain([]byte(symbol))
}

// appendShort is the short way through the usual values of a plain line, from column i on. It
// returns the first other column. out must have room for all members and two blocks more, and
// line for one block after its end.
func (s *scanner) appendShort(out, line []byte, columns []column, i int) ([]byte, int) {
	ends, n, start := s.ends[:len(columns)], len(out), s.start(i)
	for out, line = out[:cap(out)], line[:cap(line)]; uint(i) < uint(len(columns)); i++ {
		c, value, size := &columns[i], (*[cells.Short]byte)(line[start:start+cells.Short]), int(ends[i])-start
		start += size + 1
		if uint(size) > cells.Short {
			break
		}
		inValue := firstBytes[size]
		word, key, quote := binary.LittleEndian.Uint64(value[:])&inValue, &c.key, 0
		switch {
		case word == s.unset:
			continue
		case word == s.empty:
			key, size = &c.empty, 0
		case c.list:
			return out[:n], i
		case c.kind == stringKind:
			key, quote = &c.quotedKey, 1
		case c.kind == numberKind:
			whole := size <= 8 && notDigits(word)&inValue == 0 && word&0xff > '0'
			if !whole && !isShortDecimal(value, size) {
				return out[:n], i
			}
		case word == 'T':
			key, size = &c.yes, 0
		case word == 'F':
			key, size = &c.no, 0
		default:
			return out[:n], i
		}
		if key.Size == 0 {
			return out[:n], i
		}
		to, at := (*[2 * cells.Short]byte)(out[n:n+2*cells.Short]), int(key.Size%cells.Short)
		cells.CopyBlock((*[cells.Short]byte)(to[:]), &key.Block)
		cells.CopyBlock((*[cells.Short]byte)(to[at:at+cells.Short]), value)
		to[uint(at+size)%(2*cells.Short)] = '"'
		n += at + size + quote
	}
	return out[:n], i
}

// notDigits has the high bit of each byte that is no digit. It is exact for ASCII, and
// otherwise up to the first such byte.
func notDigits(word uint64) uint64 {
	word ^= ones * '0'
	return (word + ones*(0x80-10) | word) & (ones * 0x80)
}

// isShortDecimal reports whether value is a JSON number of up to 24 bytes with no sign or exponent.
func isShortDecimal(value *[cells.Short]byte, size int) bool {
	le := binary.LittleEndian
	others := uint32(cells.Gather(notDigits(le.Uint64(value[:])))) | uint32(cells.Gather(notDigits(le.Uint64(value[8:]))))<<8 |
		uint32(cells.Gather(notDigits(le.Uint64(value[16:]))))<<16
	others = others&(1<<(size&31)-1) | 1<<(size&31)
	whole := bits.TrailingZeros32(others)
	fraction := bits.OnesCount32(others) == 2 && value[whole%cells.Short] == '.' && whole < size-1
	return size <= 24 && whole > 0 && (value[0] != '0' || whole == 1) && (whole == size || fraction)
}
