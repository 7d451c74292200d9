package codec

import (
	"encoding/json"

	"github.com/snapship/snapship/internal/event"
)

type storedMerged struct {
	Format int          `json:"format"`
	Bytes  event.Ranges `json:"bytes"`
}

// Merged is the stored form of a stream's merged bytes. It is empty if there are none.
type Merged string

func (m Merged) ranges() (event.Ranges, error) {
	if m == "" {
		return nil, nil
	}
	var stored storedMerged
	err := json.Unmarshal([]byte(m), &stored)
	return stored.Bytes, check("list of merged bytes", stored.Format, err)
}

// Covers reports whether all bytes of span are merged.
func (m Merged) Covers(span event.Range) (bool, error) {
	ranges, err := m.ranges()
	return err == nil && len(ranges) > 0 && ranges.Covers(span), err
}

// With returns m with the bytes of span.
func (m Merged) With(span event.Range) (Merged, error) {
	ranges, err := m.ranges()
	if err != nil {
		return m, err
	}
	data, err := json.Marshal(storedMerged{Format, ranges.Add(span)})
	return Merged(data), err
}
