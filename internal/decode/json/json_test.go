package json_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/event"
)

const badJSON = "!not valid JSON"

func TestJSONValues(t *testing.T) {
	check := decodetest.Checker(t, "", decode.Options{Mode: "json"})
	check(`{"n":12345678901234567890,"f":1.50E+2,"s":"\u00e9<"}`, `{"n":12345678901234567890,"f":1.50E+2,"s":"\u00e9<"}`)
	check("{\r\n  \"n\": 1.0,\r\n  \"n\": [\"\\u00e9 <\"]\r\n}\r\n{}", `{"n":1.0,"n":["\u00e9 <"]}`, "{}")
	decodetest.Equal(t, check("\n{}\r\n\n {} {}{},\n\uFEFF{}\x1e\n", "{}", "{}", "{}", "{}", badJSON).Lines(), []int64{1, 2, 3, 4, 5})
	check("\x1e{}\n\uFEFF{}\r\x1a", "{}", "{}")
	got := check(`"a\tb"`+"\n\"\"\n12\nnull\n{}", "a\tb", "", "12", "null", "{}")
	if got.Records[0].Object || got.Records[2].Object || !got.Records[4].Object {
		t.Error("only objects are objects")
	}
	check("{\"a\":\"M\xfcller\"}", "!set encoding")
	check(`"\ud800"`, "!half a character")
}

func TestOneBadJSONLineIsOneReject(t *testing.T) {
	check := decodetest.Checker(t, "", decode.Options{Mode: "json"})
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
	check := decodetest.Checker(t, "", decode.Options{Mode: "json"})
	check("[]")
	check("{}\n[1,{}]\n", "{}", "1", "{}")
	check("[\n  {\n    \"a\": 1\n  },\n  [2, 3], \"x\", 4,\n]\n[{}]", `{"a":1}`, "[2, 3]", "x", "4", "{}")
	check(`[{"a":1},{"a":NaN,"b":["]\",",{}]},01,{"a":3}]`, `{"a":1}`, badJSON, badJSON, `{"a":3}`)
	check(`[{"a":1},{"a":2}`, `{"a":1}`, `{"a":2}`, decodetest.Fault("cut short"))
	check(`[{"a":1},{"a"`, `{"a":1}`, decodetest.Fault("cut short"))
	check(`[1,23`, "1", decodetest.Fault("cut short"))
	check("[{},{\"a\":\"b},\n{}]", "{}", decodetest.Fault("damaged"))

	check = decodetest.Checker(t, "", decode.Options{Mode: "json", Keys: `{"records":"data.items"}`})
	check(`{"items":[0],"data":{"x":{"items":"}"},"it\u0065ms" : [{"a":1},2],"y":1},"z":[]} {"data":{"items":[3]}}`, `{"a":1}`, "2", "3")
	check(`{"data":{"items":null}}`)
	check(`{"data":{"rows":[1]}}`, decodetest.Fault("records"))
	check(`{"data":{"items":{}}}`, decodetest.Fault("records"))
	check(`[1]`, decodetest.Fault("records"))
	check(`{"data":{"items":[1]}`, "1", decodetest.Fault("cut short"))
}

func TestMillionItemsOnOneLineStream(t *testing.T) {
	t.Parallel()
	const item = `{"n":1},`
	data := []byte(`{"Records":[` + strings.Repeat(item, 999_999) + `{"n":2}]}`)
	opts := decode.Options{Mode: "json", Keys: `{"records":"Records"}`}
	var taken bytes.Buffer
	r, err := decode.Open(decodetest.Through(decodetest.Input("", data), func(r io.Reader) io.Reader { return io.TeeReader(r, &taken) }), opts, event.Position{})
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
	if size := int64(taken.Len()) - at.Offset; size > 64<<10 || at.Offset != int64(len(`{"Records":[`)+20_000*len(item)-1) {
		t.Fatalf("at %+v with a buffer of %d bytes", at, size)
	}
	at.Offset, at.Records = at.Offset+int64(979_998*len(item)), 999_998
	rest := decodetest.Read(t, decodetest.Input("", data), opts, at)
	decodetest.Equal(t, rest.Summary(), []string{`{"n":1}`, `{"n":2}`})
	decodetest.Equal(t, rest.Lines(), []int64{999_999, 1_000_000})
}

func TestLineOfManyValuesAfterADamagedOne(t *testing.T) {
	want := slices.Concat([]string{"{}", badJSON}, slices.Repeat([]string{"{}"}, 1000), []string{badJSON, "{}"})
	decodetest.Checker(t, "", decode.Options{Mode: "json"})("{}\n[\n"+strings.Repeat("{},", 1000)+"oops\n{}", want...)
}

func TestHostileJSONIsScannedOnlyAFewTimes(t *testing.T) {
	// Each line opens a value that runs to the end. Unguarded, that is 81 million steps.
	const n = 9000
	got := decodetest.Read(t, decodetest.Input("", []byte(strings.Repeat("{\"a\":\n", n))), decode.Options{Mode: "json"}, event.Position{})
	decodetest.Equal(t, len(got.Records), n)
	decodetest.Equal(t, string(got.After[0].Head), `{"v":1,"json":{"loose":true,"suspect":53994}}`)
}

func FuzzJSON(f *testing.F) {
	decodetest.Fuzz(f, []decode.Options{{Mode: "json"}, {Mode: "json", Keys: `{"records":"a.b"}`}},
		"{\"a\":1}\n{\"a\":\n[x]\n{\n \"b\": \"\xff\"\n}\n1", `[{"a":[]},"\ud800",1e5,{x},null]`, `{"x":"}","a":{"b":[1,{}],"c":[]}}`)
}

func TestContract(t *testing.T) {
	decodetest.Contract(t, decode.Options{Mode: "json"}, "{\"a\":1}\n{\n \"b\": [2]\n}\noops\n[3,{}]\n")
}
