package registry_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/registry"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

// contracts has a line for each type of sink over HTTP. A new one gets the tests below by adding its own.
var contracts = []contract{
	{keys: "type: logscale, token: t", yes: says(`{"text":"Success","code":0}`), json: true},
	{keys: "type: splunk, token: t", yes: says(`{"text":"Success","code":0}`), json: true},
	{keys: "type: elasticsearch, index: i", yes: says(`{"errors":false}`), json: true},
	{keys: "type: otlp", yes: says("")},
	{keys: "type: http", yes: says(""), json: true},
}

// exempt are other names for those, and the sinks that get no reply.
var exempt = []string{"humio", "hec", "ngsiem", "file", "stdout"}

type contract struct {
	// keys are the least that the type needs, but for url.
	keys string
	// yes answers a request as the platform does when it has taken all events.
	yes func(*sinktest.Exchange)
	// json says that each line of a body is JSON.
	json bool
}

func says(body string) func(*sinktest.Exchange) { return sinktest.Keeping(200, body) }

func forAll(t *testing.T, test func(*testing.T, contract)) {
	for _, c := range contracts {
		t.Run(c.keys, func(t *testing.T) { test(t, c) })
	}
}

// line is the text of a record in these tests. It can be found in any wire format.
var line = regexp.MustCompile(`line-\d+;!?`)

func lines(n int) (all []string) {
	for _, number := range sinktest.Numbered(n) {
		all = append(all, "line-"+number+";")
	}
	return all
}

// send sends a file. The receipt must agree with what the receiver has.
func (c contract) send(t *testing.T, moreKeys string, answer func(*sinktest.Exchange), file []string) (r sinktest.Rig, got *sinktest.Receipt) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r = sinktest.NewRig(t, c.keys+", "+sinktest.URL+moreKeys, answer)
		r.Decode = func(body []byte) (events []sinktest.Event) {
			for _, text := range line.FindAllString(string(body), -1) {
				events = append(events, sinktest.Event{Fields: map[string]any{"message": text}})
			}
			return events
		}
		got = r.Send(t.Context(), "/f", file...)
	})
	sinktest.Equal(t, "delivered", int(got.Delivered), len(r.Events()))
	return r, got
}

func TestEveryTypeHasAContract(t *testing.T) {
	for _, name := range registry.Types() {
		has := slices.ContainsFunc(contracts, func(c contract) bool { return strings.HasPrefix(c.keys+",", "type: "+name+",") })
		if !has && !slices.Contains(exempt, name) {
			t.Errorf("add a line for %s to contracts", name)
		}
	}
}

func TestEachRecordArrivesOnceInBatchesOfTheSizeAsked(t *testing.T) {
	forAll(t, func(t *testing.T, c contract) {
		for compression, encoding := range map[string]string{sink.Auto: "gzip", sink.Gzip: "gzip", sink.None: ""} {
			r, got := c.send(t, ", maxBatchSize: 5000, compression: "+compression, func(x *sinktest.Exchange) {
				if sent := x.Request.Header.Get("Content-Encoding"); len(x.Events) > 0 && sent != encoding || x.Size > 5000 {
					t.Errorf("%s: %d bytes with encoding %q", compression, x.Size, sent)
				}
				c.yes(x)
			}, lines(300))
			sinktest.Equal(t, "error", got.Err, nil)
			sinktest.Equal(t, "ack", got.Ack, sink.Ack{Settled: event.Ranges{{First: 1, Last: 300}}, Delivered: 300})
			sinktest.Equal(t, "messages", r.Messages(), lines(300))
		}
	})
}

func TestAPassingFaultIsRetried(t *testing.T) {
	forAll(t, func(t *testing.T, c contract) {
		faults := []func(*sinktest.Exchange){(*sinktest.Exchange).Hang, (*sinktest.Exchange).Drop}
		for _, status := range []int{400, 408, 413, 415, 429, 500, 502, 503, 504} {
			faults = append(faults, sinktest.Replying(status, ""))
		}
		for _, fault := range faults {
			r, got := c.send(t, "", func(x *sinktest.Exchange) {
				if x.Number == 1 {
					fault(x)
				} else {
					c.yes(x)
				}
			}, lines(3))
			sinktest.Equal(t, "error", got.Err, nil)
			sinktest.Equal(t, "messages", r.Messages(), lines(3))
		}
	})
}

func TestASinkThatRefusesEverythingRejectsNothing(t *testing.T) {
	forAll(t, func(t *testing.T, c contract) {
		check := func(answer func(*sinktest.Exchange), waitsFor string) {
			t.Helper()
			for _, n := range []int{1, 3, 300} {
				r, got := c.send(t, ", compression: none, headers: {X-Key: s3cret/key}", answer, lines(n))
				_, waits := errors.AsType[*sink.Unavailable](got.Err)
				if !waits || !strings.Contains(got.Err.Error(), waitsFor) || len(got.Settled) > 0 || r.Requests() > 40 {
					t.Errorf("%d lines: %+v, %v, after %d requests; want %q", n, got.Ack, got.Err, r.Requests(), waitsFor)
				}
			}
		}
		for _, status := range []int{400, 403, 413, 422, 500, 503} {
			check(sinktest.Replying(status, `bad s3cret\/key`), fmt.Sprint(status, " ", http.StatusText(status), " with bad ***"))
		}
		check((*sinktest.Exchange).Hang, "no answer in 30s")
		check((*sinktest.Exchange).LoginPage, "a web page")
		check(sinktest.Replying(302, "", "Location", "https://sso.test/login?ticket=1"), "redirect to https://sso.test/login,")
		check(sinktest.Replying(401, ""), "credentials")
		check(sinktest.Replying(404, ""), "check url")
		check(sinktest.Replying(207, "{}"), "no acknowledgement")
	})
}

