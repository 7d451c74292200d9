package sink_test

import (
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

func TestAnEventThatIsTooLargeByItselfIsRejected(t *testing.T) {
	large := strings.Repeat("x", 5000)
	for _, lines := range [][]string{{large, "a"}, {"a", large}} {
		r := sinktest.NewRig(t, sinktest.HTTP, func(x *sinktest.Exchange) {
			if x.Size > len(large) {
				x.Reply(413, "")
			} else {
				x.Accept()
			}
		})
		sinktest.Equal(t, "rejected", r.Send(t.Context(), "/f", lines...).Rejected(), 1)
		sinktest.Equal(t, "messages", r.Messages(), []string{"a"})
	}
}

func TestScatteredAnswersStayWithinALedgerItem(t *testing.T) {
	r := sinktest.NewRig(t, sinktest.Elasticsearch, func(x *sinktest.Exchange) {
		refuse := false
		x.Items(func(sinktest.Event) (int, string) {
			if refuse = !refuse; refuse {
				return 403, "security_exception"
			}
			return 201, ""
		})
	})
	got := r.Send(t.Context(), "/f", sinktest.Numbered(2000)...)
	sinktest.Equal(t, "spans and delivered", []int{len(got.Settled), int(got.Delivered)}, []int{400, 400})
	sinktest.Equal(t, "first span", got.Settled[0], event.Range{First: 2, Last: 2})
}

func TestASizeLimitIsRemembered(t *testing.T) {
	var refusals atomic.Int64
	r := sinktest.NewRig(t, sinktest.HTTP+", maxBatchSize: 8000, workers: 1", func(x *sinktest.Exchange) {
		if x.Size > 2500 {
			refusals.Add(1)
			x.Reply(413, "")
		} else {
			x.Accept()
		}
	})
	lines := sinktest.Numbered(999)
	r.Send(t.Context(), "/f", lines...)
	sinktest.Equal(t, "messages, in order", r.Values("message"), lines)
	if refusals.Load() > 5 {
		t.Errorf("%d refusals", refusals.Load())
	}
}

func TestRetryAfterHoldsAllFiles(t *testing.T) {
	for _, header := range []string{"20", "Sat, 01 Jan 2000 00:00:20 GMT"} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			r := sinktest.NewRig(t, sinktest.HTTP, func(x *sinktest.Exchange) {
				if x.Number > 1 && time.Since(start) < 20*time.Second {
					t.Errorf("a request after %v", time.Since(start))
				}
				sinktest.Once(sinktest.Replying(429, "", "Retry-After", header))(x)
			})
			go r.Send(t.Context(), "/a", "a")
			synctest.Wait()
			r.Send(t.Context(), "/b", "b")
			synctest.Wait()
			sinktest.Equal(t, "messages", r.Messages(), []string{"a", "b"})
		})
	}
}

func TestALongRetryAfterIsLeftToTheLedger(t *testing.T) {
	r := sinktest.NewRig(t, sinktest.HTTP, sinktest.Replying(503, "", "Retry-After", "600"))
	refusal, ok := errors.AsType[*sink.Unavailable](r.Send(t.Context(), "/f", "a").Err)
	if !ok || refusal.RetryAfter != 10*time.Minute {
		t.Errorf("%+v", refusal)
	}
}

func TestADeadSinkIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var up atomic.Bool
		r := sinktest.NewRig(t, sinktest.HTTP, func(x *sinktest.Exchange) {
			if !up.Load() {
				x.Drop()
			}
			x.Accept()
		})
		r.Send(t.Context(), "/first", "a")
		before := r.Requests()
		for range 10 {
			r.Send(t.Context(), "/f", "a")
		}
		sinktest.Equal(t, "requests", r.Requests()-before, 10)
		up.Store(true)
		sinktest.Equal(t, "error", r.Send(t.Context(), "/f", "a").Err, nil)
		accepted, failed := r.Sink.Requests()
		sinktest.Equal(t, "accepted and failed", []int{int(accepted), int(failed)}, []int{1, before + 10})
	})
}

func TestOnlyAutoGivesUpCompression(t *testing.T) {
	for compression, delivered := range map[string]int64{sink.Auto: 1, sink.Gzip: 0} {
		r := sinktest.NewRig(t, sinktest.HTTP+", compression: "+compression, func(x *sinktest.Exchange) {
			if x.Request.Header.Get("Content-Encoding") != "" {
				x.Reply(415, "")
			} else {
				x.Accept()
			}
		})
		sinktest.Equal(t, compression, r.Send(t.Context(), "/f", "a").Delivered, delivered)
	}
}

func TestARefusalOfZstdNamesTheSetting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := sinktest.NewRig(t, sinktest.Elasticsearch+", compression: zstd", sinktest.Replying(400, "x_content_parse_exception"))
		got := r.Send(t.Context(), "/f", "a", "b")
		if len(got.Settled) > 0 || !strings.Contains(got.Err.Error(), "compression: gzip") {
			t.Errorf("%+v, %v", got.Ack, got.Err)
		}
	})
}

func TestAFullBatchCanBeTakenApart(t *testing.T) {
	lines := sinktest.Numbered(1500)
	for _, compression := range sink.Compressions() {
		r := sinktest.NewRig(t, sinktest.LogScale+", maxBatchSize: 100000, workers: 1, compression: "+compression, func(x *sinktest.Exchange) {
			switch at := x.Position("0300"); {
			case compression == sink.Auto && x.Request.Header.Get("Content-Encoding") != "":
				x.Reply(415, "")
			case at >= 0:
				x.StopAt(at, 400, 6)
			default:
				x.Accept()
			}
		})
		got := r.Send(t.Context(), "/f", lines...)
		sinktest.Equal(t, compression, r.Values("message"), slices.Concat(lines[:299], lines[300:]))
		if len(got.Rejects) != 1 || !strings.HasPrefix(got.Rejects[0].Sample, `{"event":"0300"`) {
			t.Errorf("%s: %+v", compression, got.Rejects)
		}
	}
}
