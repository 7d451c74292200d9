// Package transform runs a source's steps on its records, in the order written, and then reads
// their time. It holds the table of steps, and imports only its own packages, event and option.
package transform

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/snapship/snapship/internal/transform/filter"
	"github.com/snapship/snapship/internal/transform/timestamp"
)

// Options are a source's transforms. The zero value keeps every record as it is.
// They are stored and travel as JSON, which must stay readable.
type Options struct {
	Steps     Steps             `json:"steps,omitzero"`
	Timestamp timestamp.Options `json:"timestamp,omitzero"`
	// Timezone is the IANA name or the fixed offset for times that state no zone.
	Timezone string `json:"timezone,omitzero"`
	// A record is kept if Since <= its time < Until. Zero is no bound.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Applied names the steps that an edge host has run already. A config has none.
	Applied []string `json:"applied,omitzero"`
	// PathPattern has a named group for each field that comes from the file's path.
	PathPattern string `json:"pathPattern,omitzero"`
}

// UnmarshalJSON also reads the first release's list of filters.
func (o *Options) UnmarshalJSON(data []byte) error {
	type plain Options
	stored := struct {
		*plain
		Filters []struct {
			Pattern, Expression string
			Exclude             bool
		}
	}{plain: (*plain)(o)}
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	err := strict.Decode(&stored)
	for _, f := range stored.Filters {
		mode := filter.Include
		if f.Exclude {
			mode = filter.Exclude
		}
		if f.Pattern != "" {
			o.Steps = append(o.Steps, &filter.Regex{Mode: mode, Pattern: f.Pattern})
		} else {
			o.Steps = append(o.Steps, &filter.Expression{Mode: mode, Expression: f.Expression})
		}
	}
	return err
}