func TestARefusedRecordIsRejectedWithItsText(t *testing.T) {
	forAll(t, func(t *testing.T, c contract) {
		file := lines(100)
		file[41] += "!"
		r, got := c.send(t, "", func(x *sinktest.Exchange) {
			if x.Position(file[41]) >= 0 {
				x.Reply(400, "no")
			} else {
				c.yes(x)
			}
		}, file)
		sinktest.Equal(t, "messages", r.Messages(), slices.Concat(file[:41], file[42:]))
		if got.Err != nil || got.Rejected() != 1 || got.Rejects[0].First != 42 || !strings.Contains(got.Rejects[0].Sample, file[41]) {
			t.Errorf("%+v, %v", got.Rejects, got.Err)
		}
	})
}

func TestCheckDeliversNothing(t *testing.T) {
	forAll(t, func(t *testing.T, c contract) {
		check := func(answer func(*sinktest.Exchange), ok bool) {
			t.Helper()
			r := sinktest.NewRig(t, c.keys+", "+sinktest.URL, answer)
			sinktest.Equal(t, "ok", r.Sink.Check(t.Context()) == nil, ok)
			sinktest.Equal(t, "events", len(r.Events()), 0)
		}
		check(c.yes, true)
		check(sinktest.Replying(400, `{"error":"no handler found for uri [/x] and method [POST]"}`), false)
		check(sinktest.Replying(400, "Client sent an HTTP request to an HTTPS server."), false)
		check(sinktest.Replying(403, `{"text":"Invalid token","code":4}`), false)
		check((*sinktest.Exchange).LoginPage, false)
		check((*sinktest.Exchange).Drop, false)
	})
}

func (c contract) encoder(meta event.Meta) sink.Encoder {
	return sinktest.Options(c.keys+", "+sinktest.URL, nil, nil).Protocol.NewEncoder(meta)
}

func TestAnEventLosesNoByteAndNoField(t *testing.T) {
	forAll(t, func(t *testing.T, c contract) {
		meta := sinktest.Meta("/the/path")
		meta.Fields = map[string]string{"site": "the site"}
		check := func(rec event.Record, wantMarked bool, want ...string) {
			t.Helper()
			encoded, marked := c.encoder(meta).Append([]byte("before"), &rec)
			sinktest.Equal(t, "marked", []bool{marked, bytes.Contains(encoded, []byte(sink.KeyError))}, []bool{wantMarked, wantMarked})
			for _, text := range append(want, "before", "/the/path", "the site") {
				sinktest.Equal(t, "holds "+text, bytes.Contains(encoded, []byte(text)), true)
			}
		}
		check(event.Record{Data: []byte("Müller"), Member: "the member"}, false, "Müller", "the member")
		check(event.Record{Data: []byte(`{"site":"their site"}`), Object: true}, false, "their site")
		check(event.Record{Data: []byte("a"), Mark: "the mark"}, true, "the mark")
		check(event.Record{Data: []byte("M\xfcller")}, true, `\xfcller`)
		check(event.Record{Data: []byte("a"), Member: "\xfc"}, true, `\xfc`)
	})
}

func TestEncodingAllocatesNothing(t *testing.T) {
	forAll(t, func(t *testing.T, c contract) {
		meta := sinktest.Meta("/f")
		meta.LineNumbers, meta.Fields = true, map[string]string{"site": "x"}
		e, buffer := c.encoder(meta), make([]byte, 0, 4096)
		for _, rec := range []event.Record{
			{Data: []byte(`a "line"`), Time: time.UnixMilli(5)},
			{Data: []byte(`{"to":"\u00fc@example.com"}`), Object: true},
			{Data: []byte(`{"@timestamp":"x"}`), Object: true},
		} {
			if n := testing.AllocsPerRun(10, func() { e.Append(buffer, &rec) }); n > 0 {
				t.Errorf("%v allocations for %s", n, rec.Data)
			}
		}
	})
}

func FuzzEncoders(f *testing.F) {
	f.Add(`{"@collect.file":1,"k":{"a":"\u0040"}}`, "k", "/p\xff")
	f.Add("plain \xff\x00", "message", "")
	f.Fuzz(func(t *testing.T, data, field, path string) {
		rec, meta := event.Record{Data: []byte(data)}, sinktest.Meta(path)
		meta.ID, meta.Fields = "id", map[string]string{field: path}
		if value := jsontext.Value(data); value.IsValid() && value.Kind() == '{' && value.Compact() == nil {
			rec = event.Record{Data: value, Object: true}
		}
		for _, c := range contracts {
			got, _ := c.encoder(meta).Append(nil, &rec)
			for line := range bytes.Lines(got) {
				// Unlike encoding/json, jsontext also refuses repeated names and invalid UTF-8.
				if c.json && (!json.Valid(line) || !jsontext.Value(line).IsValid()) {
					t.Fatalf("%s: %q", c.keys, line)
				}
			}
		}
	})
}
