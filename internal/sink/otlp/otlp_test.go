package otlp_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestContract(t *testing.T) {
	sinktest.Contract(t, "type: otlp", "")
}

// receive reads requests with OpenTelemetry's own generated code. Each event has the
// attributes of its resource and record, its body as message, and its times.
func receive(t *testing.T, keys string, answer func(*sinktest.Exchange)) sinktest.Rig {
	r := sinktest.NewRig(t, "type: otlp, "+sinktest.URL+keys, answer)
	r.Decode = func(body []byte) (events []sinktest.Event) {
		var request collector.ExportLogsServiceRequest
		if err := proto.Unmarshal(body, &request); err != nil {
			t.Error(err)
		}
		for _, resource := range request.ResourceLogs {
			for _, record := range resource.ScopeLogs[0].LogRecords {
				fields := pairs(record.Attributes)
				sinktest.Equal(t, "distinct attributes", len(fields), len(record.Attributes))
				fields["message"] = plain(record.Body)
				envelope := pairs(resource.Resource.Attributes)
				envelope["scope"], envelope["time"], envelope["observed"] = resource.ScopeLogs[0].Scope.Name, record.TimeUnixNano, record.ObservedTimeUnixNano
				events = append(events, sinktest.Event{Fields: fields, Envelope: envelope})
			}
		}
		return events
	}
	return r
}

func pairs(all []*common.KeyValue) map[string]any {
	out := map[string]any{}
	for _, pair := range all {
		out[pair.Key] = plain(pair.Value)
	}
	return out
}

func plain(v *common.AnyValue) any {
	switch v := v.Value.(type) {
	case *common.AnyValue_StringValue:
		return v.StringValue
	case *common.AnyValue_BoolValue:
		return v.BoolValue
	case *common.AnyValue_IntValue:
		return v.IntValue
	case *common.AnyValue_DoubleValue:
		return v.DoubleValue
	case *common.AnyValue_KvlistValue:
		return pairs(v.KvlistValue.Values)
	case *common.AnyValue_ArrayValue:
		list := []any{}
		for _, item := range v.ArrayValue.Values {
			list = append(list, plain(item))
		}
		return list
	}
	return nil
}

var accept = sinktest.Keeping(200, "")

func sendOne(t *testing.T, meta event.Meta, rec event.Record) sinktest.Event {
	t.Helper()
	r := receive(t, "", accept)
	stream := r.Sink.Open(t.Context(), sink.Delivery{Meta: meta, Commit: new(sinktest.Receipt).Commit})
	rec.Number = 1
	if err := errors.Join(stream.Write(&rec), stream.Close()); err != nil {
		t.Fatal(err)
	}
	return r.Events()[0]
}

func TestAnEventHasItsFieldsAndTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		meta := sinktest.Meta("/in/a.zip")
		meta.Generation, meta.LineNumbers, meta.Fields = 2, true, map[string]string{"site": "x", "log.file.path": "theirs"}
		e := sendOne(t, meta, event.Record{Data: []byte("M\xfcller"), Line: 9, Member: "b.log", Time: time.Unix(1767225600, 5)})
		sinktest.Equal(t, "fields", e.Fields, map[string]any{
			"message": `M\xfcller`, "log.file.path": "/in/a.zip", "log.file.path_2": "theirs", "site": "x", "@collect.source_name": "src",
			"@collect.modified": int64(1767225600123), "@collect.generation": int64(2), "@collect.line": int64(9), "@collect.member": "b.log",
			"@collect.error": event.MarkInvalidBytes,
		})
		sinktest.Equal(t, "resource and times", e.Envelope, map[string]any{
			"host.name": "erp-01", "service.name": "src", "scope": "snapship", "time": uint64(1767225600_000000005), "observed": uint64(time.Now().UnixNano() + 1),
		})

		meta.Fields = map[string]string{"service.name": "erp"}
		e = sendOne(t, meta, event.Record{Data: []byte("a"), Time: time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC)})
		sinktest.Equal(t, "service, and a time before 1970", []any{e.Envelope["service.name"], e.Envelope["time"], e.Fields["@timestamp"], e.Text("@collect.error") != ""},
			[]any{"erp", uint64(0), "1960-01-01T00:00:00Z", true})
	})
}

func TestAnObjectKeepsItsTypesAndDigits(t *testing.T) {
	check := func(value string, want any) {
		t.Helper()
		e := sendOne(t, sinktest.Meta("/f"), event.Record{Data: []byte(`{"\u0061": ` + value + ` }`), Object: true})
		sinktest.Equal[any](t, value, e.Fields["message"], map[string]any{"a": want})
	}
	check(`"\"K\u00f6ln\""`, `"Köln"`)
	check(`"\ud800"`, `\ud800`)
	check(`[true, false, null, {}, []]`, []any{true, false, nil, map[string]any{}, []any{}})
	check(`-9223372036854775808`, int64(math.MinInt64))
	check(`[1.5, 1.10, 2e3, 0.30000000000000004, 0e9]`, []any{1.5, 1.1, 2000.0, 0.30000000000000004, 0.0})
	for _, inexact := range []string{"12345678901234567890", "0.12345678901234567890", "1e999", "1e-999"} {
		check(inexact, inexact)
	}
	for _, size := range []int{100, 127, 128, 16383, 16384, 70_000} {
		check(`["\n`+strings.Repeat("x", size)+`"]`, []any{"\n" + strings.Repeat("x", size)})
	}
	var deep any = "[[1]]"
	for range 29 {
		deep = []any{deep}
	}
	check(strings.Repeat("[", 31)+"1"+strings.Repeat("]", 31), deep)
}

