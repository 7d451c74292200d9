package csv_test

import (
	reference "encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/cells"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/event"
)

var withHeader = decode.Options{Mode: "csv", Keys: `{"header":true}`}

func TestCSVRows(t *testing.T) {
	check := decodetest.Checker(t, "", withHeader)
	check("\na,b\n1,2", `{"a":"1","b":"2"}`)
	check("a,b\n1\n1,2,3,\"4\"\"\"\n", `{"a":"1","b":""}`, `~{"a":"1","b":"2","extra":["3","4\""]}`)
	check("a,a,,extra\n1,2,3,4,5\n1,2,,4\n", `~{"a":"1","a_2":"2","column_3":"3","extra":"4","extra_2":["5"]}`, `{"a":"1","a_2":"2","extra":"4"}`)
	check("a,a,a_2,a\n1,2,3,4\n", `{"a":"1","a_3":"2","a_2":"3","a_4":"4"}`)
	check(" a ,\"b\nc\",\n 007 ,=1+1,\n", `{"a":" 007 ","b\nc":"=1+1"}`)
	check("a,b\n5\" disk,\"say \"hi\" now\"\n", `{"a":"5\" disk","b":"say \"hi\" now"}`)
	check("a,b\r\r\n\"1\",\"2\"\r\r\n3,4\r", `{"a":"1","b":"2"}`, `{"a":"3","b":"4"}`)
	check("a,b\nC:\\tmp,\t\x01\r.\n", `{"a":"C:\\tmp","b":"\t\u0001\r."}`)
	got := check("a,b\n,\n\"\",\"\"\n  \n\"x\r\ny\",1\r\n2,3\n\x1a", `{"a":"x\r\ny","b":"1"}`, `{"a":"2","b":"3"}`)
	decodetest.Equal(t, got.Lines(), []int64{5, 7})
	check("a,b\nM\xfcller,1\nx,2\n", "!set encoding", `{"a":"x","b":"2"}`)
	check("\xe4,\xf6\n1,2\n", decodetest.Fault("set encoding"))
	check("a,b\n")
	check("a,b\n1,\"{\"\"k\"\": [1, \"\"\"\"]}\"\n\"\",\"\n\"\"x\"\"\n\"\n", `{"a":"1","b":"{\"k\": [1, \"\"]}"}`, `{"a":"","b":"\n\"x\"\n"}`)

	decodetest.Checker(t, "", decode.Options{Mode: "csv", Keys: `{"delimiter":"§","header":true}`})("a§b\n¢§\"§\"\n", `{"a":"¢","b":"§"}`)
	got = decodetest.Checker(t, "", decode.Options{Mode: "csv", PreambleLines: new(2), Keys: `{"header":true}`})("x,\"y\n\na,b\n1,2\n", `{"a":"1","b":"2"}`)
	decodetest.Equal(t, got.Lines(), []int64{4})

	// Keys and values on both sides of the size that is copied as a block.
	for size := 32 - 8; size < 32+2; size++ {
		name := strings.Repeat("n", size)
		want := fmt.Sprintf(`{"%s":"1","b":"%[1]s","c":"3"}`, name)
		check(name+",b,c\n"+strings.Repeat("1,"+name+",3\n", 3), slices.Repeat([]string{want}, 3)...)
	}

	list := decodetest.Checker(t, "", decode.Options{Mode: "csv", Keys: `{"columns":["a","b"]}`})
	list("1,\n3,4,5\n", `{"a":"1","b":""}`, `~{"a":"3","b":"4","extra":["5"]}`)
	list("1\n1,5;2;\n", `{"a":"1","b":""}`, `{"a":"1","b":"5;2;"}`)
	list("1;2\n", `{"a":"1","b":"2"}`)
	decodetest.Checker(t, "", decode.Options{Mode: "csv"})("sep=;\na;\"b\nc\" \"\r\n;\n1;\"2\n3\"\r\n", "!a quoted cell is not closed", `c" "`, "1;\"2\n3\"")
}

