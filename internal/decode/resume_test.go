package decode_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/event"
)

// specimen is a made-up file, with what can be expected of reading it.
type specimen struct {
	opts decode.Options
	data []byte
	// byOffset says that it resumes without rereading, and can be followed unless it has records.
	byOffset bool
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
func (g generator) text(n int) (decode.Options, string) {
	w := g.words
	switch g.IntN(9) {
	case 0:
		delimiter := g.pick("", "", "~~")
		opts := decode.Options{PreambleLines: new(g.IntN(3))}
		_ = opts.Set("delimiter", delimiter)
		end := g.pick("\n", "\r\n") + delimiter
		return opts, g.repeat(n, func() string { return g.pick(w(), w(), "", " ") + end }) + g.pick("", w())
	case 1:
		return decode.Options{Mode: "block", Keys: `{"beginsWith":"^\u003e"}`}, g.repeat(n, func() string { return g.pick(">"+w(), " "+w(), "") + g.pick("\n", "\r\n") })
	case 2, 3:
		d, end := g.pick(",", ";", ", "), g.pick("\n", "\r\n", "\r")
		head := g.pick("", "", "sep="+d[:1]+end, "#TYPE a"+end, "Title"+d+end, "Title"+end+end, "# note"+end) + "a" + d + g.pick("b", "\"b\nc\"") + end + g.pick("", "", "--"+d+"--"+end)
		cell := func() string {
			return g.pick(w(), w(), w(), w(), "", `"`+w()+`"`, `"`+w()+end+d+`""`+w()+`"`, g.pick(w(), w(), `"`+w(), `"a"b`))
		}
		return decode.Options{Mode: "csv", Keys: g.pick(withHeader.Keys, withHeader.Keys, "")}, head + "1" + d + "2" + end + g.repeat(n, func() string { return cell() + d + cell() + end }) + cell()
	case 4:
		return decode.Options{Mode: "json"}, "{}\n" + g.repeat(n, func() string {
			object := `{"a":"` + w() + `"}`
			return g.pick(object, object, object+object, "{\n  \"a\": [\n  1\n]\n}", "12", "[1,"+object+"]", `{"a":`, "[1,", "{\n  oops\n}", "[x] y", "") + g.pick("\n", " \r\n")
		})
	case 5:
		items := "[" + g.repeat(n, func() string {
			return g.pick(`{"a":"`+w()+`"}`, "{\n}", "1234", "[[]]", "{oops}") + g.pick(",", " ,\n")
		}) + "{}]"
		return decode.Options{Mode: "json", Keys: `{"records":"a.b"}`}, strings.Repeat(`{"x":[1],"a":{"b":`+items+`,"y":2}}`, 2)
	case 6:
		return decode.Options{Mode: "json"}, "[" + g.repeat(n, func() string { return `{"a":"` + w() + `"}` + g.pick(",", ",\n") }) + "1\n]\n"
	case 7:
		return decode.Options{Mode: "xml", Keys: `{"record":"r"}`}, "<t>" + g.repeat(n, func() string { return "<r a='" + w() + "'/>" }) + "</t>"
	}
	return decode.Options{Mode: "text"}, g.repeat(n, w)
}

func (g generator) specimen(t testing.TB, n int) specimen {
	var s specimen
	if g.IntN(8) == 0 {
		length := []int{200, 180}[g.IntN(2)]
		records := g.repeat(1+n/4, func() string { return decodetest.SAPRecord(g.pick("A", "BOB"))[:length] })
		s = specimen{decode.Options{Mode: "sap"}, []byte(decodetest.Encoded(t, g.pick("UTF-8", "UTF-16LE", "UTF-16BE"), records)), true}
	} else {
		opts, text := g.text(n)
		name := g.pick("UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE", "Windows-1252", "Shift_JIS", "GB18030", "ISO-2022-JP")
		if strings.HasPrefix(name, "UTF") && g.IntN(2) == 0 {
			text = "\uFEFF" + text
		} else {
			opts.Encoding = name
		}
		// Invalid text, which must not shift any offset: a stray byte, or two lone surrogates.
		bad := map[string]string{"UTF-16LE": "\x00\xdc\x00\xdc", "UTF-16BE": "\xd8\x00", "Shift_JIS": "\xa0", "UTF-8": "\xe6"}[name]
		data := strings.ReplaceAll(decodetest.Encoded(t, name, strings.ReplaceAll(text, "\x1a", "?")), decodetest.Encoded(t, name, "42"), bad+decodetest.Encoded(t, name, "2"))
		s = specimen{opts, []byte(strings.ReplaceAll(data, "\x1a", "?")), opts.CanFollow() == nil && name != "ISO-2022-JP"}
	}
	if data := string(s.data); g.IntN(4) == 0 {
		s.byOffset = false
		s.data = []byte(g.pick(decodetest.Gzipped(data), decodetest.Zstded(data), decodetest.Zipped(t, "a", data, "b", data), decodetest.Zstded(decodetest.Tarred(t, "a", data, "b", "", "c", data))))
	}
	return s
}

// Many small files, and a few that fill several buffers.
func TestMadeUpFilesKeepTheContract(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 0))}
	for i := range 240 {
		n, tries := g.IntN(12), 30
		if i%30 == 0 {
			n, tries = 4000, 3
		}
		s := g.specimen(t, n)
		sample := decodetest.NewSample(t, s.opts, string(s.data), tries)
		sample.CheckResume()
		sample.CheckFailingInput()
		sample.CheckGrowing(s.byOffset && !strings.Contains(s.opts.Keys, "records"))
	}
}

func TestGrowingHoldsBackOnlyWhatIsUnfinished(t *testing.T) {
	check := func(opts decode.Options, whole, unfinished string, records int) {
		t.Helper()
		in := decodetest.Input("", []byte(whole+unfinished))
		in.Growing = true
		if got := decodetest.Read(t, in, opts, event.Position{}); got.Err != nil || len(got.Records) != records || got.End.Offset != int64(len(whole)) {
			t.Errorf("%q: got %q, up to byte %d", whole+unfinished, got.Summary(), got.End.Offset)
		}
	}
	check(decode.Options{}, "a\r\n", "b\r", 1)
	check(decode.Options{}, "\xff\xfea\x00\n\x00", "b\x00\n", 1)
	check(decode.Options{Mode: "block", Keys: `{"beginsWith":"^\u003e"}`}, ">a\n b\n", ">c\n", 1)
	check(withHeader, "", "a,b\n", 0)
	check(withHeader, "a,b\n1,2\n", "3,\"4\n", 1)
	check(decode.Options{Mode: "csv"}, "a\n", "", 1)
	check(decode.Options{Mode: "json"}, "{}\n", "{\n", 1)
	check(decode.Options{Mode: "sap"}, decodetest.SAPRecord("A"), "2A", 1)
}
