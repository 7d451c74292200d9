package decode

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/snapship/snapship/internal/event"
)

// fuzz holds any input to this: no panic, valid JSON, no error but a Fault, and the same
// records however the reads fall and wherever reading resumes.
func fuzz(f *testing.F, variants []Options, seeds ...string) {
	for _, seed := range seeds {
		for variant := range variants {
			f.Add([]byte(seed), uint8(variant), uint8(0))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, variant, stop uint8) {
		opts, in := variants[int(variant)%len(variants)], input("", data)
		whole := read(t, in, opts, event.Position{})
		if whole.err != nil && !isFault(whole.err) {
			t.Fatalf("%v is no Fault", whole.err)
		}
		var at event.Position
		if len(whole.after) > 0 {
			at = whole.after[int(stop)%len(whole.after)]
		}
		random := rand.New(rand.NewPCG(uint64(stop), 0))
		rest := read(t, through(in, func(r io.Reader) io.Reader { return chopped{r, random, 5} }), opts, at)
		// How much a decompressor gives before it meets damage depends on the reads.
		if Compressed(data) && whole.err != nil && rest.err != nil {
			return
		}
		sameRecords(t, fmt.Sprintf("from %d %s", at.Offset, at.Head), whole.records[at.Records:], rest.records)
		if (whole.err == nil) != (rest.err == nil) {
			t.Fatalf("%v, but after resuming %v", whole.err, rest.err)
		}
	})
}

func FuzzLines(f *testing.F) {
	fuzz(f, []Options{
		{}, {Delimiter: "aab", PreambleLines: new(1)}, {Encoding: "UTF-16BE"}, {Encoding: "Shift_JIS"}, {Encoding: "Big5"},
		{Encoding: "UTF-32LE"}, {Mode: Block, ContinuesWith: `^\s`}, {Mode: Text},
	}, "a \r\n\n b\naaabc", "\xff\xfea\x00\n\x00\x3d\xd8\x00\xde\n\x00", "a\rb\r", "\x95\x5c\n\x88\x62\n")
}

func FuzzCSV(f *testing.F) {
	fuzz(f, []Options{withHeader, {Mode: CSV}, {Mode: CSV, Delimiter: "§", Columns: []string{"a", "", "a"}}},
		"a,a,,extra\n1,\"2\n\"\"\",3,4,5\n\"x\n\"y\"z\",\xff", "sep=;\rTitle;\r\ra; b\r1; \"2\"\r", "# c\n#a|b\r\r\n1§\"2\"§3\n")
}

func FuzzJSON(f *testing.F) {
	fuzz(f, []Options{{Mode: JSON}, {Mode: JSON, Records: "a.b"}},
		"{\"a\":1}\n{\"a\":\n[x]\n{\n \"b\": \"\xff\"\n}\n1", `[{"a":[]},"\ud800",1e5,{x},null]`, `{"x":"}","a":{"b":[1,{}],"c":[]}}`)
}

func FuzzXML(f *testing.F) {
	fuzz(f, []Options{{Mode: XML}, {Mode: XML, Record: "b"}},
		`<?xml version="1.0" encoding="latin1"?><a x="1"><b>&amp;</b>t<b y='2'><![CDATA[c]]></b></a>`)
}

func FuzzSAP(f *testing.F) {
	two := sapRecord("A") + sapRecord("B")
	fuzz(f, []Options{{Mode: SAP}, {Mode: SAP, RecordBytes: 180}, {Mode: SAP, Encoding: "Shift_JIS"}},
		two, two[:180]+two[:180], encoded(f, "UTF-16LE", two), encoded(f, "UTF-16BE", two))
}

func FuzzUnpack(f *testing.F) {
	_, samples := compressedSamples(f)
	seeds := []string{zipped(f, "a.csv", "a,b\n1,2\n", "b.json", "[1]"), tarred(f, "a.gz", gzipped("a"))}
	fuzz(f, []Options{{Mode: Auto}}, slices.Concat(seeds, []string{samples["gzip"], samples["zstd"], samples["bzip2"], samples["xz"]})...)
}
