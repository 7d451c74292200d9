package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/snapship/snapship/internal/event"
)

// result is all that one pass over an input gave.
type result struct {
	records []event.Record
	// after holds the position after each record, and end that after the pass.
	after    []event.Position
	end      event.Position
	err      error
	notices  []string
	resolved Options
}

func input(name string, data []byte) Input {
	return Input{Name: name, Size: int64(len(data)), Open: func(offset int64) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data[offset:])), nil
	}}
}

// through passes what in reads through wrap.
func through(in Input, wrap func(io.Reader) io.Reader) Input {
	open := in.Open
	in.Open = func(offset int64) (io.ReadCloser, error) {
		r, err := open(offset)
		return io.NopCloser(wrap(r)), err
	}
	return in
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// read makes one pass, and checks what must hold for every record.
func read(t failer, in Input, opts Options, from event.Position) (got result) {
	t.Helper()
	in.Note = func(message string) { got.notices = append(got.notices, message) }
	r, err := Open(in, opts, from)
	if err != nil {
		t.Fatalf("Open: %v", err)
	}
	defer r.Close()
	for {
		rec, err := r.Next()
		if err != nil {
			got.err, got.end, got.resolved = ignoreEOF(err), r.Position(), r.Resolved()
			return got
		}
		if want := from.Records + int64(len(got.records)) + 1; rec.Number != want {
			t.Fatalf("record %d has number %d", want, rec.Number)
		}
		if rec.Object && (!json.Valid(rec.Data) || rec.Data[0] != '{' || !utf8.Valid(rec.Data) || bytes.ContainsAny(rec.Data, "\r\n")) {
			t.Fatalf("record %d is not one JSON object on one line: %q", rec.Number, rec.Data)
		}
		kept := *rec
		kept.Data = append([]byte{}, rec.Data...)
		got.records, got.after = append(got.records, kept), append(got.after, r.Position())
	}
}

// summary shows each record as its data, led by "MEMBER: " and by "~" for a flaw; a reject as
// "!" and its reason; and an error last.
func (r result) summary() []string {
	var lines []string
	for _, rec := range r.records {
		line := string(rec.Data)
		if rec.Reject != "" {
			line = "!" + rec.Reject
		} else if rec.Mark != "" {
			line = "~" + line
		}
		if rec.Member != "" {
			line = rec.Member + ": " + line
		}
		lines = append(lines, line)
	}
	if r.err != nil {
		lines = append(lines, "error: "+r.err.Error())
	}
	return lines
}

// fault stands last in a list of expected records, for a Fault that mentions text.
func fault(text string) string { return "error: " + text }

// checker returns a function that reads data, whole and byte by byte, and compares the summary.
func checker(t *testing.T, name string, opts Options) func(data string, want ...string) result {
	return func(data string, want ...string) result {
		t.Helper()
		in := input(name, []byte(data))
		got := read(t, in, opts, event.Position{})
		summary := got.summary()
		if n := len(want) - 1; n >= 0 && isFault(got.err) {
			if text, ok := strings.CutPrefix(want[n], "error: "); ok && strings.Contains(got.err.Error(), text) {
				summary[len(summary)-1] = want[n]
			}
		}
		if !slices.Equal(summary, want) {
			t.Errorf("%.200q:\n got %.300q\nwant %.300q", data, summary[:min(len(summary), 20)], want[:min(len(want), 20)])
		}
		if len(data) < 1<<12 {
			slow := read(t, through(in, iotest.OneByteReader), opts, event.Position{})
			sameRecords(t, fmt.Sprintf("%q byte by byte", data), got.records, slow.records)
		}
		return got
	}
}

func sameRecords(t failer, what string, want, got []event.Record) {
	t.Helper()
	same := slices.EqualFunc(want, got, func(a, b event.Record) bool {
		// How much of a reject's sample is at hand depends on where the input ends.
		return a.Number == b.Number && a.Line == b.Line && a.Member == b.Member && a.Object == b.Object && a.Clock.Equal(b.Clock) &&
			a.Reject == b.Reject && (a.Reject != "" || a.Mark == b.Mark && bytes.Equal(a.Data, b.Data))
	})
	if !same {
		t.Fatalf("%s: records differ (-want +got):\n%.3000s", what, cmp.Diff(want, got))
	}
}

func (r result) lines() (numbers []int64) {
	for _, rec := range r.records {
		numbers = append(numbers, rec.Line)
	}
	return numbers
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestValidate(t *testing.T) {
	check := func(opts Options, want string) {
		t.Helper()
		if err := opts.Validate(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", opts, err, want)
		}
	}
	check(Options{}, "")
	check(Options{Mode: CSV, Delimiter: "§", Header: true, Encoding: "utf-16le"}, "")
	check(Options{Mode: Auto, Delimiter: ";", Records: "a", Record: "b", RecordBytes: 200}, "")
	check(Options{Mode: "yaml"}, "mode")
	check(Options{Encoding: "klingon"}, "encoding")
	check(Options{Encoding: "ISO-2022-KR"}, "encoding")
	check(Options{Mode: CSV, Delimiter: `\t`}, "one character")
	check(Options{Mode: CSV, Delimiter: `"`}, "one character")
	check(Options{Mode: CSV, Header: true, Columns: []string{"a"}}, "columns")
	check(Options{Header: true}, "columns has no meaning in mode line")
	check(Options{Mode: SAP, RecordBytes: 100}, "recordBytes")
	check(Options{PreambleLines: new(-1)}, "preambleLines")
	check(Options{Mode: Block}, "beginsWith or continuesWith")
	check(Options{Mode: Block, ContinuesWith: "("}, "continuesWith: ")
}

func TestAutoGoesByExtension(t *testing.T) {
	for name, want := range map[string]Mode{
		"a.CSV": CSV, "a.tsv.GZ": CSV, "a.json.zst": JSON, "a.jsonl": JSON, "a.NDJSON.xz": JSON, "a.xml.bz2": XML,
		"20260301.AUD": SAP, "a.log": Line, "csv": Line, "a.csv/b": Line, "a.gz": Line, "-": Line,
	} {
		equal(t, read(t, input(name, nil), Options{Mode: Auto}, event.Position{}).resolved.Mode, want)
	}
	got := checker(t, "a.csv", Options{Mode: Auto, Record: "row"})("Title;\na;b\n1;2\n", `{"a":"1","b":"2"}`)
	equal(t, got.resolved, Options{Mode: CSV, Header: true, Delimiter: ";", PreambleLines: new(1)})
	checker(t, "a.csv", got.resolved)("Title;\na;b\n1;2\n", `{"a":"1","b":"2"}`)
	equal(t, Options{Mode: Auto}.RecordSize("a.aud"), 400)
	equal(t, Options{Mode: Auto}.RecordSize("a.log"), 1)
}

func TestEmptyFilesHaveNoRecords(t *testing.T) {
	for _, opts := range []Options{
		{}, {Mode: Block, BeginsWith: "a"}, {Mode: CSV}, {Mode: CSV, Header: true}, {Mode: SAP},
		{Mode: JSON}, {Mode: JSON, Records: "a"}, {Mode: XML}, {Mode: Text}, {PreambleLines: new(2)},
	} {
		check := checker(t, "x.gz", opts)
		check("")
		check("\xff\xfe")
		check(gzipped(""))
	}
}

// Positions are stored, so these must be read by every later release.
func TestStoredPositions(t *testing.T) {
	resume := func(data string, opts Options, stored string) result {
		var from event.Position
		if err := json.Unmarshal([]byte(stored), &from); err != nil {
			t.Fatal(err)
		}
		return read(t, input("", []byte(data)), opts, from)
	}
	got := resume(encoded(t, "UTF-16LE", "\uFEFFa; b\r1; 2\r3; 4\r"), Options{Mode: CSV, Header: true},
		`{"offset":22,"records":1,"lines":2,"head":{"v":1,"bom":"//4=","cr":true,"delimiter":";","spaced":true,"columns":["a","b"]}}`)
	equal(t, got.summary(), []string{`{"a":"3","b":"4"}`})
	equal(t, got.lines(), []int64{3})
	got = resume(`[{},{"a":1}]`, Options{Mode: JSON}, `{"offset":3,"records":1,"head":{"v":1,"json":{"inArray":true}}}`)
	equal(t, got.summary(), []string{`{"a":1}`})
	got = resume(encoded(t, "UTF-16BE", sapRecord("X")+sapRecord("ALICE")), Options{Mode: SAP},
		`{"offset":400,"records":1,"head":{"v":1,"sap":{"bytes":400,"bigEndian":true}}}`)
	equal(t, got.summary(), []string{sapJSON("ALICE")})

	got = resume("a\nb\n", Options{}, `{"offset":2,"records":1,"head":{"v":2}}`)
	if len(got.records) > 0 || got.err == nil || !strings.Contains(got.err.Error(), "format 2") {
		t.Errorf("a later format gave %q", got.summary())
	}
}

func TestInputErrorsAreNoFaults(t *testing.T) {
	gone := errors.New("gone")
	in := Input{Size: 9, Open: func(int64) (io.ReadCloser, error) { return nil, gone }}
	if got := read(t, in, Options{}, event.Position{}); !errors.Is(got.err, gone) {
		t.Errorf("a failed Open gave %v", got.err)
	}
	// net/http reports a closed connection as an error that wraps io.EOF.
	closed := fmt.Errorf("GET: %w", io.EOF)
	in.Open = func(int64) (io.ReadCloser, error) { return nil, closed }
	broken := through(input("", []byte("a\nb")), func(r io.Reader) io.Reader { return io.MultiReader(r, iotest.ErrReader(closed)) })
	for _, in := range []Input{in, broken} {
		if got := read(t, in, Options{}, event.Position{}); got.err == nil || isFault(got.err) || len(got.records) > 1 {
			t.Errorf("a closed connection gave %q", got.summary())
		}
	}
	// The verdict that a file has changed comes after its last byte.
	for _, data := range []string{"a\nb", gzipped("a\nb"), tarred(t, "a", "b"), zipped(t, "a", noise(400<<10))} {
		late := through(input("", []byte(data)), func(r io.Reader) io.Reader { return io.MultiReader(r, iotest.ErrReader(gone)) })
		if got := read(t, late, Options{}, event.Position{}); !errors.Is(got.err, gone) {
			t.Errorf("%.9q: an error after the last byte gave %v", data, got.err)
		}
	}
}

func TestNoAllocationPerRecord(t *testing.T) {
	check := func(most float64, opts Options, record string) {
		t.Helper()
		r, err := Open(input("", []byte(strings.Repeat(record, 6000))), opts, event.Position{})
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		allocations := testing.AllocsPerRun(1, func() {
			for range 2500 {
				if _, err := r.Next(); err != nil {
					t.Fatal(err)
				}
			}
		})
		if allocations > most {
			t.Errorf("%+v: %v allocations for 2500 records", opts, allocations)
		}
	}
	check(0, Options{}, "a line of a log\n")
	check(2, Options{Encoding: "UTF-16LE"}, encoded(t, "UTF-16LE", "a line of a log\n")) // its buffers are still growing
	check(0, Options{Mode: CSV, Header: true}, "a,\"b \"\"c\"\"\",é\n")
	check(10, Options{Mode: JSON}, `{"a":[1,{"b":"c"}]}`+"\n") // an error for the value that each read cuts
	check(0, Options{Mode: SAP}, encoded(t, "UTF-16LE", sapRecord("A")))
}

func TestColumnsAreToldBeforeTheirRecords(t *testing.T) {
	check := func(data string, opts Options, from event.Position, want ...string) result {
		t.Helper()
		var told []string
		in := input("a.csv", []byte(data))
		in.Columns = func(member string, names []string) error {
			told = append(told, fmt.Sprint(member, names))
			if names[0] == "wrong" {
				return errors.New("no such column")
			}
			return nil
		}
		got := read(t, in, opts, from)
		equal(t, told, want)
		return got
	}
	const table = "a,a,\n1,2\n3,4\n"
	got := check(table, withHeader, event.Position{}, "[a a_2 column_3 extra]")
	check(table, withHeader, got.after[0], "[a a_2 column_3 extra]")
	check(table, Options{}, event.Position{})
	archive := zipped(t, "x", table, "y", "wrong\n1\n")
	got = check(archive, withHeader, event.Position{}, "x[a a_2 column_3 extra]", "y[wrong extra]")
	wantFault(t, got, "no such column")
	equal(t, got.end.Records, 2)
	check(archive, withHeader, got.end, "y[wrong extra]")
}

func TestNotesAreBounded(t *testing.T) {
	var members []string
	for i := range 2 * maxNotes {
		members = append(members, fmt.Sprint(i), "a;b\n1;2\n")
	}
	got := read(t, input("", []byte(zipped(t, members...))), withHeader, event.Position{})
	equal(t, len(got.notices), maxNotes)
	equal(t, got.notices[0], `member "0": the delimiter is ";"; set delimiter to choose otherwise`)
}
