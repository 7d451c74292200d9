package otlp

import (
	"iter"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// open starts a field whose length is not known yet, and returns where its content starts.
func open(dst []byte, field protowire.Number) (out []byte, start int) {
	dst = append(dst, byte(field)<<3|byte(protowire.BytesType), 0) // every field number is below 16
	return dst, len(dst)
}

// end writes the length of the field whose content is dst[start:].
func end(dst []byte, start int) []byte {
	size := uint64(len(dst) - start)
	if more := protowire.SizeVarint(size) - 1; more > 0 {
		dst = slices.Grow(dst, more)[:len(dst)+more]
		copy(dst[start+more:], dst[start:])
	}
	protowire.AppendVarint(dst[:start-1], size)
	return dst
}

// appendHead starts a field of a known length.
func appendHead(dst []byte, field protowire.Number, size int) []byte {
	return protowire.AppendVarint(append(dst, byte(field)<<3|byte(protowire.BytesType)), uint64(size))
}

func appendField[T string | []byte](dst []byte, field protowire.Number, content T) []byte {
	return append(appendHead(dst, field, len(content)), content...)
}

// fieldSize is that of a field with its head.
func fieldSize(content int) int { return 1 + protowire.SizeBytes(content) }

// value is the content of a field, by its wire type.
type value struct {
	number uint64
	bytes  []byte
}

// fields yields the fields of a message. If that is damaged, the last one has the number 0.
func fields(message []byte) iter.Seq2[protowire.Number, value] {
	return func(yield func(protowire.Number, value) bool) {
		for len(message) > 0 {
			field, kind, size := protowire.ConsumeField(message)
			if size < 0 {
				yield(0, value{})
				return
			}
			_, _, tag := protowire.ConsumeTag(message)
			var v value
			switch kind {
			case protowire.BytesType:
				v.bytes, _ = protowire.ConsumeBytes(message[tag:])
			case protowire.Fixed64Type:
				v.number, _ = protowire.ConsumeFixed64(message[tag:])
			case protowire.VarintType:
				v.number, _ = protowire.ConsumeVarint(message[tag:])
			}
			if message = message[size:]; !yield(field, v) {
				return
			}
		}
	}
}

// parse returns the last value of each field, and reports whether the message is whole.
func parse(message []byte) (all map[protowire.Number]value, ok bool) {
	all = maps.Collect(fields(message))
	_, damaged := all[0]
	return all, !damaged
}
