package decode

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Mode says what a record is.
type Mode string

// The modes. docs/reading.md describes each.
const (
	Line  Mode = "line"
	Block Mode = "block"
	CSV   Mode = "csv"
	SAP   Mode = "sap"
	JSON  Mode = "json"
	XML   Mode = "xml"
	Text  Mode = "text"
	Auto  Mode = "auto"
)

// Modes lists every mode.
func Modes() []Mode { return []Mode{Line, Block, CSV, SAP, JSON, XML, Text, Auto} }

// Options say how to read a source's files. The zero value reads lines of UTF-8.
// They are stored in the ledger, so the JSON names must not change.
type Options struct {
	Mode Mode `json:"mode,omitzero"`
	// Encoding is an IANA or WHATWG name. A byte order mark overrides it.
	Encoding string `json:"encoding,omitzero"`
	// PreambleLines are skipped. If it is nil, CSV title rows are found by their shape.
	PreambleLines *int `json:"preambleLines,omitzero"`

	// Delimiter ends a line (any string) or a CSV cell (one character).
	Delimiter string `json:"delimiter,omitzero"`
	// Header takes the CSV column names from the first row; Columns lists them instead.
	Header  bool     `json:"header,omitzero"`
	Columns []string `json:"columns,omitzero"`

	// BeginsWith matches the first line of a block, ContinuesWith all the others.
	BeginsWith    string `json:"beginsWith,omitzero"`
	ContinuesWith string `json:"continuesWith,omitzero"`

	// RecordBytes is the length of a SAP record; 0 means 400.
	RecordBytes int `json:"recordBytes,omitzero"`
	// Records is the dotted path of the JSON array that holds the records.
	Records string `json:"records,omitzero"`
	// Record names the XML element that is a record.
	Record string `json:"record,omitzero"`
}

// Validate names the first setting that is wrong, by its key in the config.
func (o Options) Validate() error {
	mode := o.mode()
	if !slices.Contains(Modes(), mode) {
		return fmt.Errorf("mode %q is unknown: use one of %v", mode, Modes())
	}
	if _, err := charsetNamed(o.Encoding); err != nil {
		return err
	}
	for _, setting := range []struct {
		key   string
		set   bool
		modes []Mode
	}{
		{"delimiter", o.Delimiter != "", []Mode{Line, Block, CSV, Auto}},
		{"columns", o.Header || len(o.Columns) > 0, []Mode{CSV, Auto}},
		{"beginsWith", o.BeginsWith != "", []Mode{Block}},
		{"continuesWith", o.ContinuesWith != "", []Mode{Block}},
		{"recordBytes", o.RecordBytes != 0, []Mode{SAP, Auto}},
		{"records", o.Records != "", []Mode{JSON, Auto}},
		{"record", o.Record != "", []Mode{XML, Auto}},
		{"preambleLines", o.preambleLines() != 0, []Mode{Line, Block, CSV, JSON, XML, Text, Auto}},
	} {
		if setting.set && !slices.Contains(setting.modes, mode) {
			return fmt.Errorf("%s has no meaning in mode %s: it belongs to %v", setting.key, mode, setting.modes)
		}
	}
	switch {
	case o.preambleLines() < 0:
		return errors.New("preambleLines cannot be negative")
	case len(o.Delimiter) > maxDelimiter:
		return fmt.Errorf("delimiter is longer than %d bytes", maxDelimiter)
	case o.Header && len(o.Columns) > 0:
		return errors.New("columns come either from the header or from a list of names")
	case len(o.Columns) > maxColumns:
		return fmt.Errorf("columns has more than %d names", maxColumns)
	case !slices.Contains([]int{0, 400, 360, 200, 180}, o.RecordBytes):
		return fmt.Errorf("recordBytes is %d: SAP records have 400, 360, 200 or 180 bytes", o.RecordBytes)
	case mode == CSV:
		return validCellDelimiter(o.Delimiter)
	case mode == Block:
		_, err := o.blockPattern()
		return err
	}
	return nil
}

// CanFollow returns an error unless a file can be read with these options while it grows.
func (o Options) CanFollow() error {
	if o.Mode == XML || o.Mode == Text {
		return fmt.Errorf("mode %s needs type file_snapshot: such a file cannot be read as it grows", o.Mode)
	}
	return nil
}

// HasFields reports whether records can be objects.
func (o Options) HasFields() bool {
	return o.Header || o.Columns != nil || o.HasClock() || o.Mode == JSON || o.Mode == XML
}

// HasClock reports whether records can state a time without a zone.
func (o Options) HasClock() bool { return o.Mode == SAP || o.Mode == Auto }

// EndsAtNextRecord reports whether only the start of the next record shows that one is whole.
func (o Options) EndsAtNextRecord() bool { return o.Mode == Block }

// RecordSize is the length that the size of a complete, uncompressed file of this
// name is a multiple of. It is 1 for all but SAP files.
func (o Options) RecordSize(name string) int64 {
	if o = o.forFile(name); o.Mode != SAP {
		return 1
	}
	return int64(o.recordBytes())
}

func (o Options) mode() Mode {
	if o.Mode == "" {
		return Line
	}
	return o.Mode
}

func (o Options) preambleLines() int {
	if o.PreambleLines == nil {
		return 0
	}
	return *o.PreambleLines
}

func (o Options) recordBytes() int {
	if o.RecordBytes == 0 {
		return 400
	}
	return o.RecordBytes
}

func (o Options) blockPattern() (*regexp.Regexp, error) {
	if (o.BeginsWith == "") == (o.ContinuesWith == "") {
		return nil, errors.New("mode block needs either beginsWith or continuesWith")
	}
	key, pattern := "beginsWith", o.BeginsWith
	if pattern == "" {
		key, pattern = "continuesWith", o.ContinuesWith
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return re, nil
}

func validCellDelimiter(d string) error {
	if utf8.RuneCountInString(d) > 1 || strings.ContainsAny(d, "\"\r\n\uFFFD") {
		return fmt.Errorf(`delimiter %q must be one character, and no quote or line end (a tab is "\t", in double quotes)`, d)
	}
	return nil
}

// forFile decides mode auto by the extension under any compression suffix, and
// keeps only the settings of the mode that it chose.
func (o Options) forFile(name string) Options {
	if o.Mode = o.mode(); o.Mode != Auto {
		return o
	}
	chosen := Options{Mode: Line, Encoding: o.Encoding, PreambleLines: o.PreambleLines}
	switch ext := extension(name); ext {
	case "csv", "tsv":
		chosen.Mode, chosen.Delimiter = CSV, o.Delimiter
		chosen.Header, chosen.Columns = len(o.Columns) == 0, o.Columns
	case "json", "jsonl", "ndjson":
		chosen.Mode, chosen.Records = JSON, o.Records
	case "xml":
		chosen.Mode, chosen.Record = XML, o.Record
	case "aud":
		chosen.Mode, chosen.RecordBytes, chosen.PreambleLines = SAP, o.RecordBytes, nil
	default:
		chosen.Delimiter = o.Delimiter
	}
	return chosen
}

// extension is in lower case, and lies under any compression suffix.
func extension(name string) string {
	parts := strings.Split(strings.ToLower(name), ".")
	for _, ext := range slices.Backward(parts[1:]) {
		if !slices.Contains([]string{"gz", "gzip", "zst", "zstd", "bz2", "xz"}, ext) {
			return ext
		}
	}
	return ""
}
