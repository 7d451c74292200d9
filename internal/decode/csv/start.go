package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/event"
)

// saved is what a reader in the middle of a file must know of its head.
type saved struct {
	Delimiter string `json:"delimiter,omitzero"`
	// Spaced is set if a space follows each delimiter.
	Spaced bool `json:"spaced,omitzero"`
	// Header is as written; Flawed is set if it had invalid bytes.
	Header []string `json:"columns,omitzero"`
	Flawed bool     `json:"flawed,omitzero"`
}

// Open takes from the file's head what the settings leave open, and reads the header.
func (o *Format) Open(f *format.File) (format.Scanner, error) {
	lines, err := f.Text(text.Options{EndsInCR: rowsEndInCR, Separator: o.Delimiter})
	if err != nil {
		return nil, err
	}
	r := &rows{lines: lines, notef: f.Notef}
	if err := f.Save(&r.saved); err != nil {
		return nil, err
	}
	var found findings
	if !f.Resumed {
		if found, err = o.findTable(f, lines); err != nil {
			return nil, err
		}
		r.saved = saved{Delimiter: found.delimiter, Spaced: found.spaced}
	}
	o.Delimiter = cmp.Or(o.Delimiter, r.saved.Delimiter, ",")
	r.rowScanner = rowScanner{delimiter: o.Delimiter, lineEnd: lines.End[0], spaced: r.saved.Spaced}
	if o.Header && !f.Resumed {
		if err := r.readHeader(f.Underway); err != nil {
			return nil, err
		}
	}
	if found.ruled {
		var rule event.Record
		_, _ = r.nextRow(&rule) // the head has shown that it is there
		f.Notef("skipped line %d, a rule under the header", rule.Line)
	}
	switch {
	case o.Header && len(r.saved.Header) == 0:
		return nil, errors.New("this part of the file was cut when the source had no header: list the names in columns")
	case o.Header:
		f.Columns(r.name(r.saved.Header))
		r.flawed = r.saved.Flawed
	case len(o.Names) > 0:
		f.Columns(r.name(o.Names))
	}
	return r, nil
}

// findTable settles the dialect and skips what stands above the table.
func (o *Format) findTable(f *format.File, lines *text.Lines) (found findings, err error) {
	err = inspectHead(lines.Text, func(head []byte, last bool) (err error) {
		rules := headRules{
			opts: *o, findTitles: f.PreambleLines == nil, tsv: f.Extension == "tsv",
			sketch: sketch{text: head, lineEnd: lines.End[0], last: last},
		}
		found, err = rules.find()
		return err
	})
	if err != nil {
		return found, err
	}
	above := lines.Text.Rest()[:found.start]
	lines.Count += int64(bytes.Count(above, lines.End))
	lines.Text.Skip(len(above))
	if found.titled {
		f.PreambleLines = new(int(lines.Count))
		f.Notef(noteTitle, lines.Count)
	}
	if o.Delimiter == "" && found.delimiter != "," {
		f.Notef("the delimiter is %q; set delimiter to choose otherwise", found.delimiter)
	}
	if found.rival != "" {
		f.Notef("the header has no %q, which is the delimiter, but it has %q", found.delimiter, found.rival)
	}
	return found, nil
}

const noteTitle = "skipped a title above the header, up to line %d; set preambleLines to choose otherwise"

func (r *rows) readHeader(underway bool) error {
	var header event.Record
	row, err := r.nextRow(&header)
	switch {
	case err != nil:
		return err
	case header.Reject != "":
		return fmt.Errorf("the header on line %d cannot be read: %s; check delimiter and preambleLines", header.Line, header.Reject)
	case len(row) > format.MaxHeader:
		return errLongHeader()
	}
	if r.saved.Flawed = !utf8.Valid(row); r.saved.Flawed && !underway {
		return errors.New(rejectHeader)
	}
	names := make([]string, len(r.cells))
	for i, c := range r.cells {
		names[i] = event.Printable(string(trimName(c.value(row, &r.scratch))))
	}
	names[0] = strings.TrimPrefix(names[0], "#Fields: ") // as Exchange writes it
	r.saved.Header = names
	if !format.FitsPosition(names) {
		return errLongHeader()
	}
	return nil
}

func trimName(name []byte) []byte {
	return bytes.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

func errLongHeader() error {
	return fmt.Errorf("the header is longer than the limit of %d KiB: skip it with preambleLines, and list the names in columns", format.MaxHeader>>10)
}

// errUndecided asks for more of the head.
var errUndecided = errors.New("undecided")

// inspectHead gives decide a short head and, if that does not do, a long one. With last it
// must decide. What it decides must rest on whole lines only, and on no more of them than
// it needs: then a growing file, its first segment and the finished file are read alike.
func inspectHead(w *stream.Window, decide func(text []byte, last bool) error) error {
	const short, long = 16 << 10, 2 * format.MaxHeader
	for size := short; ; size = long {
		text, err := w.Head(size)
		if err != nil {
			return err
		}
		ended := len(text) < size
		held := ended && w.Held()
		if ended && !w.Ended() {
			text = text[:bytes.LastIndexAny(text, "\r\n")+1]
		}
		if err := decide(text, ended && !held || len(text) == long); !errors.Is(err, errUndecided) {
			return err
		}
		if held {
			return stream.ErrHeld
		}
	}
}

// rowsEndInCR looks at the first line end outside quotes.
func rowsEndInCR(w *stream.Window) (cr bool, err error) {
	err = inspectHead(w, func(text []byte, last bool) error {
		_, end := mask(text, "\r\n", true)
		after := bytes.TrimLeft(w.Peek(end + maxRowEnd)[end:], "\r")
		if !last && (end == len(text) || len(after) == 0 && len(w.Rest()) < end+maxRowEnd) {
			return errUndecided
		}
		cr = end < len(text) && !stream.HasAt(after, 0, "\n")
		return nil
	})
	return cr, err
}
