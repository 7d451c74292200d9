// Package lines holds the formats whose records are plain text: line, block and text.
// Like every format, it may import format, stream, text, event and option.
package lines

import (
	"fmt"

	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/decode/text"
)

const maxDelimiter = 256 // bytes

// Line is the format whose records are lines.
type Line struct {
	// Delimiter ends a line. It may be any text.
	Delimiter string `json:"delimiter,omitzero"`
}

// Keys implements format.Format.
func (l *Line) Keys() []format.Key { return []format.Key{format.DelimiterKey(&l.Delimiter)} }

// Validate implements format.Format.
func (l *Line) Validate() error {
	if len(l.Delimiter) > maxDelimiter {
		return fmt.Errorf("delimiter is longer than %d bytes", maxDelimiter)
	}
	return nil
}

// Traits implements format.Format.
func (*Line) Traits() format.Traits { return format.Traits{Resume: format.AtOffset, Follow: true} }

// Open implements format.Format.
func (l *Line) Open(f *format.File) (format.Scanner, error) {
	return f.Text(text.Options{Delimiter: l.Delimiter})
}

// EndsRecord implements format.Ender.
func (l *Line) EndsRecord(e format.Ends) (bool, error) { return e.EndLine(l.Delimiter), nil }
