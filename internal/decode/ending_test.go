package decode

import (
	"strings"
	"testing"
)

func TestEndsRecord(t *testing.T) {
	check := func(opts Options, want bool, files ...string) {
		t.Helper()
		for _, data := range files {
			if got, err := EndsRecord(strings.NewReader(data), int64(len(data)), "a.csv", opts); got != want || err != nil {
				t.Errorf("%.60q: got %v, %v", data, got, err)
			}
		}
	}
	long := strings.Repeat("a line\n", 1000)
	wide := encoded(t, "UTF-16LE", "\uFEFF"+long)
	check(Options{}, true, "a\n", "a\r\n\x1a", "a\rb\r", long, wide, "%PDF-1.7", gzipped("a"), zipped(t, "a", "a"), tarred(t, "a", "a"))
	check(Options{}, false, "", "25", "a\r\nb\r", long+"a", wide[:len(wide)-1], wide+"\x01\x0a", gzipped(long)[:99], zipped(t, "a", "a")[:50], tarred(t, "a", "a")[:1536])
	check(Options{Encoding: "IBM037"}, true, "\xc1\x25")
	check(Options{Encoding: "UTF-16BE"}, true, encoded(t, "UTF-16BE", long))
	check(Options{Delimiter: "<EOR>"}, true, "a<EOR>", "a<EOR>\n")
	check(Options{Delimiter: "<EOR>"}, false, "a<EOR>b\n")
	check(Options{Mode: Auto, Delimiter: ";"}, false, "a;b\n1;")
	check(Options{Mode: JSON}, true, "{}", "{}\n12\n", "[\n {}\n]", "{\n \"a\": 1\n}", `{"a":"`+strings.Repeat("a ", 9999)+`"}`)
	check(Options{Mode: JSON}, false, "{}\n12", `{"a":{}`, "[{},\n{}\n", "{\n \"a\": {\n }\n", "{\n", "\n")
	check(Options{Mode: XML}, true, "<?xml version='1.0'?><a><b/></a>\n", "<a b='1'/>", "<a></a><!-- end -->")
	check(Options{Mode: XML}, false, "<a><b/>\n", "<a><b></b>", "<a></a")
	check(Options{Mode: SAP}, true, sapRecord("A"), sapRecord("A")[:180], strings.Repeat("no SAP\n", 99))
	for _, cut := range []string{sapRecord("A") + "2A", "2A"} {
		if _, err := EndsRecord(strings.NewReader(cut), int64(len(cut)), "", Options{Mode: SAP}); !isFault(err) {
			t.Errorf("%q: got %v", cut, err)
		}
	}
}
