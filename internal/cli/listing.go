package cli

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"
)

// format is how a listing is written.
type format int

const (
	asTable format = iota
	asJSONLines
	asCSV
)

func formatOf(json bool) format {
	if json {
		return asJSONLines
	}
	return asTable
}

// alignedRows is how many rows of a table are held back, to align them.
const alignedRows = 5000

// listing writes any number of rows, as a table, JSON lines or CSV.
type listing struct {
	format format
	out    *bufio.Writer
	json   *json.Encoder
	csv    *csv.Writer
	table  *tabwriter.Writer
	rows   int
}

func newListing(w io.Writer, f format) *listing {
	out := bufio.NewWriter(w)
	l := &listing{format: f, out: out, json: json.NewEncoder(out), csv: csv.NewWriter(out), table: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	l.json.SetEscapeHTML(false)
	return l
}

// head writes the titles of the columns. An error in writing shows in row or flush.
func (l *listing) head(titles ...string) {
	switch l.format {
	case asTable:
		fmt.Fprintln(l.table, strings.Join(titles, "\t"))
	case asCSV:
		fmt.Fprint(l.out, "\ufeff") // without it, Excel reads the file in the system's old encoding
		_ = l.csv.Write(titles)
	}
}

// row writes value as JSON, or else the cells.
func (l *listing) row(value any, cells ...any) error {
	if l.format == asJSONLines {
		return l.json.Encode(value)
	}
	texts := make([]string, len(cells))
	if l.format == asCSV {
		for i, cell := range cells {
			texts[i] = csvCell(cell)
		}
		return l.csv.Write(texts)
	}
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(l.table, strings.Join(texts, "\t"))
	l.rows++
	if l.rows%alignedRows == 0 {
		return l.table.Flush()
	}
	return nil
}

func (l *listing) flush() error {
	l.csv.Flush()
	return cmp.Or(l.csv.Error(), l.table.Flush(), l.out.Flush())
}

func csvCell(cell any) string {
	switch value := cell.(type) {
	case string:
		return spreadsheetText(printable(value))
	case time.Time:
		return value.UTC().Format(time.RFC3339)
	case *time.Time:
		if value == nil {
			return ""
		}
		return csvCell(*value)
	}
	return fmt.Sprint(cell)
}

// notText matches what a spreadsheet would turn into a number, a date, a truth value or an error.
var notText = regexp.MustCompile(`(?i)^\s*([\p{Sc}(. ]*\d[\p{Sc}\d\s.,:/%)-]*(e[+-]?\d+|[ap]m|t[\d:.]+)?|true|false|#n/a|#[a-z/0]+[!?]|` +
	`(\d+[-/. ]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?([-/., ]*\d+)*)\s*$`)

// spreadsheetText puts an apostrophe before what a spreadsheet would not keep as text.
// In many countries, a spreadsheet also starts a cell at a semicolon.
func spreadsheetText(s string) string {
	if s != "" && s[0] != '/' && notText.MatchString(s) { // most cells are empty or paths, and need no search
		return "'" + s
	}
	cells := strings.Split(s, ";")
	for i, cell := range cells {
		first, _ := utf8.DecodeRuneInString(strings.TrimLeft(cell, ` "`))
		if strings.ContainsRune("=+-@＝＋－＠", first) {
			cells[i] = "'" + cell
		}
	}
	return strings.Join(cells, ";")
}
