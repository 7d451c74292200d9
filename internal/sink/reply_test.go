package sink_test

import (
	"context"
	"errors"
	"net/http"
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

type exchange = sinktest.Exchange

func replying(status int, body string, headers ...string) func(*exchange) {
	return func(x *exchange) { x.Reply(status, body, headers...) }
}

// once gives an answer to the first request, and accepts the others.
func once(answer func(*exchange)) func(*exchange) {
	return func(x *exchange) {
		if x.Number == 1 {
			answer(x)
		} else {
			x.Accept()
		}
	}
}

func items(message string, status int, errorType string) func(*exchange) {
	return func(x *exchange) {
		x.Items(func(e sinktest.Event) (int, string) {
			if e.Text("message") == message {
				return status, errorType
			}
			return http.StatusCreated, ""
		})
	}
}

func position(x *exchange, message string) int {
	return slices.IndexFunc(x.Events, func(e sinktest.Event) bool { return e.Text("message") == message })
}

func TestReplies(t *testing.T) {
	// check sends a, b and c. The receipt must agree with what the receiver has.
	check := func(kind string, answer func(*exchange), arrived, rejected, waitsFor string) {
		t.Helper()
		var r rig
		var got *receipt
		synctest.Test(t, func(t *testing.T) {
			r = newRig(t, sink.Options{Type: kind}, answer)
			got = r.send(t.Context(), "/f", "a", "b", "c")
		})
		equal(t, "arrived", strings.Join(r.messages(), ""), arrived)
		equal(t, "delivered", got.Delivered, int64(len(arrived)))
		var names strings.Builder
		for _, reject := range got.Rejects {
			names.WriteString("abc"[reject.First-1 : reject.Last])
		}
		equal(t, "rejected", names.String(), rejected)
		for i, name := range "abc" {
			equal(t, "settled "+string(name), got.Settled.Has(int64(i+1)), strings.ContainsRune(arrived+rejected, name))
		}
		_, waits := errors.AsType[*sink.Unavailable](got.err)
		if waits != (waitsFor != "") || got.err != nil && !strings.Contains(got.err.Error(), waitsFor) {
			t.Errorf("error %v, want %q", got.err, waitsFor)
		}
	}
	for _, kind := range []string{sink.HTTP, sink.LogScale, sink.Splunk, sink.Elasticsearch} {
		for _, status := range []int{408, 413, 415, 429, 500, 502, 503, 504} {
			check(kind, once(replying(status, "")), "abc", "", "")
		}
		check(kind, once((*exchange).Hang), "abc", "", "")
		check(kind, once((*exchange).Drop), "abc", "", "")
		check(kind, (*exchange).Hang, "", "", "no answer in 30s")
		check(kind, replying(503, "busy"), "", "", "503 Service Unavailable with busy")
		check(kind, replying(413, ""), "", "", "413")
		check(kind, once((*exchange).LoginPage), "", "", "a web page")
		check(kind, once(replying(302, "", "Location", "https://sso.test/login?ticket=1")), "", "", "redirect to https://sso.test/login,")
		check(kind, once(replying(401, "")), "", "", "credentials")
		check(kind, once(replying(404, "")), "", "", "check url")
		check(kind, replying(400, "unheard of"), "", "", "unheard of")
		check(kind, once(replying(400, "")), "abc", "", "")
		check(kind, once(replying(207, "{}")), "", "", "no acknowledgement")
	}
	kept := func(status int, body string, headers ...string) func(*exchange) {
		return func(x *exchange) { x.Keep(x.Events...); x.Reply(status, body, headers...) }
	}
	check(sink.HTTP, kept(204, ""), "abc", "", "")
	check(sink.HTTP, kept(200, "OK", "Content-Type", "text/html"), "abc", "", "")
	check(sink.LogScale, kept(200, "{}"), "abc", "", "")
	check(sink.LogScale, replying(200, "Welcome to nginx"), "", "", "no acknowledgement")

	stopAt := func(n, status, code int) func(*exchange) {
		return once(func(x *exchange) { x.StopAt(n, status, code) })
	}
	for _, code := range []int{6, 12, 13, 15} {
		check(sink.Splunk, stopAt(1, 400, code), "ac", "b", "")
	}
	check(sink.Splunk, stopAt(2, 400, 6), "ab", "c", "")
	check(sink.Splunk, stopAt(2, 503, 9), "abc", "", "")
	check(sink.Splunk, stopAt(1, 400, 99), "abc", "", "")
	check(sink.Splunk, kept(200, `{"code":24}`), "abc", "", "")
	check(sink.Splunk, replying(200, `{"code":9}`), "", "", "no acknowledgement")
	check(sink.Splunk, replying(400, `{"text":"Incorrect index","code":7,"invalid-event-number":1}`), "", "", "Incorrect index")
	check(sink.Splunk, replying(400, `{"code":6,"invalid-event-number":3}`), "", "", "400")
	check(sink.Splunk, replying(400, `{"code":10}`), "", "", "indexer acknowledgement")
	check(sink.Splunk, func(x *exchange) {
		if position(x, "b") >= 0 {
			x.Reply(400, `{"code":6}`)
		} else {
			x.Accept()
		}
	}, "ac", "b", "")

	check(sink.Elasticsearch, items("b", 400, "mapper_parsing_exception"), "ac", "b", "")
	check(sink.Elasticsearch, once(items("b", 429, "es_rejected_execution_exception")), "abc", "", "")
	check(sink.Elasticsearch, items("b", 429, "cluster_block_exception"), "ac", "", "cluster_block_exception")
	check(sink.Elasticsearch, items("a", 404, "index_not_found_exception"), "bc", "", "index_not_found_exception")
	check(sink.Elasticsearch, items("a", 503, "unavailable_shards_exception"), "bc", "", "unavailable_shards_exception")
	check(sink.Elasticsearch, items("a", 500, "i_o_exception"), "bc", "", "i_o_exception")
	check(sink.Elasticsearch, items("a", 400, "illegal_argument_exception"), "bc", "a", "")
	check(sink.Elasticsearch, items("a", 400, "script_exception"), "bc", "a", "")
	check(sink.Elasticsearch, items("b", 500, "fail_processor_exception"), "ac", "b", "")
	check(sink.Elasticsearch, items("c", 500, "find_match"), "ab", "c", "")
	second := func(errors, item string) func(*exchange) {
		return func(x *exchange) {
			x.Keep(x.Events[0], x.Events[2])
			x.Reply(200, `{"errors":`+errors+`,"items":[{"create":{"status":201}},{"create":`+item+`},{"create":{"status":201}}]}`)
		}
	}
	check(sink.Elasticsearch, second("false", `{"status":201,"failure_store":"used"}`), "ac", "b", "")
	check(sink.Elasticsearch, second("true", `{"status":400,"error":{"type":"illegal_argument_exception","reason":"pipeline with id [x] does not exist"}}`), "ac", "", "pipeline with id")
	check(sink.Elasticsearch, once(func(x *exchange) { x.Keep(x.Events...); x.Drop() }), "abc", "", "")
	check(sink.Elasticsearch, replying(200, `{"errors":true,"items":[]}`), "", "", "no acknowledgement")
	check(sink.Elasticsearch, replying(200, `{"ok":1}`), "", "", "no acknowledgement")
}

func TestBulkAsksForWhatItReads(t *testing.T) {
	r := newRig(t, sink.Options{Type: sink.Elasticsearch}, func(x *exchange) {
		for _, member := range []string{"items.*.failure_store", "items.*.error.caused_by.reason"} {
			equal(t, member, slices.Contains(strings.Split(x.Request.URL.Query().Get("filter_path"), ","), member), true)
		}
		x.Reply(200, `{"errors":true,"items":[{"create":{"status":400,"error":{"type":"mapper_parsing_exception",`+
			`"reason":"failed to parse","caused_by":{"reason":"field name cannot be an empty string"}}}}]}`)
	})
	equal(t, "reason", r.send(t.Context(), "/f", "a").Rejects[0].Reason, "mapper_parsing_exception: failed to parse: field name cannot be an empty string")
}

func TestAnEventThatIsTooLargeByItselfIsRejected(t *testing.T) {
	r := newRig(t, sink.Options{}, replying(413, ""))
	equal(t, "rejected", r.send(t.Context(), "/f", strings.Repeat("x", 5000)).rejected(), 1)
}

func TestARejectKeepsItsPlaceAndSample(t *testing.T) {
	r := newRig(t, sink.Options{Type: sink.Elasticsearch}, items("b", 400, "document_parsing_exception"))
	got := &receipt{}
	stream := r.sink.Open(t.Context(), sink.Delivery{Meta: meta("/f"), Commit: got.commit})
	for i, line := range []string{"a", "b", "c"} {
		equal(t, "write", stream.Write(&event.Record{Data: []byte(line), Number: int64(i + 1), Line: 7, Member: line + ".log"}), nil)
	}
	equal(t, "close", stream.Close(), nil)
	reject := got.Rejects[0]
	if reject.First != 2 || reject.Line != 7 || reject.Member != "b.log" || !strings.HasPrefix(reject.Sample, `{"message":"b"`) || !strings.HasPrefix(reject.Reason, "document_parsing_exception") {
		t.Errorf("%+v", reject)
	}
}

func TestScatteredAnswersStayWithinALedgerItem(t *testing.T) {
	r := newRig(t, sink.Options{Type: sink.Elasticsearch}, func(x *exchange) {
		refuse := false
		x.Items(func(sinktest.Event) (int, string) {
			if refuse = !refuse; refuse {
				return 403, "security_exception"
			}
			return 201, ""
		})
	})
	got := r.send(t.Context(), "/f", numbered(2000)...)
	equal(t, "spans and delivered", []int{len(got.Settled), int(got.Delivered)}, []int{400, 400})
	equal(t, "first span", got.Settled[0], event.Range{First: 2, Last: 2})
}

func TestASizeLimitIsRemembered(t *testing.T) {
	var refusals atomic.Int64
	r := newRig(t, sink.Options{MaxBatchSize: 8000, Workers: 1}, func(x *exchange) {
		if x.Size > 2500 {
			refusals.Add(1)
			x.Reply(413, "")
		} else {
			x.Accept()
		}
	})
	lines := numbered(999)
	r.send(t.Context(), "/f", lines...)
	equal(t, "messages, in order", r.Values("message"), lines)
	if refusals.Load() > 5 {
		t.Errorf("%d refusals", refusals.Load())
	}
}

func TestRetryAfterHoldsAllFiles(t *testing.T) {
	for _, header := range []string{"20", "Sat, 01 Jan 2000 00:00:20 GMT"} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			r := newRig(t, sink.Options{}, func(x *exchange) {
				if x.Number > 1 && time.Since(start) < 20*time.Second {
					t.Errorf("a request after %v", time.Since(start))
				}
				once(replying(429, "", "Retry-After", header))(x)
			})
			go r.send(t.Context(), "/a", "a")
			synctest.Wait()
			r.send(t.Context(), "/b", "b")
			synctest.Wait()
			equal(t, "messages", r.messages(), []string{"a", "b"})
		})
	}
}