func TestBatchesCanBeSharedAndTakenApart(t *testing.T) {
	for _, compression := range sink.Compressions() {
		r := receive(t, ", maxBatchSize: 100kB, compression: "+compression, func(x *sinktest.Exchange) {
			if x.Position("0300") >= 0 {
				x.Reply(400, string(protowire.AppendString([]byte{0x08, 3, 0x12}, "line too long")))
			} else {
				accept(x)
			}
		})
		lines := sinktest.Numbered(2000)
		got := r.Send(t.Context(), "/f", lines...)
		sinktest.Equal(t, compression, r.Messages(), slices.Concat(lines[:299], lines[300:]))
		sinktest.Equal(t, "reject", []string{got.Rejects[0].Sample, got.Rejects[0].Reason}, []string{"0300", "answered 400 Bad Request with line too long"})

		r.SendFiles(t.Context(), sinktest.Numbered(50))
		for _, e := range r.Events()[1999:] {
			sinktest.Equal(t, "path", e.Text("log.file.path"), "/"+e.Text("message"))
		}
	}
}

func TestAPartialSuccessIsNeitherDeliveredNorRetried(t *testing.T) {
	check := func(status int, body string, delivered int64, reason string) {
		t.Helper()
		r := receive(t, "", sinktest.Replying(status, body))
		got := r.Send(t.Context(), "/f", "a", "b", "c")
		sinktest.Equal(t, "requests, delivered, rejected", []int{r.Requests(), int(got.Delivered), got.Rejected()}, []int{1, int(delivered), 3 - int(delivered)})
		if reason != "" {
			sinktest.Equal(t, "reason", got.Rejects[0].Reason, reason)
		}
	}
	partial := func(rejected int64) string {
		body, _ := proto.Marshal(&collector.ExportLogsServiceResponse{PartialSuccess: &collector.ExportLogsPartialSuccess{RejectedLogRecords: rejected, ErrorMessage: "too old"}})
		return string(body)
	}
	const one = "the sink dropped 1 of the 3 events in a request, without saying which: too old"
	check(204, "", 3, "")
	check(200, partial(0), 3, "")
	check(200, `{"partialSuccess":{}}`, 3, "")
	check(200, partial(1), 0, one)
	check(200, `{"partialSuccess":{"rejectedLogRecords":"1","errorMessage":"too old"}}`, 0, one)
	check(200, partial(3), 0, "the sink refused the event: too old")

	for _, body := range []string{"Welcome to nginx", `{"error":"not logged in"}`, partial(1)[:4]} {
		got := receive(t, "", sinktest.Replying(200, body)).Send(t.Context(), "/f", "a")
		sinktest.Equal(t, body, len(got.Settled) == 0 && strings.Contains(got.Err.Error(), "no acknowledgement"), true)
	}
}

func TestTheCollectors400IsASizeLimit(t *testing.T) {
	refusals := 0
	r := receive(t, ", maxBatchSize: 8000, workers: 1", func(x *sinktest.Exchange) {
		if x.Size > 2500 {
			refusals++
			x.Reply(400, "\x08\x03\x12\x1chttp: request body too large")
		} else {
			x.Reply(200, "")
		}
	})
	sinktest.Equal(t, "delivered", r.Send(t.Context(), "/f", sinktest.Numbered(999)...).Delivered, 999)
	if refusals > 5 {
		t.Errorf("%d refusals", refusals)
	}
}

func TestThePathIsAddedOnce(t *testing.T) {
	for path, want := range map[string]string{"": "/v1/logs", "/otlp/": "/otlp/v1/logs", "/insert/opentelemetry/v1/logs": "/insert/opentelemetry/v1/logs"} {
		r := sinktest.NewRig(t, "type: otlp, url: 'https://sink.test"+path+"'", func(x *sinktest.Exchange) {
			sinktest.Equal(t, "request", []string{x.Request.URL.Path, x.Request.Header.Get("Content-Type")}, []string{want, "application/x-protobuf"})
		})
		sinktest.Equal(t, "check", r.Sink.Check(t.Context()), nil)
	}
}

func TestASampleShowsAnObject(t *testing.T) {
	e := sinktest.Options("type: otlp, "+sinktest.URL, nil, nil).Protocol.NewEncoder(sinktest.Meta("/f"))
	encoded, _ := e.Append(nil, &event.Record{Data: []byte(`{"a":"x","b":[1,2.5,true,null]}`), Object: true})
	sinktest.Equal(t, "sample", string(e.Sample(encoded)), "[a=x b=[1 2.5 true null]]")
}
