package event

import "encoding/json"

// Position is a place between two records, from which reading can go on. It is
// stored in the ledger and in shipped segments. The zero value is a file's start.
type Position struct {
	// Offset is where to reopen the input, in the file's own bytes. Inputs that
	// cannot be entered in the middle leave it 0, and are reread up to Records.
	Offset int64 `json:"offset,omitzero"`
	// Records counts the records before this place, rejected ones too.
	Records int64 `json:"records,omitzero"`
	// Lines counts the line ends before Offset, in the modes that number lines.
	Lines int64 `json:"lines,omitzero"`
	// Head is what the start of the file decided: encoding, delimiter, columns.
	// It is never changed once handed out.
	Head json.RawMessage `json:"head,omitzero"`
}
