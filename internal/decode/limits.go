package decode

// The stated limits. Record numbers depend on them, so none depends on a sink.
const (
	maxRecord    = 16 << 20  // bytes of text
	maxDelimiter = 256       // bytes
	maxColumns   = 16_384    // as in Excel
	maxHeader    = 200 << 10 // as JSON: it travels in every ledger write
	maxTitleRows = 64
	maxNotes     = 20
	maxNoteSize  = 300

	maxXMLDepth = 1000
	maxXMLNodes = 500_000 // elements and attributes in one record

	maxLayers       = 5 // of compression and archives around a file
	maxMembers      = 100_000
	maxZipDirectory = 32 << 20
	maxZipInMemory  = 32 << 20  // a zip that cannot be read at an offset
	maxWindow       = 128 << 20 // of zstd and xz
	// A file may unpack to freeExpansion bytes, or to maxExpansion times its size.
	freeExpansion = 2 << 30
	maxExpansion  = 20_000
)

const (
	rejectTooLong  = "the record is longer than the limit of 16 MiB"
	rejectEncoding = "the record has bytes that are invalid in its encoding: set encoding to the one that the file was written in"
	// sampleSize is how much is kept of a rejected record that is passed over.
	sampleSize = 512
)
