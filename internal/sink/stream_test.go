package sink_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func slowly(latency time.Duration) func(*sinktest.Exchange) {
	return func(x *sinktest.Exchange) {
		time.Sleep(latency) // on synctest's clock
		x.Accept()
	}
}

func TestEveryDialectAndCompressionDelivers(t *testing.T) {
	lines := numbered(300)
	for _, kind := range []string{sink.LogScale, sink.Humio, sink.HEC, sink.Splunk, sink.Elasticsearch, sink.HTTP} {
		for _, compression := range sink.Compressions() {
			if kind == sink.Splunk && compression == sink.Deflate {
				continue
			}
			r := newRig(t, sink.Options{Type: kind, Compression: compression, MaxBatchSize: 20_000}, func(x *sinktest.Exchange) {
				want := map[string]string{sink.Auto: "gzip", sink.Gzip: "gzip", sink.Deflate: "deflate"}[compression]
				if got := x.Request.Header.Get("Content-Encoding"); got != want || x.Size > 20_000 {
					t.Errorf("%s, %s: %d bytes with encoding %q", kind, compression, x.Size, got)
				}
				x.Accept()
			})
			got := r.send(t.Context(), "/f", lines...)
			equal(t, kind, got.err, nil)
			equal(t, kind, got.Ack, sink.Ack{Settled: event.Ranges{{First: 1, Last: 300}}, Delivered: 300})
			equal(t, kind, r.messages(), lines)
		}
	}
}

func TestLogScaleGetsAtMost5000EventsARequest(t *testing.T) {
	r := newRig(t, sink.Options{Type: sink.LogScale}, nil)
	r.send(t.Context(), "/f", numbered(5001)...)
	equal(t, "requests and events", []int{r.Requests(), len(r.Events())}, []int{2, 5001})
}

func TestSpansCoverTheRecordsThatWereNotWritten(t *testing.T) {
	r, got := newRig(t, sink.Options{}, nil), &receipt{}
	stream := r.sink.Open(t.Context(), sink.Delivery{Meta: meta("/f"), After: 10, Commit: got.commit})
	for _, n := range []int64{13, 20} {
		equal(t, "write", stream.Write(&event.Record{Data: []byte("x"), Number: n}), nil)
		stream.Flush()
	}
	equal(t, "close", stream.Close(), nil)
	equal(t, "ack", got.Ack, sink.Ack{Settled: event.Ranges{{First: 11, Last: 20}}, Delivered: 2})
}

func TestOnlyDeliveredEventsCountAsMarked(t *testing.T) {
	r := newRig(t, sink.Options{Type: sink.Elasticsearch}, items(`b\xff`, 400, "mapper_parsing_exception"))
	got := r.send(t.Context(), "/f", append([]string{"a\xff", "b\xff", "c\xff"}, numbered(1000)...)...)
	equal(t, "delivered and marked", []int64{got.Delivered, got.Marked}, []int64{1002, 2})
}

func TestAnOversizeEventIsRejectedAlone(t *testing.T) {
	r := newRig(t, sink.Options{Type: sink.LogScale}, nil)
	fits := strings.Repeat("y", 1<<20-200)
	// The quotes are short of the limit until they are escaped.
	got := r.send(t.Context(), "/f", "a", strings.Repeat("x", 2<<20), strings.Repeat(`"`, 600_000), fits, "z")
	equal(t, "error", got.err, nil)
	equal(t, "messages", r.messages(), []string{"a", fits, "z"})
	equal(t, "settled", got.Settled, event.Ranges{{First: 1, Last: 5}})
	if len(got.Rejects) != 2 || got.Rejects[0].Line != 2 || !strings.Contains(got.Rejects[1].Reason, "maxEventSize") {
		t.Errorf("rejects: %+v", got.Rejects)
	}
}

func TestLogScaleCountsAnObjectTwice(t *testing.T) {
	check := func(opts sink.Options, size int, fits bool) {
		t.Helper()
		got, rec := &receipt{}, &event.Record{Data: []byte(`{"a":"` + strings.Repeat("x", size) + `"}`), Object: true, Number: 1}
		stream := newRig(t, opts, nil).sink.Open(t.Context(), sink.Delivery{Meta: meta("/f"), Commit: got.commit})
		equal(t, "passes allOrNothing", stream.Oversize(rec) == "", fits)
		equal(t, "error", errors.Join(stream.Write(rec), stream.Close()), nil)
		equal(t, "delivered and rejected", []bool{got.Delivered == 1, got.rejected() == 1}, []bool{fits, !fits})
	}
	check(sink.Options{Type: sink.LogScale}, 520_000, true)
	check(sink.Options{Type: sink.LogScale}, 530_000, false)
	check(sink.Options{Type: sink.HEC, MaxEventSize: 950_000}, 530_000, false)
	check(sink.Options{Type: sink.LogScale, MaxEventSize: 2 << 20}, 530_000, true)
	check(sink.Options{Type: sink.Splunk}, 530_000, true)
}

