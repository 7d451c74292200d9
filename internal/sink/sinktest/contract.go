package sinktest

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
)

// Contract checks what every type of sink over HTTP must do. Keys are the least that the type
// needs, but for url, and yes is the body of the platform's answer when it has taken all events.
func Contract(t *testing.T, keys, yes string) {
	c := contract{keys, Keeping(http.StatusOK, yes)}
	t.Run("EachRecordArrivesOnceInBatchesOfTheSizeAsked", c.eachRecordArrivesOnceInBatchesOfTheSizeAsked)
	t.Run("APassingFaultIsRetried", c.aPassingFaultIsRetried)
	t.Run("ASinkThatRefusesEverythingRejectsNothing", c.aSinkThatRefusesEverythingRejectsNothing)
	t.Run("ARefusedRecordIsRejectedWithItsText", c.aRefusedRecordIsRejectedWithItsText)
	t.Run("CheckDeliversNothing", c.checkDeliversNothing)
	t.Run("AnEventLosesNoByteAndNoField", c.anEventLosesNoByteAndNoField)
	t.Run("EncodingAllocatesNothing", c.encodingAllocatesNothing)
}

type contract struct {
	keys string
	yes  func(*Exchange)
}

// line is the text of a record in these tests. It can be found in any wire format.
var line = regexp.MustCompile(`line-\d+;!?`)

func lines(n int) (all []string) {
	for _, number := range Numbered(n) {
		all = append(all, "line-"+number+";")
	}
	return all
}

// send sends a file. The receipt must agree with what the receiver has.
func (c contract) send(t *testing.T, moreKeys string, answer func(*Exchange), file []string) (r Rig, got *Receipt) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r = NewRig(t, c.keys+", "+URL+moreKeys, answer)
		r.Decode = func(body []byte) (events []Event) {
			for _, text := range line.FindAllString(string(body), -1) {
				events = append(events, Event{Fields: map[string]any{"message": text}})
			}
			return events
		}
		got = r.Send(t.Context(), "/f", file...)
	})
	Equal(t, "delivered", int(got.Delivered), len(r.Events()))
	return r, got
}

func (c contract) eachRecordArrivesOnceInBatchesOfTheSizeAsked(t *testing.T) {
	for compression, encoding := range map[string]string{sink.Auto: "gzip", sink.Gzip: "gzip", sink.None: ""} {
		r, got := c.send(t, ", maxBatchSize: 5000, compression: "+compression, func(x *Exchange) {
			if sent := x.Request.Header.Get("Content-Encoding"); len(x.Events) > 0 && sent != encoding || x.Size > 5000 {
				t.Errorf("%s: %d bytes with encoding %q", compression, x.Size, sent)
			}
			c.yes(x)
		}, lines(300))
		Equal(t, "error", got.Err, nil)
		Equal(t, "ack", got.Ack, sink.Ack{Settled: event.Ranges{{First: 1, Last: 300}}, Delivered: 300})
		Equal(t, "messages", r.Messages(), lines(300))
	}
}

func (c contract) aPassingFaultIsRetried(t *testing.T) {
	faults := []func(*Exchange){(*Exchange).Hang, (*Exchange).Drop}
	for _, status := range []int{400, 408, 413, 415, 429, 500, 502, 503, 504} {
		faults = append(faults, Replying(status, ""))
	}
	for _, fault := range faults {
		r, got := c.send(t, "", func(x *Exchange) {
			if x.Number == 1 {
				fault(x)
			} else {
				c.yes(x)
			}
		}, lines(3))
		Equal(t, "error", got.Err, nil)
		Equal(t, "messages", r.Messages(), lines(3))
	}
}

func (c contract) aSinkThatRefusesEverythingRejectsNothing(t *testing.T) {
	check := func(answer func(*Exchange), waitsFor string) {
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
		check(Replying(status, `bad s3cret\/key`), fmt.Sprint(status, " ", http.StatusText(status), " with bad ***"))
	}
	check((*Exchange).Hang, "no answer in 30s")
	check((*Exchange).LoginPage, "a web page")
	check(Replying(302, "", "Location", "https://sso.test/login?ticket=1"), "redirect to https://sso.test/login,")
	check(Replying(401, ""), "credentials")
	check(Replying(404, ""), "check url")
	check(Replying(207, "{}"), "no acknowledgement")
}

func (c contract) aRefusedRecordIsRejectedWithItsText(t *testing.T) {
	file := lines(100)
	file[41] += "!"
	r, got := c.send(t, "", func(x *Exchange) {
		if x.Position(file[41]) >= 0 {
			x.Reply(400, "no")
		} else {
			c.yes(x)
		}
	}, file)
	Equal(t, "messages", r.Messages(), slices.Concat(file[:41], file[42:]))
	if got.Err != nil || got.Rejected() != 1 || got.Rejects[0].First != 42 || !strings.Contains(got.Rejects[0].Sample, file[41]) {
		t.Errorf("%+v, %v", got.Rejects, got.Err)
	}
}

func (c contract) checkDeliversNothing(t *testing.T) {
	check := func(answer func(*Exchange), ok bool) {
		t.Helper()
		r := NewRig(t, c.keys+", "+URL, answer)
		Equal(t, "ok", r.Sink.Check(t.Context()) == nil, ok)
		Equal(t, "events", len(r.Events()), 0)
	}
	check(c.yes, true)
	check(Replying(400, `{"error":"no handler found for uri [/x] and method [POST]"}`), false)
	check(Replying(400, "Client sent an HTTP request to an HTTPS server."), false)
	check(Replying(403, `{"text":"Invalid token","code":4}`), false)
	check((*Exchange).LoginPage, false)
	check((*Exchange).Drop, false)
}

func (c contract) encoder(meta event.Meta) sink.Encoder {
	return Options(c.keys+", "+URL, nil, nil).Protocol.NewEncoder(meta)
}

func (c contract) anEventLosesNoByteAndNoField(t *testing.T) {
	meta := Meta("/the/path")
	meta.Fields = map[string]string{"site": "the site"}
	check := func(rec event.Record, wantMarked bool, want ...string) {
		t.Helper()
		encoded, marked := c.encoder(meta).Append([]byte("before"), &rec)
		Equal(t, "marked", []bool{marked, bytes.Contains(encoded, []byte(sink.KeyError))}, []bool{wantMarked, wantMarked})
		for _, text := range append(want, "before", "/the/path", "the site") {
			Equal(t, "holds "+text, bytes.Contains(encoded, []byte(text)), true)
		}
	}
	check(event.Record{Data: []byte("Müller"), Member: "the member"}, false, "Müller", "the member")
	check(event.Record{Data: []byte(`{"site":"their site"}`), Object: true}, false, "their site")
	check(event.Record{Data: []byte("a"), Mark: "the mark"}, true, "the mark")
	check(event.Record{Data: []byte("M\xfcller")}, true, `\xfcller`)
	check(event.Record{Data: []byte("a"), Member: "\xfc"}, true, `\xfc`)
}

func (c contract) encodingAllocatesNothing(t *testing.T) {
	meta := Meta("/f")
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
}
