package hec_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestContract(t *testing.T) {
	sinktest.Contract(t, "type: logscale, token: t", `{"text":"Success","code":0}`)
	sinktest.Contract(t, "type: splunk, token: t", `{"text":"Success","code":0}`)
}

func TestWireFormat(t *testing.T) {
	check := func(keys string, meta event.Meta, rec event.Record, want string) {
		t.Helper()
		sinktest.Equal(t, "event", sinktest.Encoded(keys, meta, rec), want+"\n")
	}
	meta := event.Meta{ID: "abc", Source: "s", Host: "h", Path: "/f", Modified: time.UnixMilli(1500)}
	full := meta
	full.Parser, full.Generation, full.LineNumbers, full.Fields = "p", 2, true, map[string]string{"site": `"x"`, "empty": ""}
	const fields = `"fields":{"@collect.file":"/f","@collect.modified":"1500","@collect.host":"h","@collect.source_name":"s"`

	check(sinktest.LogScale, meta, event.Record{Data: []byte("a")}, `{"event":"a",`+fields+`}}`)
	check(sinktest.LogScale, meta, event.Record{Data: []byte(`{"a":1}`), Object: true, Time: time.UnixMilli(1767225600020)},
		`{"event":{"a":1},`+fields+`},"time":1767225600.020}`)
	check(sinktest.LogScale, meta, event.Record{Data: []byte("a"), Time: time.UnixMilli(-1500)}, `{"event":"a",`+fields+`},"time":-1.500}`)
	check(sinktest.Splunk+`, index: 'a"b'`, full, event.Record{Data: []byte("a"), Line: 9},
		`{"sourcetype":"p","index":"a\"b","host":"h","source":"/f","event":"a",`+fields+`,"@collect.generation":"2","empty":"","site":"\"x\"","@collect.line":"9"}}`)
}

func TestReplies(t *testing.T) {
	check := func(answer func(*sinktest.Exchange), arrived, rejected, waitsFor string) {
		t.Helper()
		sinktest.CheckReply(t, sinktest.Splunk, answer, arrived, rejected, waitsFor)
	}
	sinktest.CheckReply(t, sinktest.LogScale, sinktest.Keeping(200, "{}"), "abc", "", "")
	sinktest.CheckReply(t, sinktest.LogScale, sinktest.Replying(200, "Welcome to nginx"), "", "", "no acknowledgement")

	stopAt := func(n, status, code int) func(*sinktest.Exchange) {
		return sinktest.Once(func(x *sinktest.Exchange) { x.StopAt(n, status, code) })
	}
	for _, code := range []int{6, 12, 13, 15} {
		check(stopAt(1, 400, code), "ac", "b", "")
	}
	check(stopAt(2, 400, 6), "ab", "c", "")
	check(stopAt(2, 503, 9), "abc", "", "")
	check(stopAt(1, 400, 99), "abc", "", "")
	check(sinktest.Keeping(200, `{"code":24}`), "abc", "", "")
	check(sinktest.Replying(200, `{"code":9}`), "", "", "no acknowledgement")
	check(sinktest.Replying(400, `{"text":"Incorrect index","code":7,"invalid-event-number":1}`), "", "", "Incorrect index")
	check(sinktest.Replying(400, `{"code":6,"invalid-event-number":3}`), "", "", "400")
	check(sinktest.Replying(400, `{"code":10}`), "", "", "acknowledgements: true")
	check(func(x *sinktest.Exchange) {
		if x.Position("b") >= 0 {
			x.Reply(400, `{"code":6}`)
		} else {
			x.Accept()
		}
	}, "ac", "b", "")
}

func TestAnErrorWithStatus200IsNoHECAcknowledgement(t *testing.T) {
	for body, delivered := range map[string]int64{
		`{"error":"not logged in"}`: 0, `{"error":{"id":1}}`: 0, `{"code":"unauthorized"}`: 0,
		`{}`: 1, `{"text":"Success","code":0,"error":null}`: 1,
	} {
		got := sinktest.NewRig(t, sinktest.LogScale, sinktest.Replying(200, body)).Send(t.Context(), "/f", "a")
		sinktest.Equal(t, body, got.Delivered, delivered)
	}
}

func TestLogScaleGetsAtMost5000EventsARequest(t *testing.T) {
	r := sinktest.NewRig(t, sinktest.LogScale, nil)
	r.Send(t.Context(), "/f", sinktest.Numbered(5001)...)
	sinktest.Equal(t, "requests and events", []int{r.Requests(), len(r.Events())}, []int{2, 5001})
}

func TestLogScaleCountsAnObjectTwice(t *testing.T) {
	check := func(keys string, size int, fits bool) {
		t.Helper()
		got, rec := &sinktest.Receipt{}, &event.Record{Data: []byte(`{"a":"` + strings.Repeat("x", size) + `"}`), Object: true, Number: 1}
		stream := sinktest.NewRig(t, keys, nil).Sink.Open(t.Context(), sink.Delivery{Meta: sinktest.Meta("/f"), Commit: got.Commit})
		sinktest.Equal(t, "passes allOrNothing", stream.Oversize(rec) == "", fits)
		sinktest.Equal(t, "error", errors.Join(stream.Write(rec), stream.Close()), nil)
		sinktest.Equal(t, "delivered and rejected", []bool{got.Delivered == 1, got.Rejected() == 1}, []bool{fits, !fits})
	}
	check(sinktest.LogScale, 520_000, true)
	check(sinktest.LogScale, 530_000, false)
	check(sinktest.LogScale+", maxEventSize: 950000", 530_000, false)
	check(sinktest.LogScale+", maxEventSize: 2097152", 530_000, true)
	check(sinktest.Splunk, 530_000, true)
}

func TestCheckReadsTheCode(t *testing.T) {
	check := func(keys, body string, ok bool) {
		t.Helper()
		sinktest.Equal(t, body, sinktest.NewRig(t, keys, sinktest.Replying(400, body)).Sink.Check(t.Context()) == nil, ok)
	}
	check(sinktest.Splunk, `{"text":"No data","code":5}`, true)
	check(sinktest.Splunk, `{"text":"Data channel is missing","code":10}`, false)
	check(sinktest.Splunk, "bad request", false)
	check(sinktest.LogScale, "the body is empty", true)
	check(sinktest.LogScale, `{"text":"Incorrect index","code":7}`, false)
}