func TestAnEventLargerThanABatchGoesAlone(t *testing.T) {
	r := newRig(t, sink.Options{MaxBatchSize: 1000, MaxEventSize: 1 << 20}, nil)
	lines := []string{"a", strings.Repeat("b", 200_000), "c"}
	equal(t, "error", r.send(t.Context(), "/f", lines...).err, nil)
	equal(t, "messages", r.messages(), lines)
	equal(t, "requests", r.Requests(), 3)
}

func TestSendingWaitsForTheLedger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, stored := newRig(t, sink.Options{Workers: 3, MaxBatchSize: 1000}, nil), make(chan struct{})
		commit := func(sink.Ack) error { <-stored; return nil }
		for _, path := range []string{"/a", "/b"} {
			go r.sendAs(t.Context(), sink.Delivery{Meta: meta(path), Commit: commit}, numbered(500)...)
		}
		time.Sleep(time.Minute)
		equal(t, "requests before any commit", r.Requests(), 6)
		close(stored)
		time.Sleep(time.Minute)
		equal(t, "events", len(r.Events()), 1000)
	})
}

func TestAFailedCommitStopsTheStream(t *testing.T) {
	r, fenced := newRig(t, sink.Options{Workers: 2, MaxBatchSize: 1000}, nil), errors.New("fenced")
	got := r.sendAs(t.Context(), sink.Delivery{Meta: meta("/f"), Commit: func(sink.Ack) error { return fenced }}, numbered(500)...)
	if !errors.Is(got.err, fenced) || r.Requests() > 4 {
		t.Errorf("%v after %d requests", got.err, r.Requests())
	}
}

func TestWorkersSendSideBySideUnlessOrdered(t *testing.T) {
	for ordered, want := range map[bool]int64{false: 4, true: 1} {
		synctest.Test(t, func(t *testing.T) {
			var now, most atomic.Int64
			r := newRig(t, sink.Options{MaxBatchSize: 1000}, func(x *sinktest.Exchange) {
				if n := now.Add(1); n >= want {
					most.Store(max(n, most.Load()))
				}
				defer now.Add(-1)
				slowly(time.Duration(10-x.Number%10) * time.Millisecond)(x)
			})
			r.sendAs(t.Context(), sink.Delivery{Meta: meta("/f"), Ordered: ordered}, numbered(200)...)
			equal(t, "requests at once", most.Load(), want)
			equal(t, "in order", slices.IsSorted(r.Values("message")), ordered)
		})
	}
}

func TestSmallFilesShareRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sink.Options{}, slowly(100*time.Millisecond))
		for _, got := range r.sendFiles(t.Context(), numbered(200)) {
			equal(t, "delivered", got.Delivered, 1)
		}
		if r.Requests() > 6 {
			t.Errorf("%d requests", r.Requests())
		}
	})
}

func TestStoppingAwaitsAndCommitsWhatIsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sink.Options{MaxBatchSize: 1000}, slowly(time.Second))
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		got := r.send(ctx, "/f", numbered(500)...)
		equal(t, "error", got.err, context.DeadlineExceeded)
		equal(t, "requests", r.Requests(), 8)
		equal(t, "delivered", got.Delivered, int64(len(r.Events())))
	})
}

func TestCutoffGivesUpAHungRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t, sink.Options{}, (*sinktest.Exchange).Hang), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		got := r.sendAs(ctx, sink.Delivery{Meta: meta("/f"), Cutoff: start.Add(2 * time.Second)}, "a")
		equal(t, "error", got.err, context.DeadlineExceeded)
		equal(t, "time on the test's clock", time.Since(start), 2*time.Second)
	})
}

func TestAHungRequestDoesNotHoldUpAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t, sink.Options{}, (*sinktest.Exchange).Hang), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "error", r.send(ctx, "/f", "a").err, context.DeadlineExceeded)
		equal(t, "time on the test's clock", time.Since(start), 6*time.Second)
	})
}

func TestMaxSendRateSlowsAndDropsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wire atomic.Int64
		r := newRig(t, sink.Options{MaxSendRate: 20_000, Compression: sink.None}, func(x *sinktest.Exchange) {
			wire.Add(x.Request.ContentLength)
			slowly(50 * time.Millisecond)(x)
		})
		start := time.Now()
		equal(t, "delivered", r.send(t.Context(), "/f", numbered(2000)...).Delivered, 2000)
		if rate := float64(wire.Load()) / time.Since(start).Seconds(); rate < 19_000 || rate > 21_000 {
			t.Errorf("%.0f bytes a second on the test's clock", rate)
		}
	})
}
