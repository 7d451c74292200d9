// Package json is the format whose records are JSON values, or the elements of an array.
// Like every format, it may import format, stream, text, event and option.
package json

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/option"
)

// Format holds the settings of mode json.
type Format struct {
	// Records is the dotted path of the array that holds the records.
	Records string `json:"records,omitzero"`
}

// Keys implements format.Format.
func (o *Format) Keys() []format.Key {
	return []format.Key{format.NewKey("records", &o.Records, option.Text, "the dotted `path` of the array of records")}
}

// Validate implements format.Format.
func (*Format) Validate() error { return nil }

// Traits implements format.Format.
func (*Format) Traits() format.Traits {
	return format.Traits{Extensions: []string{"json", "jsonl", "ndjson"}, Fields: true, Resume: format.AtOffset, Follow: true}
}

// Open implements format.Format.
func (o *Format) Open(f *format.File) (format.Scanner, error) {
	if f.Growing && o.Records != "" {
		return nil, errors.New("a file that grows can be followed as JSON Lines, but not with records")
	}
	lines, err := f.Text(text.Options{})
	if err != nil {
		return nil, err
	}
	return NewScanner(f, lines, o.Records, "check records")
}

// NewScanner reads the values of a file or, if records is set, the elements of the array at that
// path. advice ends the message for a file that has no such array.
func NewScanner(f *format.File, lines *text.Lines, records, advice string) (format.Scanner, error) {
	j := &scanner{lines: lines, in: lines.Text, growing: f.Growing, advice: advice}
	err := f.Save(&j.saved)
	from := j.saved.Place
	j.inArray, j.loose, j.suspectUntil = from.InArray, from.Loose, j.in.Offset()+from.Suspect
	if records = strings.TrimPrefix(records, "$."); records != "" {
		j.path = strings.Split(records, ".")
	}
	if j.inArray {
		j.depth, j.found = len(j.path), true
	}
	return j, err
}

// Detect looks for an object or an array of them that is valid as far as it goes.
func (*Format) Detect(start format.Start) format.Fit {
	_, err := jsontext.NewDecoder(bytes.NewReader(start.Text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).ReadValue()
	valid := err == nil || errors.Is(err, io.ErrUnexpectedEOF) && !start.Whole
	return format.Likely.If(valid && stream.HasAt(bytes.TrimLeft(start.Text, "[ \t\r\n"), 0, "{"))
}

// EndsRecord goes by the last line: one that is indented lies within a value.
func (*Format) EndsRecord(e format.Ends) (bool, error) {
	tail := bytes.TrimRight(e.Tail, " \t\r\n")
	start := bytes.LastIndexAny(tail, "\r\n") + 1
	line, whole := tail[start:], e.Whole || start > 0
	if len(line) == 0 || whole && isSpace(line[0]) {
		return false, nil
	}
	last := line[len(line)-1]
	switch {
	case stream.HasAt(bytes.TrimSpace(e.Head), 0, "["):
		return last == ']', nil
	case bytes.ContainsAny(e.Tail[len(tail):], "\r\n"):
		return strings.IndexByte(",:[{", last) < 0, nil
	}
	return last == '}' && (!whole || line[0] == '}' || line[0] == ']' || jsontext.Value(line).IsValid()), nil
}