func TestALongRetryAfterIsLeftToTheLedger(t *testing.T) {
	r := newRig(t, sink.Options{}, replying(503, "", "Retry-After", "600"))
	refusal, ok := errors.AsType[*sink.Unavailable](r.send(t.Context(), "/f", "a").err)
	if !ok || refusal.RetryAfter != 10*time.Minute {
		t.Errorf("%+v", refusal)
	}
}

func TestADeadSinkIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var up atomic.Bool
		r := newRig(t, sink.Options{}, func(x *exchange) {
			if !up.Load() {
				x.Drop()
			}
			x.Accept()
		})
		r.send(t.Context(), "/first", "a")
		before := r.Requests()
		for range 10 {
			r.send(t.Context(), "/f", "a")
		}
		equal(t, "requests", r.Requests()-before, 10)
		up.Store(true)
		equal(t, "error", r.send(t.Context(), "/f", "a").err, nil)
	})
}

func TestAnExpiredTokenIsReadAgain(t *testing.T) {
	token := "old"
	r := newRig(t, sink.Options{Token: func(_ context.Context, refresh bool) (string, error) {
		if refresh {
			token = "new"
		}
		return token, nil
	}}, func(x *exchange) {
		if x.Request.Header.Get("Authorization") == "Bearer new" {
			x.Accept()
		} else {
			x.Reply(401, "")
		}
	})
	equal(t, "error", r.send(t.Context(), "/f", "a").err, nil)
	equal(t, "messages", r.messages(), []string{"a"})
}

