package csv_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode/csv"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/event"
)

// notes is the part of a reader that a table needs.
type notes struct {
	format.Reader
	told []string
}

func (n *notes) Columns(names []string) { n.told = append(n.told, fmt.Sprint(names)) }
func (n *notes) Notef(pattern string, args ...any) {
	n.told = append(n.told, fmt.Sprintf(pattern, args...))
}

func TestTableOfCells(t *testing.T) {
	check := func(preamble *int, names []string, rows string, want ...string) []string {
		t.Helper()
		var told notes
		lines, n := strings.Split(rows, "/"), 0
		table := csv.NewTable(&format.File{Member: "a.xlsx", PreambleLines: preamble, Reader: &told}, csv.Columns{Names: names}, "S", func() (csv.Row, error) {
			if n++; n > len(lines) {
				return csv.Row{}, io.EOF
			}
			return csv.Row{Line: int64(n), Cells: bytes.Split([]byte(lines[n-1]), []byte("|"))}, nil
		})
		var got []string
		for {
			var rec event.Record
			if err := table.Next(&rec); err != nil {
				if !errors.Is(err, io.EOF) {
					got = append(got, err.Error()[:22])
				}
				decodetest.Equal(t, got, want)
				return told.told
			}
			if rec.Mark != "" {
				rec.Member = "marked"
			}
			got = append(got, fmt.Sprintf("%s %d %s", rec.Member, rec.Line, rec.Data))
		}
	}
	check(nil, nil, "")
	decodetest.Equal(t, check(nil, nil, "a|b")[0], `sheet "S": there is no row under the header on line 1`)
	check(nil, nil, "id|n/a|1//Total|1//Cities/city|zip/Ulm|89073/n|id/2|b",
		`a.xlsx/S 2 {"id":"a","n":"1"}`, `a.xlsx/S 4 {"id":"Total","n":"1"}`, `a.xlsx/S 6 {"id":"Cities","n":""}`,
		`marked 7 {"id":"city","n":"zip"}`, `marked 8 {"id":"Ulm","n":"89073"}`, `marked 9 {"id":"n","n":"id"}`, `marked 10 {"id":"2","n":"b"}`)
	check(nil, nil, "|id|qty/|a|1//qty|id/2|b", `a.xlsx/S 2 {"id":"a","qty":"1"}`, `a.xlsx/S 5 {"qty":"2","id":"b"}`)
	check(nil, nil, "/a|a/1,\"|2|3/ |/4", `a.xlsx/S 3 {"a":"1,\"","a_2":"2","column_3":"3"}`, `a.xlsx/S 5 {"a":"4","a_2":""}`)
	check(nil, nil, "name/x", `a.xlsx/S 2 {"name":"x"}`)
	told := check(nil, nil, "Report, March/by me/a|b/1|2", `a.xlsx/S 4 {"a":"1","b":"2"}`)
	decodetest.Equal(t, told, []string{`sheet "S": skipped a title above the header, up to line 2; set preambleLines to choose otherwise`, "[a b extra]"})
	check(nil, nil, "Account|1//a|b|c/1|2|3", "it is not clear on whi")
	check(new(2), nil, "Account|1//a|b|c/1|2|3", `a.xlsx/S 4 {"a":"1","b":"2","c":"3"}`)
	check(nil, []string{"x"}, "1", `a.xlsx/S 1 {"x":"1"}`)
}