func TestCSVOpenQuoteCostsOneLine(t *testing.T) {
	data, want := "a,b\n1,\"x\n", []string{"!a quoted cell is not closed"}
	for i := range 1000 {
		cell := "y"
		if i%100 == 99 {
			cell = `"y"`
		}
		data, want = data+fmt.Sprintf("%d,%s\n", i, cell), append(want, fmt.Sprintf(`{"a":"%d","b":"y"}`, i))
	}
	check := decodetest.Checker(t, "", withHeader)
	got := check(data, want...)
	decodetest.Equal(t, got.Lines()[:2], []int64{2, 3})
	decodetest.Equal(t, string(got.Records[0].Data), `1,"x`)
	check("a,b\n1,\"x\n2,y\n", "!a quoted cell is not closed", `{"a":"2","b":"y"}`)
	check("a,b\n1,\"cut", "!a quoted cell is not closed")
	check("a,b\n\"x\" y,1\n2,\"z\"\n", "!a quoted cell is not closed", `{"a":"2","b":"z"}`)
	check("a,b\n\"x\ny\",\"z\n2,3\n", "!a quoted cell is not closed", `{"a":"2","b":"3"}`)
}

func TestCSVHeads(t *testing.T) {
	check := decodetest.Checker(t, "", withHeader)
	same := func(data string) decodetest.Result {
		t.Helper()
		return check(data, `{"id":"1","name":"a, b"}`, `{"id":"2","name":"c"}`)
	}
	const table = "id,name\n1,\"a, b\"\n2,c\n"
	same(table)
	same("sep=;\r\nid;name\n1;a, b\n2;c\n")
	same("\"SEP=:\"\nid:name\n1:a, b\n2:c\n")
	same("id;name\n1;a, b\n2;c\n")
	same("id\tname\n1\ta, b\n2\tc\n")
	same("\"id\"|\"name\"\n1|a, b\n2|c\n")
	same("id, name\n1, \"a, b\"\n2, c\n")
	same("id,name,\n1,\"a, b\",\n2,c,\n")
	same(",id,name\n,1,\"a, b\"\n,2,c\n")
	same(strings.ReplaceAll(table, "\n", "\r"))
	same(",\n\n" + table)
	for _, title := range []string{
		"Report,\n", "Report\n\n", "Report\nof March\n,\n", "\"Report, March\",\n", "# Report\n", "# by x, at y, for z\n",
		"# a, b\n# c\n", ",Report,\n", "\"two\nlines\",\n",
	} {
		if got := same(title + table); len(got.Notes) != 1 || got.Lines()[0] != int64(strings.Count(title, "\n")+2) {
			t.Errorf("%q: notices %q, lines %v", title, got.Notes, got.Lines())
		}
	}
	same("Report, March;\nid;name\n1;a, b\n2;c\n")

	check("\"a,b\";c\n1;2\n", `{"a,b":"1","c":"2"}`)
	check("name;price, EUR;n\nx;15;3\n", `{"name":"x","price, EUR":"15","n":"3"}`)
	check("id,a|b,c\n1,x|y,3\n", `{"id":"1","a|b":"x|y","c":"3"}`)
	check("a,b\n1, 2\n", `{"a":"1","b":" 2"}`)
	check("\"a\nb\",c\r1,\"2\n3\"\r", `{"a\nb":"1","c":"2\n3"}`)
	check(",value\n0,x\n", `{"column_1":"0","value":"x"}`)
	check("#id,name\n1,x\n", `{"#id":"1","name":"x"}`)
	check("name\n\nx\ny\n", `{"name":"x"}`, `{"name":"y"}`)
	decodetest.Checker(t, "a.tsv", withHeader)("a,b,c\td\n1,2,3\t4\n", `{"a,b,c":"1,2,3","d":"4"}`)

	check("a;b,c\n1;2,3\n", decodetest.Fault("delimiter"))
	check("a;b|c\n1\n", decodetest.Fault("delimiter"))
	check("Report\n"+table, decodetest.Fault("preambleLines"))
	check("Report, March\n\na,b,c\n1,2,3\n", decodetest.Fault("preambleLines"))
	check("Report, March\na;b\n1;2\n", decodetest.Fault("preambleLines"))
	check("Account,1\nFrom,x\n\na,b,c\n1,2,3\n", decodetest.Fault("preambleLines"))
	check("a,\"b\n1,2\n", decodetest.Fault("the header on line 1"))
	decodetest.Checker(t, "", decode.Options{Mode: "csv", PreambleLines: new(0), Keys: `{"header":true}`})("a\n1,2\n", `~{"a":"1","extra":["2"]}`)

	got := decodetest.Checker(t, "", decode.Options{Mode: "csv", Keys: `{"delimiter":";","header":true}`})("a,b\n1,2\n", `{"a,b":"1,2"}`)
	decodetest.Equal(t, got.Notes, []string{`the header has no ";", which is the delimiter, but it has ","`})
}

