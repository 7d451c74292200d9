package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/snapship/snapship/internal/event"
)

// specimen is a made-up file, with what can be expected of reading it.
type specimen struct {
	opts Options
	data []byte
	// byOffset says that it resumes without rereading, and can be followed unless it has records.
	byOffset bool
}

func (s specimen) String() string {
	opts, _ := json.Marshal(s.opts)
	return fmt.Sprintf("%s %.1500q", opts, s.data)
}

type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) repeat(n int, part func() string) string {
	var text strings.Builder
	for range n {
		text.WriteString(part())
	}
	return text.String()
}

func (g generator) words() string {
	return g.repeat(1+g.IntN(4), func() string { return g.pick("a", "Müller", "表\u010A", "😀", "some words ", "42") })
}

// text makes about n records of a random mode.
func (g generator) text(n int) (Options, string) {
	w := g.words
	switch g.IntN(9) {
	case 0:
		opts := Options{Delimiter: g.pick("", "", "<>"), PreambleLines: new(g.IntN(3))}
		end := g.pick("\n", "\r\n") + opts.Delimiter
		return opts, g.repeat(n, func() string { return g.pick(w(), w(), "", " ") + end }) + g.pick("", w())
	case 1:
		return Options{Mode: Block, BeginsWith: "^>"}, g.repeat(n, func() string { return g.pick(">"+w(), " "+w(), "") + g.pick("\n", "\r\n") })
	case 2, 3:
		d, end := g.pick(",", ";", ", "), g.pick("\n", "\r\n", "\r")
		head := g.pick("", "", "sep="+d[:1]+end, "#TYPE a"+end, "Title"+d+end, "Title"+end+end, "# note"+end) + "a" + d + g.pick("b", "\"b\nc\"") + end + g.pick("", "", "--"+d+"--"+end)
		cell := func() string {
			return g.pick(w(), w(), w(), w(), "", `"`+w()+`"`, `"`+w()+end+d+`""`+w()+`"`, g.pick(w(), w(), `"`+w(), `"a"b`))
		}
		return Options{Mode: CSV, Header: g.IntN(4) > 0}, head + "1" + d + "2" + end + g.repeat(n, func() string { return cell() + d + cell() + end }) + cell()
	case 4:
		return Options{Mode: JSON}, "{}\n" + g.repeat(n, func() string {
			object := `{"a":"` + w() + `"}`
			return g.pick(object, object, object+object, "{\n  \"a\": [\n  1\n]\n}", "12", "[1,"+object+"]", `{"a":`, "[1,", "{\n  oops\n}", "[x] y", "") + g.pick("\n", " \r\n")
		})
	case 5:
		items := "[" + g.repeat(n, func() string {
			return g.pick(`{"a":"`+w()+`"}`, "{\n}", "1234", "[[]]", "{oops}") + g.pick(",", " ,\n")
		}) + "{}]"
		return Options{Mode: JSON, Records: "a.b"}, strings.Repeat(`{"x":[1],"a":{"b":`+items+`,"y":2}}`, 2)
	case 6:
		return Options{Mode: JSON}, "[" + g.repeat(n, func() string { return `{"a":"` + w() + `"}` + g.pick(",", ",\n") }) + "1\n]\n"
	case 7:
		return Options{Mode: XML, Record: "r"}, "<t>" + g.repeat(n, func() string { return "<r a='" + w() + "'/>" }) + "</t>"
	}
	return Options{Mode: Text}, g.repeat(n, w)
}

func (g generator) specimen(t failer, n int) specimen {
	var s specimen
	if g.IntN(8) == 0 {
		length := []int{sapLong, sapShort}[g.IntN(2)]
		records := g.repeat(1+n/4, func() string { return sapRecord(g.pick("A", "BOB"))[:length] })
		s = specimen{Options{Mode: SAP}, []byte(encoded(t, g.pick("UTF-8", "UTF-16LE", "UTF-16BE"), records)), true}
	} else {
		opts, text := g.text(n)
		name := g.pick("UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE", "Windows-1252", "Shift_JIS", "GB18030", "ISO-2022-JP")
		if strings.HasPrefix(name, "UTF") && g.IntN(2) == 0 {
			text = utf8BOM + text
		} else {
			opts.Encoding = name
		}
		// Invalid text, which must not shift any offset: a stray byte, or two lone surrogates.
		bad := map[string]string{"UTF-16LE": "\x00\xdc\x00\xdc", "UTF-16BE": "\xd8\x00", "Shift_JIS": "\xa0", "UTF-8": "\xe6"}[name]
		data := strings.ReplaceAll(encoded(t, name, strings.ReplaceAll(text, "\x1a", "?")), encoded(t, name, "42"), bad+encoded(t, name, "2"))
		s = specimen{opts, []byte(strings.ReplaceAll(data, "\x1a", "?")), opts.Mode != XML && opts.Mode != Text && name != "ISO-2022-JP"}
	}
	if data := string(s.data); g.IntN(4) == 0 {
		s.byOffset = false
		s.data = []byte(g.pick(gzipped(data), zstded(data), zipped(t, "a", data, "b", data), zstded(tarred(t, "a", data, "b", "", "c", data))))
	}
	return s
}

// specimens calls check with many small files and a few that fill several buffers.
func specimens(t *testing.T, seed uint64, check func(g generator, s specimen, whole result)) {
	t.Parallel()
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	for i := range 120 {
		n := g.IntN(12)
		if i%30 == 0 {
			n = 4000
		}
		s := g.specimen(t, n)
		whole := read(t, input("", s.data), s.opts, event.Position{})
		if whole.err != nil {
			t.Fatalf("%v: %v", s, whole.err)
		}
		check(g, s, whole)
	}
}

