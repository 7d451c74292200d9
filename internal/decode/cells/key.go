package cells

import "github.com/snapship/snapship/internal/event"

// Short is the size of the keys and values that are copied as one block, whatever their length.
// That spares them a call, and the guess at their length that the processor would get wrong.
const Short = 32

// CopyBlock goes by halves, since the compiler copies no more without a call.
func CopyBlock(to, from *[Short]byte) {
	*(*[Short / 2]byte)(to[:]) = [Short / 2]byte(from[:])
	*(*[Short / 2]byte)(to[Short/2:]) = [Short / 2]byte(from[Short/2:])
}

// Key is the JSON that leads up to a column's value.
type Key struct {
	Text []byte
	// Block holds Text, unless Size is 0.
	Size  uint8
	Block [Short]byte
}

// NewKey returns the key with this text.
func NewKey(text []byte) Key {
	key := Key{Text: text}
	if len(text) < Short {
		key.Size = uint8(copy(key.Block[:], text))
	}
	return key
}

// Keys returns each name as a JSON member starts: a comma, the name, a colon and opening.
func Keys(names []string, opening string) []Key {
	keys := make([]Key, len(names))
	for i, name := range names {
		keys[i] = NewKey(append(append(event.AppendQuoted([]byte(","), name), ':'), opening...))
	}
	return keys
}

// Append appends the key, and a value that JSON takes as it is.
func (k *Key) Append(out, value []byte) []byte {
	n := len(out)
	if k.Size == 0 || len(value) > Short || cap(value) < Short || cap(out)-n < 2*Short {
		return append(append(out, k.Text...), value...)
	}
	to, size := (*[2 * Short]byte)(out[n:n+2*Short]), int(k.Size%Short)
	CopyBlock((*[Short]byte)(to[:]), &k.Block)
	CopyBlock((*[Short]byte)(to[size:size+Short]), (*[Short]byte)(value[:Short]))
	return out[:n+size+len(value)]
}
