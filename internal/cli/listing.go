package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// alignedRows is how many rows of a table are held back, to align them.
const alignedRows = 5000

// listing writes rows as a table or as JSON lines.
type listing struct {
	out   *bufio.Writer
	json  *json.Encoder
	table *tabwriter.Writer
	rows  int
}

func newListing(w io.Writer, asJSON bool) *listing {
	l := &listing{out: bufio.NewWriter(w)}
	l.table = tabwriter.NewWriter(l.out, 0, 0, 2, ' ', 0)
	if asJSON {
		l.json = json.NewEncoder(l.out)
		l.json.SetEscapeHTML(false)
	}
	return l
}

func (l *listing) head(titles ...string) {
	if l.json == nil {
		fmt.Fprintln(l.table, strings.Join(titles, "\t"))
	}
}

// row writes value as JSON, or cells in the table.
func (l *listing) row(value any, cells ...any) error {
	if l.json != nil {
		return l.json.Encode(value)
	}
	texts := make([]string, len(cells))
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

func (l *listing) flush() error { return cmp.Or(l.table.Flush(), l.out.Flush()) }