// stored passes a position through JSON, as the ledger does.
func stored(t failer, at event.Position) (loaded event.Position) {
	text, err := json.Marshal(at)
	if err = errors.Join(err, json.Unmarshal(text, &loaded)); err != nil {
		t.Fatalf("%+v: %v", at, err)
	}
	return loaded
}

func TestEveryPositionGivesTheRest(t *testing.T) {
	specimens(t, 1, func(g generator, s specimen, whole result) {
		for i, at := range append(whole.after, whole.end) {
			if len(whole.after) > 50 && g.IntN(len(whole.after)) > 1 {
				continue
			}
			if s.byOffset && at.Records > 0 && at.Offset == 0 {
				t.Fatalf("%v: no offset after record %d", s, i+1)
			}
			in := input("", s.data)
			open := in.Open
			in.Open = func(offset int64) (io.ReadCloser, error) {
				if offset < at.Offset {
					t.Fatalf("%v: opened at %d, before %d", s, offset, at.Offset)
				}
				return open(offset)
			}
			rest := read(t, through(in, func(r io.Reader) io.Reader { return chopped{r, g.Rand, 3 + len(s.data)/4} }), s.opts, stored(t, at))
			sameRecords(t, fmt.Sprintf("%v from %s", s, at.Head), whole.records[at.Records:], rest.records)
			equal(t, rest.err, nil)
			for k, again := range rest.after {
				if want := whole.after[int(at.Records)+k]; again.Offset != want.Offset || again.Lines != want.Lines {
					t.Fatalf("%v: position %+v after resuming, %+v without", s, again, want)
				}
			}
		}
		if s.byOffset && len(whole.records) > 0 && whole.end.Offset != int64(len(s.data)) {
			t.Fatalf("%v: ended at %d of %d", s, whole.end.Offset, len(s.data))
		}
	})
}

func TestFailingInputIsNeverAnEnd(t *testing.T) {
	specimens(t, 2, func(g generator, s specimen, whole result) {
		for range min(4, len(s.data)) {
			// A stream that breaks, and one that only seems to end.
			cut, failure := g.Int64N(int64(len(s.data))), []error{io.ErrClosedPipe, io.ErrUnexpectedEOF, io.EOF}[g.IntN(3)]
			got := read(t, through(input("", s.data), func(r io.Reader) io.Reader {
				return io.MultiReader(io.LimitReader(r, cut), iotest.ErrReader(failure))
			}), s.opts, event.Position{})
			if isFault(got.err) || !errors.Is(got.err, noEOF(failure)) {
				t.Fatalf("%v: %v at byte %d became %v", s, failure, cut, got.err)
			}
			rest := read(t, input("", s.data), s.opts, got.end)
			sameRecords(t, fmt.Sprintf("%v cut at %d", s, cut), whole.records, slices.Concat(got.records, rest.records))
		}
	})
}

func TestSegmentsOfAGrowingFileGiveItsRecords(t *testing.T) {
	specimens(t, 3, func(g generator, s specimen, whole result) {
		if !s.byOffset || s.opts.Records != "" {
			in := input("", s.data)
			in.Growing = true
			if got := read(t, in, s.opts, event.Position{}); !isFault(got.err) || len(got.records) > 0 {
				t.Fatalf("%v was followed: %v", s, got.err)
			}
			return
		}
		var (
			at  event.Position
			all []event.Record
		)
		step := 1 + g.IntN(2)*g.IntN(40) + len(s.data)/400 + len(s.data)/20_000*10_000
		for size := 0; size < len(s.data); {
			size = min(size+1+g.IntN(step), len(s.data))
			// The file may have grown past the size that was seen.
			in := input("", s.data)
			in.Size, in.Growing = int64(size), true
			pass := read(t, in, s.opts, at)
			if pass.err != nil || (len(pass.records) > 0) != (pass.end.Offset > at.Offset) {
				t.Fatalf("%v at size %d: %d records, from %d to %d, %v", s, size, len(pass.records), at.Offset, pass.end.Offset, pass.err)
			}
			segment := read(t, input("", s.data[:pass.end.Offset]), s.opts, at)
			sameRecords(t, fmt.Sprintf("%v at size %d: %v", s, size, segment.err), pass.records, segment.records)
			equal(t, segment.err, nil)
			at, all = stored(t, pass.end), append(all, segment.records...)
		}
		tail := read(t, input("", s.data), s.opts, at)
		sameRecords(t, s.String(), whole.records, append(all, tail.records...))
	})
}

func TestGrowingHoldsBackOnlyWhatIsUnfinished(t *testing.T) {
	check := func(opts Options, whole, unfinished string, records int) {
		t.Helper()
		in := input("", []byte(whole+unfinished))
		in.Growing = true
		if got := read(t, in, opts, event.Position{}); got.err != nil || len(got.records) != records || got.end.Offset != int64(len(whole)) {
			t.Errorf("%q: got %q, up to byte %d", whole+unfinished, got.summary(), got.end.Offset)
		}
	}
	check(Options{}, "a\r\n", "b\r", 1)
	check(Options{}, "\xff\xfea\x00\n\x00", "b\x00\n", 1)
	check(Options{Mode: Block, BeginsWith: "^>"}, ">a\n b\n", ">c\n", 1)
	check(withHeader, "", "a,b\n", 0)
	check(withHeader, "a,b\n1,2\n", "3,\"4\n", 1)
	check(Options{Mode: CSV}, "a\n", "", 1)
	check(Options{Mode: JSON}, "{}\n", "{\n", 1)
	check(Options{Mode: SAP}, sapRecord("A"), "2A", 1)
}
