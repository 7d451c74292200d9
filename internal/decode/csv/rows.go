package csv

import (
	"bytes"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/event"
)

const (
	rejectQuote   = "a quoted cell is not closed, or has a stray quote and runs past its line"
	rejectHeader  = "the header has bytes that are invalid in its encoding: set encoding to the one that the file was written in"
	rejectColumns = "the row has more cells than the limit of 16384"
)

// footer matches the lines with which sqlcmd, psql, SQL*Plus, mysql and SAP close a table.
var footer = regexp.MustCompile(`^(\(\d+ rows?( affected)?\)|\d+ rows? selected\.|\+?---[-+]+)\s*$`)

// rows frames CSV: as objects if there are columns, otherwise as written.
type rows struct {
	lines *text.Lines
	notef func(format string, args ...any)
	saved saved
	rowScanner

	objects
	// flawed is set if the columns' names had invalid bytes.
	flawed bool
	noted  bool
}

func (r *rows) Next(rec *event.Record) error {
	row, err := r.nextRow(rec)
	for err == nil && rec.Reject == "" && len(r.cells) == 1 && len(r.columns) > 1 && footer.Match(row) {
		if !r.noted {
			r.notef("skipped line %d, a count of rows or a rule, as at the end of a report", rec.Line)
		}
		r.noted = true
		row, err = r.nextRow(rec)
	}
	switch {
	case err != nil || rec.Reject != "":
		return err
	case r.flawed:
		rec.Data, rec.Reject = bytes.TrimRight(row, "\r\n"), rejectHeader
	case r.lines.Text.Offset() > r.stops.validEnd && !utf8.Valid(row):
		rec.Data, rec.Reject = bytes.TrimRight(row, "\r\n"), text.RejectEncoding
	case r.columns == nil:
		rec.Data = bytes.TrimRight(row, "\r\n")
	default:
		rec.Data, rec.Object = r.object(row, r.cells), true
		rec.Surplus = len(r.cells) > len(r.columns)
		rec.Short = len(r.cells) < len(r.columns) && !r.columns[len(r.cells)].unnamed
	}
	return nil
}

// nextRow scans the next row that has something in it, or else sets rec.Reject.
func (r *rows) nextRow(rec *event.Record) ([]byte, error) {
	for {
		rec.Line = r.lines.Count + 1
		rest, v := r.scan(r.lines.Text)
		switch {
		case len(rest) == 0 && r.last:
			return nil, r.lines.Text.Err()
		case v == rowBroken:
			return nil, r.reject(rec, rejectQuote)
		case v == rowOpen:
			err := r.lines.Text.More()
			if errors.Is(err, stream.ErrTooLong) {
				return nil, r.reject(rec, stream.RejectTooLong)
			}
			if err != nil {
				return nil, err
			}
			continue
		}
		row := rest[:r.size]
		r.lines.Skip(r.size)
		r.lines.Count += r.breaks
		if len(r.cells) > MaxColumns {
			rec.Data, rec.Reject = row, rejectColumns
			return nil, nil
		}
		for _, c := range r.cells {
			if !text.Blank(row[c.start:c.end]) {
				return row, nil
			}
		}
	}
}

// reject gives up the row, through the line on which its last cell starts.
func (r *rows) reject(rec *event.Record, reason string) error {
	before := r.lines.Text.Rest()[:r.size]
	for range bytes.Count(before, r.lines.End) {
		_ = r.lines.Discard() // the line end is in the window
	}
	return r.lines.Reject(rec, reason)
}