func TestCSVAsToolsSaveIt(t *testing.T) {
	check := decodetest.Checker(t, "", withHeader)
	same := func(notices int, data string) {
		t.Helper()
		got := check(strings.ReplaceAll(data, "\n", "\r\n"), `{"id":"1","name":"a"}`, `{"id":"2","name":"b"}`)
		if len(got.Notes) != notices {
			t.Errorf("%q: notices %q", data, got.Notes)
		}
		decodetest.Checker(t, "", got.Resolved)(data, got.Summary()...)
	}
	same(0, "#TYPE System.Diagnostics.Process\n\"id\",\"name\"\n\"1\",\"a\"\n\"2\",\"b\"\n")
	same(1, "#TYPE KeyValuePair`2[[System.String, mscorlib],[System.Int32, mscorlib]]\nid;name\n1;a\n2;b\n")
	same(1, "#Version: 15.0\n#Fields: id,name\n1,a\n2,b\n")
	same(2, "id,name\n--,----\n1,a\n2,b\n\n(2 rows affected)\n")
	same(2, "id|name\n1|a\n2|b\n(2 rows)\n")
	same(1, "\n\"id\",\"name\"\n1,\"a\"\n2,\"b\"\n\n2 rows selected.\n\n")
	same(4, "01.03.2026   List   1\n---------\n|id|name|\n|-------|\n|1|a|\n|2|b|\n---------\n")
	same(0, "id, name\n1,\"a\"\n2, b\n")
	check(decodetest.Encoded(t, "UTF-16LE", "\uFEFF#TYPE System.String\r\n\"name\"\r\n\"a\"\r\n"), `{"name":"a"}`)

	// The same marks are data anywhere else.
	check("a,b\n-,-\n--,---\n(2 rows),\n", `{"a":"-","b":"-"}`, `{"a":"--","b":"---"}`, `{"a":"(2 rows)","b":""}`)
	check("a\n(2 rows)\n----\n", `{"a":"(2 rows)"}`, `{"a":"----"}`)
	check("a,,c\nx,y,z\nx,y,z\n", `{"a":"x","column_2":"y","c":"z"}`, `{"a":"x","column_2":"y","c":"z"}`)

	check("Details,,Values\nid,name,amount\n\"1\",a,b\n", decodetest.Fault("preambleLines"))
	check("01.03.2026\t\t\tList\t\t1\n\n\tMANDT\tBNAME\n\n\t100\tALICE\n", decodetest.Fault("preambleLines"))
	check("Table:\t\tUSR02\nFields: 2 of 2\tFixed:\t2\n\n\tMANDT\tBNAME\n\n\t100\tALICE\n", decodetest.Fault("preambleLines"))
	check("# exported today\nname\na\n", decodetest.Fault("preambleLines"))
}

