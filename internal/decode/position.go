package decode

import (
	"encoding/json"
	"fmt"
)

const headVersion = 1

// head is all that a reader in the middle of a file must know of the bytes before.
type head struct {
	Version int    `json:"v"`
	BOM     []byte `json:"bom,omitzero"`
	// CR is set if lines end in a carriage return alone.
	CR bool `json:"cr,omitzero"`

	Delimiter string `json:"delimiter,omitzero"`
	// Spaced is set if a space follows each delimiter.
	Spaced bool `json:"spaced,omitzero"`
	// Columns is the header as written; Flawed, if it had invalid bytes.
	Columns []string `json:"columns,omitzero"`
	Flawed  bool     `json:"flawed,omitzero"`

	SAP  sapLayout `json:"sap,omitzero"`
	JSON jsonPlace `json:"json,omitzero"`
}

func (h *head) encode() json.RawMessage {
	h.Version = headVersion
	encoded, _ := json.Marshal(h) // strings and numbers cannot fail
	return encoded
}

func decodeHead(stored json.RawMessage) (head, error) {
	var h head
	err := json.Unmarshal(stored, &h)
	if h.Version > headVersion {
		return h, fmt.Errorf("the saved position has format %d, and this snapship reads up to %d: upgrade it", h.Version, headVersion)
	}
	if err != nil {
		return h, faultf("the saved position is damaged: %v", err)
	}
	return h, nil
}
