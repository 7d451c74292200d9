package decode

import (
	"io"

	"github.com/snapship/snapship/internal/decode/unpack"
)

// Names that callers are moving away from.
const (
	Line  Mode = "line"
	Block Mode = "block"
	CSV   Mode = "csv"
	SAP   Mode = "sap"
	JSON  Mode = "json"
	XML   Mode = "xml"
	Text  Mode = "text"
)

// Compressed is unpack.Compressed.
func Compressed(head []byte) bool { return unpack.Compressed(head) }

// Inflate is unpack.Inflate.
func Inflate(r io.Reader) (io.ReadCloser, error) { return unpack.Inflate(r) }
