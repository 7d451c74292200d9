package unpack

import (
	"github.com/klauspost/compress/zip"

	"github.com/snapship/snapship/internal/decode/stream"
)

// Kind names a kind of binary file, as a message would.
type Kind string

// The kinds that a format reads.
const (
	Workbook Kind = "an Excel workbook (xlsx)"
	Parquet  Kind = "a Parquet file"
)

// KindOf names the well-known binary format that starts with head.
func KindOf(head []byte) Kind {
	for _, known := range [...]struct {
		magic string
		kind  Kind
	}{
		{"%PDF-", "a PDF document"},
		{"PAR1\x15", Parquet},
		{"Obj\x01", "an Avro file"},
		{"ORC\n\x06", "an ORC file"},
		{"ARROW1\x00", "an Arrow file"},
		{"\xd0\xcf\x11\xe0\xa1\xb1", "an old or encrypted Excel or Word document (xls, doc, or xlsx with a password)"},
		{"SQLite format 3\x00", "a SQLite database"},
		{"ElfFile\x00", "a Windows event log (evtx)"},
		{"LPKSHHRH", "a systemd journal"},
		{"\x89PNG", "a PNG image"},
		{"\xff\xd8\xff", "a JPEG image"},
		{"\x7fELF", "a program"},
		{"7z\xbc\xaf\x27\x1c", "a 7z archive"},
		{"Rar!\x1a\x07", "a RAR archive"},
		{"\x04\x22\x4d\x18", "an LZ4 file"},
		{"\xff\x06\x00\x00sNaPpY", "a Snappy file"},
		{"\x1f\x9d", "a compress (.Z) file"},
	} {
		if stream.HasAt(head, 0, known.magic) {
			return known.kind
		}
	}
	return ""
}

// documentKind tells office documents, which are zips too, from archives.
func documentKind(archive *zip.Reader) Kind {
	for _, entry := range archive.File {
		switch entry.Name {
		case "xl/workbook.xml":
			return Workbook
		case "xl/workbook.bin":
			return "a binary Excel workbook (xlsb)"
		case "word/document.xml", "ppt/presentation.xml":
			return "a Word or PowerPoint document"
		case "META-INF/manifest.xml":
			return "an OpenDocument file"
		}
	}
	return ""
}
