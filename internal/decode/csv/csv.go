// Package csv is the format whose records are rows of cells. It holds the rules for titles
// and headers. Like every format, it may import format, stream, text, event and option.
package csv

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/decode/format"
)

const (
	// MaxColumns is the most cells in a row, as in Excel.
	MaxColumns   = 16_384
	maxTitleRows = 64
)

// Format holds the settings of mode csv.
type Format struct {
	// Delimiter is the one character that ends a cell.
	Delimiter string `json:"delimiter,omitzero"`
	Columns
}

// Keys implements format.Format.
func (o *Format) Keys() []format.Key {
	return []format.Key{format.DelimiterKey(&o.Delimiter), o.Columns.Key()}
}

// Validate implements format.Format.
func (o *Format) Validate() error { return cmp.Or(o.Columns.Validate(), validDelimiter(o.Delimiter)) }

func validDelimiter(d string) error {
	if utf8.RuneCountInString(d) > 1 || strings.ContainsAny(d, "\"\r\n\uFFFD") {
		return fmt.Errorf(`delimiter %q must be one character, and no quote or line end (a tab is "\t", in double quotes)`, d)
	}
	return nil
}

// Traits implements format.Format.
func (o *Format) Traits() format.Traits {
	return format.Traits{Extensions: []string{"csv", "tsv"}, Fields: o.Header || o.Names != nil, Resume: format.AtOffset, Follow: true}
}
