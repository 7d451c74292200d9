package lines

import (
	"bytes"
	"io"

	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/event"
)

// Whole is the format whose one record is the whole file.
type Whole struct{ format.NoKeys }

// Traits implements format.Format.
func (*Whole) Traits() format.Traits { return format.Traits{} }

// Open implements format.Format.
func (*Whole) Open(f *format.File) (format.Scanner, error) {
	lines, err := f.Text(text.Options{})
	return wholeText{lines.Text}, err
}

type wholeText struct{ text *stream.Window }

func (w wholeText) Next(rec *event.Record) error {
	text := w.text.Peek(stream.MaxRecord + 1)
	switch {
	case len(text) > stream.MaxRecord:
		rec.Data, rec.Reject = w.text.Sample(), stream.RejectTooLong
		_, err := io.Copy(io.Discard, w.text)
		return err
	case !w.text.Ended() || len(bytes.TrimSpace(text)) == 0:
		return w.text.Err()
	}
	w.text.Skip(len(text))
	rec.Data = text
	return nil
}