func TestCSVLimits(t *testing.T) {
	check := decodetest.Checker(t, "", withHeader)
	check("a,b\n"+strings.Repeat("x,", cells.Max)+"\n1,2\n", "!more cells than", `{"a":"1","b":"2"}`)
	check(strings.Repeat("x,", cells.Max)+"\n1,2\n", decodetest.Fault("16384"))
	check(strings.Repeat("<", format.MaxHeader/5)+",b\n1,2\n", decodetest.Fault("header is longer"))
	check(strings.Repeat("x", 3*format.MaxHeader)+",b\n1,2\n", decodetest.Fault("header is longer"))
	got := decodetest.Read(t, decodetest.Input("", []byte(strings.Repeat("name,", cells.Max-1)+"\n1\n")), withHeader, event.Position{})
	if got.Err != nil || len(got.End.Head) > format.MaxHeader || !strings.HasSuffix(string(got.Records[0].Data), `"name_16383":""}`) {
		t.Errorf("the widest header gave %v and a head of %d bytes", got.Err, len(got.End.Head))
	}
}

// The differences from encoding/csv: line ends within quotes stay as written, rows with
// nothing in them are skipped, and a lazy quote never crosses a line.
func TestCSVAgreesWithEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 4180))
	soup := func(parts ...string) (text string) {
		for range random.IntN(5) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 300 {
		delimiter := []string{",", ";", "\t", "§"}[random.IntN(4)]
		// Rows that are past the head, which is read in one piece.
		data := "x" + delimiter + strings.Repeat("x", 16<<10) + "\n"
		for range 20 {
			var cells []string
			for range 1 + random.IntN(5) {
				cells = append(cells, []string{
					soup("a", " ", "é", `\`, "some longer words", `b"`, "¢"),
					`"` + soup("a", delimiter, `""`, "\n", "\r\n", "some longer words", "\t") + `"`,
					`"` + soup("a", delimiter, `""`, `"x`, `" x`) + `"`,
				}[random.IntN(3)])
			}
			data += strings.Join(cells, delimiter) + []string{"\n", "\r\n", "\n\n"}[random.IntN(3)]
		}
		data = data[:len(data)-random.IntN(2)]
		other := reference.NewReader(strings.NewReader(data))
		other.Comma, other.LazyQuotes, other.FieldsPerRecord = []rune(delimiter)[0], true, -1
		want, err := other.ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		want = slices.DeleteFunc(want, func(row []string) bool { return strings.Trim(strings.Join(row, ""), " \t") == "" })

		in := decodetest.Through(decodetest.Input("", []byte(data)), func(r io.Reader) io.Reader {
			return io.MultiReader(io.LimitReader(r, 16<<10), iotest.OneByteReader(r))
		})
		var got [][]string
		for _, rec := range decodetest.Read(t, in, decode.Options{Mode: "csv", Keys: fmt.Sprintf(`{"columns":["first"],"delimiter":%q,"escape":"none","quote":"\""}`, delimiter)}, event.Position{}).Records {
			var row struct {
				First string
				Extra []string
			}
			if err := json.Unmarshal([]byte(strings.ReplaceAll(string(rec.Data), `\r\n`, `\n`)), &row); err != nil {
				t.Fatalf("%q: %v", rec.Data, err)
			}
			got = append(got, append([]string{row.First}, row.Extra...))
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q:\n got %q\nwant %q", data[16<<10:], got[1:], want[1:])
		}
	}
}

func FuzzCSV(f *testing.F) {
	decodetest.Fuzz(f, []decode.Options{withHeader, with(`"escape":"\\","quote":"'"`), with(`"quote":"none"`), {Mode: "csv"}, {Mode: "csv", Keys: `{"columns":["a","","a"],"delimiter":"§"}`}},
		"a,a,,extra\n1,\"2\n\"\"\",3,4,5\n\"x\n\"y\"z\",\xff", "sep=;\rTitle;\r\ra; b\r1; \"2\"\r", "a,b\n'x, y', \"z\" \na,b\n\"\\\"\",1\\,\n", "# c\n#a|b\r\r\n1§\"2\"§3\n")
}

func TestContract(t *testing.T) {
	decodetest.Contract(t, withHeader, "Title;\na;b\r\n1;\"x\ny\"\"\"\r\n2;é;3\n\"open;4\n5;6")
}
