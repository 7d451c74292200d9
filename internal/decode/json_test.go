package decode

import (
	"slices"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/event"
)

const badJSON = "!" + rejectJSON

func TestJSONValues(t *testing.T) {
	check := checker(t, "", Options{Mode: JSON})
	check(`{"n":12345678901234567890,"f":1.50E+2,"s":"\u00e9<"}`, `{"n":12345678901234567890,"f":1.50E+2,"s":"\u00e9<"}`)
	check("{\r\n  \"n\": 1.0,\r\n  \"n\": [\"\\u00e9 <\"]\r\n}\r\n{}", `{"n":1.0,"n":["\u00e9 <"]}`, "{}")
	equal(t, check("\n{}\r\n\n {} {}{},\n\uFEFF{}\x1e\n", "{}", "{}", "{}", "{}", badJSON).lines(), []int64{1, 2, 3, 4, 5})
	check("\x1e{}\n\uFEFF{}\r\x1a", "{}", "{}")
	got := check(`"a\tb"`+"\n\"\"\n12\nnull\n{}", "a\tb", "", "12", "null", "{}")
	if got.records[0].Object || got.records[2].Object || !got.records[4].Object {
		t.Error("only objects are objects")
	}
	check("{\"a\":\"M\xfcller\"}", badBytes)
	check(`"\ud800"`, "!"+rejectSurrogate)
}

func TestOneBadJSONLineIsOneReject(t *testing.T) {
	check := checker(t, "", Options{Mode: JSON})
	for _, bad := range []string{
		`{"a":}`, `{"a":`, `{"a":[`, `{"a":"cut`, `{"a":NaN}`, `{"a":1} and more`, `{'a':1}`, "}", "12 Main Street", "2026-03-01 started",
		"[INFO] started", "[2026-03-01] started", "[12] started", `[1,`, `[{"a":1},{"a":`, "{\n  \"a\": [\n    {},\n    1\n  ],\n  oops\n}",
		strings.Repeat(`{"a":`, 10001) + "1" + strings.Repeat("}", 10001),
	} {
		check("{\"n\":1}\n"+bad+"\n{\"n\":2}\n{\"n\":3}\n", `{"n":1}`, badJSON, `{"n":2}`, `{"n":3}`)
		check("{\"n\":1}\n"+bad, `{"n":1}`, badJSON)
	}
	check("[INFO] started\n{}", badJSON, "{}")
	check("{}\rbad\r{}\r", "{}", badJSON, "{}")
}

func TestJSONArrays(t *testing.T) {
	check := checker(t, "", Options{Mode: JSON})
	check("[]")
	check("{}\n[1,{}]\n", "{}", "1", "{}")
	check("[\n  {\n    \"a\": 1\n  },\n  [2, 3], \"x\", 4,\n]\n[{}]", `{"a":1}`, "[2, 3]", "x", "4", "{}")
	check(`[{"a":1},{"a":NaN,"b":["]\",",{}]},01,{"a":3}]`, `{"a":1}`, badJSON, badJSON, `{"a":3}`)
	check(`[{"a":1},{"a":2}`, `{"a":1}`, `{"a":2}`, fault("cut short"))
	check(`[{"a":1},{"a"`, `{"a":1}`, fault("cut short"))
	check(`[1,23`, "1", fault("cut short"))
	check("[{},{\"a\":\"b},\n{}]", "{}", fault("damaged"))

	check = checker(t, "", Options{Mode: JSON, Records: "data.items"})
	check(`{"items":[0],"data":{"x":{"items":"}"},"it\u0065ms" : [{"a":1},2],"y":1},"z":[]} {"data":{"items":[3]}}`, `{"a":1}`, "2", "3")
	check(`{"data":{"items":null}}`)
	check(`{"data":{"rows":[1]}}`, fault("records"))
	check(`{"data":{"items":{}}}`, fault("records"))
	check(`[1]`, fault("records"))
	check(`{"data":{"items":[1]}`, "1", fault("cut short"))
}

func TestMillionItemsOnOneLineStream(t *testing.T) {
	t.Parallel()
	const item = `{"n":1},`
	data := []byte(`{"Records":[` + strings.Repeat(item, 999_999) + `{"n":2}]}`)
	opts := Options{Mode: JSON, Records: "Records"}
	r, err := Open(input("", data), opts, event.Position{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for range 20_000 {
		if _, err := r.Next(); err != nil {
			t.Fatal(err)
		}
	}
	at := r.Position()
	if size := cap(r.current.text.buf); size > windowSize || at.Offset != int64(len(`{"Records":[`)+20_000*len(item)-1) {
		t.Fatalf("at %+v with a buffer of %d bytes", at, size)
	}
	at.Offset, at.Records = at.Offset+int64(979_998*len(item)), 999_998
	rest := read(t, input("", data), opts, at)
	equal(t, rest.summary(), []string{`{"n":1}`, `{"n":2}`})
	equal(t, rest.lines(), []int64{999_999, 1_000_000})
}

func TestLineOfManyValuesAfterADamagedOne(t *testing.T) {
	want := slices.Concat([]string{"{}", badJSON}, slices.Repeat([]string{"{}"}, 1000), []string{badJSON, "{}"})
	checker(t, "", Options{Mode: JSON})("{}\n[\n"+strings.Repeat("{},", 1000)+"oops\n{}", want...)
}

func TestHostileJSONIsScannedOnlyAFewTimes(t *testing.T) {
	// Each line opens a value that runs to the end. Unguarded, that is 81 million steps.
	const n = 9000
	got := read(t, input("", []byte(strings.Repeat("{\"a\":\n", n))), Options{Mode: JSON}, event.Position{})
	equal(t, len(got.records), n)
	equal(t, string(got.after[0].Head), `{"v":1,"json":{"loose":true,"suspect":53994}}`)
}
