package ndjson_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink/ndjson"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestContract(t *testing.T) {
	sinktest.Contract(t, "type: http", "")
}

var testMeta = event.Meta{ID: "abc", Source: "s", Host: "h", Path: "/f", Modified: time.UnixMilli(1500)}

const flatMeta = `"@collect.file":"/f","@collect.modified":1500,"@collect.host":"h","@collect.source_name":"s"`

func text(s string) event.Record   { return event.Record{Data: []byte(s), Number: 7, Line: 9} }
func object(s string) event.Record { return event.Record{Data: []byte(s), Object: true, Number: 7} }

func at(rec event.Record, ms int64) event.Record {
	rec.Time = time.UnixMilli(ms).In(time.FixedZone("", 3600))
	return rec
}

func TestWireFormats(t *testing.T) {
	check := func(meta event.Meta, rec event.Record, want string) {
		t.Helper()
		got, _ := ndjson.NewEncoder(meta).Append(nil, &rec)
		if string(got) != want+"\n" {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	full := testMeta
	full.Parser, full.Generation, full.LineNumbers, full.Fields = "p", 2, true, map[string]string{"site": `"x"`, "empty": ""}
	member := text("a")
	member.Member, member.Mark = "in/b.log", "no time"

	check(testMeta, text("a\"\\\x1b"), `{"message":"a\"\\\u001b",`+flatMeta+`}`)
	check(testMeta, object(`{"n":12345678901234567890}`), `{"n":12345678901234567890,`+flatMeta+`}`)
	check(testMeta, object(`{ }`), `{`+flatMeta+`}`)
	check(testMeta, at(text("a"), 1001), `{"message":"a",`+flatMeta+`,"@timestamp":"1970-01-01T00:00:01.001Z"}`)
	check(full, member, `{"message":"a",`+flatMeta+`,"@collect.generation":2,"empty":"","site":"\"x\"",`+
		`"@collect.line":9,"@collect.member":"in/b.log","@collect.error":"no time"}`)
	check(testMeta, text("M\xfcller"), `{"message":"M\\xfcller",`+flatMeta+`,"@collect.error":"invalid bytes are written as \\xNN; set the source's encoding"}`)
	const nameMark = `,"@collect.error":"a file name or field is not UTF-8; its invalid bytes are written as \\xNN"}`
	latinPath, latinField, latinMember := testMeta, testMeta, text("a")
	latinPath.Path, latinField.Fields, latinMember.Member = "/\xe4", map[string]string{"k": "\xf6"}, "\xfc"
	check(latinPath, object(`{}`), `{`+strings.Replace(flatMeta, "/f", `/\\xe4`, 1)+nameMark)
	check(latinField, object(`{}`), `{`+flatMeta+`,"k":"\\xf6"`+nameMark)
	check(testMeta, latinMember, `{"message":"a",`+flatMeta+`,"@collect.member":"\\xfc"`+nameMark)
}

func TestARecordCannotOverwriteMetadata(t *testing.T) {
	check := func(fields map[string]string, rec event.Record, want string) {
		t.Helper()
		meta := testMeta
		meta.Fields = fields
		got, _ := ndjson.NewEncoder(meta).Append(nil, &rec)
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

func TestAnySuccessIsADelivery(t *testing.T) {
	sinktest.CheckReply(t, sinktest.HTTP, sinktest.Keeping(204, ""), "abc", "", "")
	sinktest.CheckReply(t, sinktest.HTTP, sinktest.Keeping(200, "OK", "Content-Type", "text/html"), "abc", "", "")
}

func FuzzJSONEncoders(f *testing.F) {
	f.Add(`{"@collect.file":1,"k":{"a":"\u0040"}}`, "k", "/p\xff")
	f.Add("plain \xff\x00", "message", "")
	f.Fuzz(func(t *testing.T, data, field, path string) {
		rec, meta := event.Record{Data: []byte(data)}, sinktest.Meta(path)
		meta.ID, meta.Fields = "id", map[string]string{field: path}
		if value := jsontext.Value(data); value.IsValid() && value.Kind() == '{' && value.Compact() == nil {
			rec = event.Record{Data: value, Object: true}
		}
		for _, keys := range []string{sinktest.HTTP, sinktest.LogScale, sinktest.Splunk, sinktest.Elasticsearch} {
			got := []byte(sinktest.Encoded(keys, meta, rec))
			for line := range bytes.Lines(got) {
				// Unlike encoding/json, jsontext also refuses repeated names and invalid UTF-8.
				if !json.Valid(line) || !jsontext.Value(line).IsValid() {
					t.Fatalf("%s: %q", keys, line)
				}
			}
		}
	})
}
