package decode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/event"
)

// startCSV takes from the file's head what the options leave open, and reads the header.
func (f *fileReader) startCSV(tsv bool) (_ framer, err error) {
	if err := validCellDelimiter(f.opts.Delimiter); err != nil {
		return nil, &Fault{Reason: err.Error()}
	}
	var found table
	if !f.resumed {
		if found, err = f.findTable(tsv); err != nil {
			return nil, err
		}
	}
	f.opts.Delimiter = cmp.Or(f.opts.Delimiter, f.head.Delimiter, ",")
	r := &rows{lines: &f.lines, notice: f.notice, rowScanner: rowScanner{delimiter: f.opts.Delimiter, lineEnd: f.lines.end[0], spaced: f.head.Spaced}}
	if f.opts.Header && !f.resumed {
		if err := f.readHeader(r); err != nil {
			return nil, err
		}
	}
	if found.ruled {
		var rule event.Record
		_, _ = r.nextRow(&rule) // the head has shown that it is there
		f.notice("skipped line %d, a rule under the header", rule.Line)
	}
	switch {
	case f.opts.Header && len(f.head.Columns) == 0:
		return nil, faultf("this part of the file was cut when the source had no header: list the names in columns")
	case f.opts.Header:
		f.columns = r.name(f.head.Columns)
		r.flawed = f.head.Flawed
	case len(f.opts.Columns) > 0:
		f.columns = r.name(f.opts.Columns)
	}
	return r.next, nil
}

// findTable settles the dialect and skips what stands above the table.
func (f *fileReader) findTable(tsv bool) (found table, err error) {
	err = inspectHead(f.text, func(text []byte, last bool) (err error) {
		rules := headRules{opts: f.opts, tsv: tsv, sketch: sketch{text: text, lineEnd: f.lines.end[0], last: last}}
		found, err = rules.find()
		return err
	})
	if err != nil {
		return found, err
	}
	f.head.Delimiter, f.head.Spaced = found.delimiter, found.spaced
	above := f.text.rest()[:found.start]
	f.lines.count += int64(bytes.Count(above, f.lines.end))
	f.text.skip(len(above))
	if found.titled {
		f.opts.PreambleLines = new(int(f.lines.count))
		f.notice("skipped a title above the header, up to line %d; set preambleLines to choose otherwise", f.lines.count)
	}
	if f.opts.Delimiter == "" && found.delimiter != "," {
		f.notice("the delimiter is %q; set delimiter to choose otherwise", found.delimiter)
	}
	if found.rival != "" {
		f.notice("the header has no %q, which is the delimiter, but it has %q", found.delimiter, found.rival)
	}
	return found, nil
}

func (f *fileReader) notice(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if f.member != "" {
		message = fmt.Sprintf("member %q: %s", f.member, message)
	}
	f.source.note(message)
}

func (f *fileReader) readHeader(r *rows) error {
	var header event.Record
	row, err := r.nextRow(&header)
	if err != nil {
		return err
	}
	if header.Reject != "" {
		return faultf("the header on line %d cannot be read: %s; check delimiter and preambleLines", header.Line, header.Reject)
	}
	if len(row) > maxHeader {
		return errLongHeader()
	}
	f.head.Flawed = !utf8.Valid(row)
	if f.head.Flawed && !f.underway {
		return faultf("%s", rejectHeader)
	}
	f.head.Columns = make([]string, len(r.cells))
	for i, c := range r.cells {
		name := event.AppendRepaired(r.out[:0], c.value(row, &r.scratch))
		f.head.Columns[i] = strings.TrimFunc(string(name), func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		r.out = name
	}
	f.head.Columns[0] = strings.TrimPrefix(f.head.Columns[0], "#Fields: ") // as Exchange writes it
	if f.encodedHead = f.head.encode(); len(f.encodedHead) > maxHeader {
		return errLongHeader()
	}
	return nil
}

func errLongHeader() error {
	return faultf("the header is longer than the limit of %d KiB: skip it with preambleLines, and list the names in columns", maxHeader>>10)
}

// errUndecided asks for more of the head.
var errUndecided = errors.New("undecided")

// inspectHead gives decide a short head and, if that does not do, a long one. With last it
// must decide. What it decides must rest on whole lines only, and on no more of them than
// it needs: then a growing file, its first segment and the finished file are read alike.
func inspectHead(w *window, decide func(text []byte, last bool) error) error {
	const short, long = 16 << 10, 2 * maxHeader
	for size := short; ; size = long {
		text, err := w.head(size)
		if err != nil {
			return err
		}
		ended := len(text) < size
		held := ended && errors.Is(w.err, errHeld)
		if ended && !w.ended() {
			text = text[:bytes.LastIndexAny(text, "\r\n")+1]
		}
		if err := decide(text, ended && !held || len(text) == long); !errors.Is(err, errUndecided) {
			return err
		}
		if held {
			return errHeld
		}
	}
}

// rowsEndInCR looks at the first line end outside quotes.
func rowsEndInCR(w *window) (cr bool, err error) {
	err = inspectHead(w, func(text []byte, last bool) error {
		_, end := mask(text, "\r\n", true)
		after := bytes.TrimLeft(w.peek(end + maxRowEnd)[end:], "\r")
		if !last && (end == len(text) || len(after) == 0 && len(w.rest()) < end+maxRowEnd) {
			return errUndecided
		}
		cr = end < len(text) && !hasAt(after, 0, "\n")
		return nil
	})
	return cr, err
}
