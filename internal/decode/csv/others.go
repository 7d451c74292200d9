package csv

import (
	"slices"

	"github.com/snapship/snapship/internal/event"
)

const markOtherTable = "the row seems to belong to a second table on its sheet, so the names of its columns may be wrong; give each table its own sheet"

// otherTables marks the rows of a second table on a sheet. Its header is a row under an empty
// one that has no number, and a word where the table above had a number.
type otherTables struct {
	// line is that of the last row. numbers are the columns in which the last row of several cells had one.
	line     int64
	numbers  []int
	afterGap bool
	found    bool
}

func (o *otherTables) see(row Row, rec *event.Record, notef func(string, ...any)) {
	o.afterGap, o.line = o.afterGap || row.Line > o.line+1, row.Line
	if !o.found && o.afterGap && o.isHeader(row) {
		o.found = true
		notef("line %d looks like the header of a second table, so the rows from there on are marked", row.Line)
	}
	switch {
	case o.found:
		rec.AddMark(markOtherTable)
	case hasSeveral(row): // a caption says nothing about the table
		o.afterGap, o.numbers = false, o.numbers[:0]
		for i, value := range row.Cells {
			if startsNumber(value) {
				o.numbers = append(o.numbers, i)
			}
		}
	}
}

func (o *otherTables) isHeader(row Row) bool {
	return hasSeveral(row) && !slices.ContainsFunc(row.Cells, startsNumber) &&
		slices.ContainsFunc(o.numbers, func(i int) bool { return i < len(row.Cells) && len(row.Cells[i]) > 0 })
}

// hasSeveral relies on the last cell of a row being filled.
func hasSeveral(row Row) bool {
	return slices.ContainsFunc(row.Cells[:len(row.Cells)-1], func(value []byte) bool { return len(value) > 0 })
}

func startsNumber(value []byte) bool {
	return len(value) > 0 && isDigit(value[0]) || len(value) > 1 && value[0] == '-' && isDigit(value[1])
}
