package decode_test

import (
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
)

func TestEndsRecord(t *testing.T) {
	check := func(opts decode.Options, want bool, files ...string) {
		t.Helper()
		for _, data := range files {
			if got, err := decode.EndsRecord(strings.NewReader(data), int64(len(data)), "a.csv", opts); got != want || err != nil {
				t.Errorf("%.60q: got %v, %v", data, got, err)
			}
		}
	}
	long := strings.Repeat("a line\n", 1000)
	wide := decodetest.Encoded(t, "UTF-16LE", "\uFEFF"+long)
	check(decode.Options{}, true, "a\n", "a\r\n\x1a", "a\rb\r", long, wide, "%PDF-1.7", decodetest.Gzipped("a"), decodetest.Zipped(t, "a", "a"), decodetest.Tarred(t, "a", "a"))
	check(decode.Options{}, false, "", "25", "a\r\nb\r", long+"a", wide[:len(wide)-1], wide+"\x01\x0a", decodetest.Gzipped(long)[:99], decodetest.Zipped(t, "a", "a")[:50], decodetest.Tarred(t, "a", "a")[:1536])
	check(decode.Options{Encoding: "IBM037"}, true, "\xc1\x25")
	check(decode.Options{Encoding: "UTF-16BE"}, true, decodetest.Encoded(t, "UTF-16BE", long))
	check(decode.Options{Keys: `{"delimiter":"\u003cEOR\u003e"}`}, true, "a<EOR>", "a<EOR>\n")
	check(decode.Options{Keys: `{"delimiter":"\u003cEOR\u003e"}`}, false, "a<EOR>b\n")
	check(decode.Options{Mode: decode.Auto, Keys: `{"delimiter":";"}`}, false, "a;b\n1;")
	check(decode.Options{Mode: "json"}, true, "{}", "{}\n12\n", "[\n {}\n]", "{\n \"a\": 1\n}", `{"a":"`+strings.Repeat("a ", 9999)+`"}`)
	check(decode.Options{Mode: "json"}, false, "{}\n12", `{"a":{}`, "[{},\n{}\n", "{\n \"a\": {\n }\n", "{\n", "\n")
	check(decode.Options{Mode: "xml"}, true, "<?xml version='1.0'?><a><b/></a>\n", "<a b='1'/>", "<a></a><!-- end -->")
	check(decode.Options{Mode: "xml"}, false, "<a><b/>\n", "<a><b></b>", "<a></a")
	check(decode.Options{Mode: "sap"}, true, decodetest.SAPRecord("A"), decodetest.SAPRecord("A")[:180], strings.Repeat("no SAP\n", 99))
	for _, cut := range []string{decodetest.SAPRecord("A") + "2A", "2A"} {
		if _, err := decode.EndsRecord(strings.NewReader(cut), int64(len(cut)), "", decode.Options{Mode: "sap"}); !decodetest.IsFault(err) {
			t.Errorf("%q: got %v", cut, err)
		}
	}
}
