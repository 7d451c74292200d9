package cli

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// colour is the parameter of an ANSI escape sequence.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	dim    colour = "2"
	red    colour = "1;31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

type cell struct {
	text   string
	colour colour
	right  bool
}

// titles makes the first row of a table. A title that starts with > is aligned right.
func titles(texts ...string) (row []cell) {
	for _, text := range texts {
		text, right := strings.CutPrefix(text, ">")
		row = append(row, cell{text, bold, right})
	}
	return row
}

// table is made for the eye. Its first columns are names, which are never cut short.
type table struct {
	names int
	rows  [][]cell
}

// screen is where tables are drawn.
type screen struct {
	width   int
	colours bool
}

// screenOf is 80 columns without colour, unless w is a terminal.
func screenOf(w io.Writer) screen {
	s := screen{width: 80}
	if f, ok := w.(*os.File); ok && isTerminal(f) {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			s.width = width
		}
		s.colours = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb"
	}
	return s
}

// widths returns the width of each column, and of a whole row.
func (t table) widths() (columns []int, total int) {
	columns = make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, c := range row {
			columns[i] = max(columns[i], runewidth.StringWidth(c.text))
		}
	}
	for i, width := range columns {
		total += len(t.gap(i)) + width
	}
	return columns, total
}

// gap is the space before a column. Numbers stand closer together.
func (t table) gap(column int) string {
	switch head := t.rows[0]; {
	case column == 0:
		return ""
	case head[column].right && head[column-1].right:
		return " "
	}
	return "  "
}

// grouped turns the first of two columns of names into headings, and indents the second below them.
func (t table) grouped() table {
	rows := [][]cell{slices.Clone(t.rows[0][1:])}
	rows[0][0].text = t.rows[0][0].text + " / " + t.rows[0][1].text
	for i, row := range t.rows[1:] {
		if i == 0 || row[0] != t.rows[i][0] {
			rows = append(rows, []cell{{text: row[0].text, colour: bold}})
		}
		row = slices.Clone(row[1:])
		row[0].text = "  " + row[0].text
		rows = append(rows, row)
	}
	return table{1, rows}
}

// draw fits a table to the screen. If need be it groups the rows, and then gives each name that is still too long its own line.
func (s screen) draw(t table) string {
	widths, total := t.widths()
	if total > s.width && t.names > 1 {
		t = t.grouped()
		widths, total = t.widths()
	}
	widths[0] = max(widths[0]-max(total-s.width, 0), len(t.rows[0][0].text))
	var text strings.Builder
	for _, row := range t.rows {
		for i, c := range row {
			room := widths[i] - runewidth.StringWidth(c.text)
			padding := strings.Repeat(" ", max(room, 0))
			text.WriteString(t.gap(i))
			switch {
			case c.right:
				text.WriteString(padding + s.paint(c))
			case i == len(row)-1:
				text.WriteString(s.paint(c))
			case room < 0:
				text.WriteString(s.paint(c) + "\n" + strings.Repeat(" ", widths[0]))
			default:
				text.WriteString(s.paint(c) + padding)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func (s screen) paint(c cell) string {
	if !s.colours || c.colour == plain {
		return c.text
	}
	return "\x1b[" + string(c.colour) + "m" + c.text + "\x1b[0m"
}
