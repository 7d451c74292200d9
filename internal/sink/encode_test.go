package sink

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/snapship/snapship/internal/event"
)

var testMeta = event.Meta{ID: "abc", Source: "s", Host: "h", Path: "/f", Modified: time.UnixMilli(1500)}

const (
	flatMeta = `"@collect.file":"/f","@collect.modified":1500,"@collect.host":"h","@collect.source_name":"s"`
	hecMeta  = `"@collect.file":"/f","@collect.modified":"1500","@collect.host":"h","@collect.source_name":"s"`
)

func text(s string) event.Record   { return event.Record{Data: []byte(s), Number: 7, Line: 9} }
func object(s string) event.Record { return event.Record{Data: []byte(s), Object: true, Number: 7} }

func at(rec event.Record, ms int64) event.Record {
	rec.Time = time.UnixMilli(ms).In(time.FixedZone("", 3600))
	return rec
}

func TestWireFormats(t *testing.T) {
	check := func(kind string, meta event.Meta, rec event.Record, want string) {
		t.Helper()
		got, _ := newEncoder(Options{Type: kind, Index: `a"b`}, meta).append(nil, &rec)
		if string(got) != want+"\n" {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	full := testMeta
	full.Parser, full.Generation, full.LineNumbers, full.Fields = "p", 2, true, map[string]string{"site": `"x"`, "empty": ""}
	member := text("a")
	member.Member, member.Mark = "in/b.log", "no time"

	check(HTTP, testMeta, text("a\"\\\x1b"), `{"message":"a\"\\\u001b",`+flatMeta+`}`)
	check(HTTP, testMeta, object(`{"n":12345678901234567890}`), `{"n":12345678901234567890,`+flatMeta+`}`)
	check(HTTP, testMeta, object(`{ }`), `{`+flatMeta+`}`)
	check(HTTP, testMeta, at(text("a"), 1001), `{"message":"a",`+flatMeta+`,"@timestamp":"1970-01-01T00:00:01.001Z"}`)
	check(HTTP, full, member, `{"message":"a",`+flatMeta+`,"@collect.generation":2,"empty":"","site":"\"x\"",`+
		`"@collect.line":9,"@collect.member":"in/b.log","@collect.error":"no time"}`)
	check(HTTP, testMeta, text("M\xfcller"), `{"message":"M\\xfcller",`+flatMeta+`,"@collect.error":"invalid bytes are written as \\xNN; set the source's encoding"}`)
	const nameMark = `,"@collect.error":"a file name or field is not UTF-8; its invalid bytes are written as \\xNN"}`
	latinPath, latinField, latinMember := testMeta, testMeta, text("a")
	latinPath.Path, latinField.Fields, latinMember.Member = "/\xe4", map[string]string{"k": "\xf6"}, "\xfc"
	check(HTTP, latinPath, object(`{}`), `{`+strings.Replace(flatMeta, "/f", `/\\xe4`, 1)+nameMark)
	check(HTTP, latinField, object(`{}`), `{`+flatMeta+`,"k":"\\xf6"`+nameMark)
	check(HTTP, testMeta, latinMember, `{"message":"a",`+flatMeta+`,"@collect.member":"\\xfc"`+nameMark)

	check(LogScale, testMeta, text("a"), `{"event":"a","fields":{`+hecMeta+`}}`)
	check(HEC, testMeta, at(object(`{"a":1}`), 1767225600020), `{"event":{"a":1},"fields":{`+hecMeta+`},"time":1767225600.020}`)
	check(HEC, testMeta, at(text("a"), -1500), `{"event":"a","fields":{`+hecMeta+`},"time":-1.500}`)
	check(Splunk, full, text("a"), `{"sourcetype":"p","index":"a\"b","host":"h","source":"/f","event":"a","fields":{`+hecMeta+
		`,"@collect.generation":"2","empty":"","site":"\"x\"","@collect.line":"9"}}`)

	const action = `{"create":{"_index":"a\"b","_id":"abc-0-7"}}` + "\n"
	check(Elasticsearch, testMeta, text("a"), action+`{"message":"a",`+flatMeta+`,"@timestamp":"1970-01-01T00:00:01.5Z"}`)
	check(Elasticsearch, testMeta, object(`{"@timestamp":"2026-01-01"}`), action+`{"@timestamp":"2026-01-01",`+flatMeta+`}`)
}

func TestARecordCannotOverwriteMetadata(t *testing.T) {
	check := func(fields map[string]string, rec event.Record, want string) {
		t.Helper()
		meta := testMeta
		meta.Fields = fields
		got, _ := newEncoder(Options{Type: HTTP}, meta).append(nil, &rec)
		if want = strings.Replace(want, "META", flatMeta, 1) + "\n"; string(got) != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	check(nil, object(`{"@collect.file":"x"}`), `{"@collect.file_2":"x",META}`)
	check(nil, object(`{"a": 1, "\u0040collect.host" : "x"}`), `{"a": 1, "@collect.host_2" : "x",META}`)
	check(nil, object(`{"@collect.line":1,"@collect.line_2":2}`), `{"@collect.line_3":1,"@collect.line_2":2,META}`)
	check(nil, object(`{"in":{"@collect.file":"x"},"to":"a@collect.file"}`), `{"in":{"@collect.file":"x"},"to":"a@collect.file",META}`)
	check(nil, at(object(`{"@timestamp":"x"}`), 0), `{"@timestamp_2":"x",META,"@timestamp":"1970-01-01T00:00:00Z"}`)
	check(map[string]string{"a/b": "ours"}, object(`{"a\/b":"theirs"}`), `{"a/b_2":"theirs",META,"a/b":"ours"}`)
	check(map[string]string{"message": "m", "@collect.host": "x"}, text("a"), `{"message":"a",META,"@collect.host_2":"x","message_2":"m"}`)
}

func FuzzEncoder(f *testing.F) {
	f.Add(`{"@collect.file":1,"k":{"a":"\u0040"}}`, "k", "/p\xff")
	f.Add("plain \xff\x00", "message", "")
	f.Fuzz(func(t *testing.T, data, field, path string) {
		rec, meta := text(data), testMeta
		meta.Path, meta.Fields = path, map[string]string{field: path}
		value := jsontext.Value(data)
		if value.IsValid() && value.Kind() == '{' && value.Compact() == nil {
			rec = object(string(value))
		}
		for _, kind := range Types() {
			got, _ := newEncoder(Options{Type: kind}, meta).append(nil, &rec)
			for line := range bytes.Lines(got) {
				// Unlike encoding/json, jsontext also refuses repeated names and invalid UTF-8.
				if !json.Valid(line) || !jsontext.Value(line).IsValid() {
					t.Fatalf("%s: %q", kind, line)
				}
			}
		}
	})
}

func TestEncodingAllocatesNothing(t *testing.T) {
	meta := testMeta
	meta.LineNumbers, meta.Fields = true, map[string]string{"site": "x"}
	buffer := make([]byte, 0, 4096)
	for _, kind := range Types() {
		e := newEncoder(Options{Type: kind}, meta)
		for _, rec := range []event.Record{at(text("a \"line\""), 5), object(`{"to":"\u00fc@example.com"}`), object(`{"@timestamp":"x"}`)} {
			if n := testing.AllocsPerRun(10, func() { e.append(buffer, &rec) }); n > 0 {
				t.Errorf("%s: %v allocations for %s", kind, n, rec.Data)
			}
		}
	}
}