func TestOnlyAutoGivesUpCompression(t *testing.T) {
	for compression, delivered := range map[string]int64{sink.Auto: 1, sink.Gzip: 0} {
		r := newRig(t, sink.Options{Compression: compression}, func(x *exchange) {
			if x.Request.Header.Get("Content-Encoding") != "" {
				x.Reply(415, "")
			} else {
				x.Accept()
			}
		})
		equal(t, compression, r.send(t.Context(), "/f", "a").Delivered, delivered)
	}
}

func TestAFullBatchCanBeTakenApart(t *testing.T) {
	lines := numbered(1500)
	for _, compression := range sink.Compressions() {
		r := newRig(t, sink.Options{Type: sink.HEC, Compression: compression, MaxBatchSize: 100_000, Workers: 1}, func(x *exchange) {
			switch at := position(x, "0300"); {
			case compression == sink.Auto && x.Request.Header.Get("Content-Encoding") != "":
				x.Reply(415, "")
			case at >= 0:
				x.StopAt(at, 400, 6)
			default:
				x.Accept()
			}
		})
		got := r.send(t.Context(), "/f", lines...)
		equal(t, compression, r.Values("message"), slices.Concat(lines[:299], lines[300:]))
		if len(got.Rejects) != 1 || !strings.HasPrefix(got.Rejects[0].Sample, `{"event":"0300"`) {
			t.Errorf("%s: %+v", compression, got.Rejects)
		}
	}
}
