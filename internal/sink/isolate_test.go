package sink_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func isPoison(e sinktest.Event) bool { return strings.HasSuffix(e.Text("message"), "!") }

// poisoned returns n lines, of which those at some positions are poison, and the others by themselves.
func poisoned(n int, at func(i int) bool) (lines, good []string) {
	lines = sinktest.Numbered(n)
	for i := range lines {
		if at(i) {
			lines[i] += "!"
		} else {
			good = append(good, lines[i])
		}
	}
	return lines, good
}

func TestRefusedRecordsAreFoundAndRejected(t *testing.T) {
	check := func(n, maxRequests int, at func(int) bool) {
		t.Helper()
		lines, good := poisoned(n, at)
		for _, kind := range []string{sinktest.HTTP, sinktest.Elasticsearch} {
			for _, status := range []int{400, 500} {
				synctest.Test(t, func(t *testing.T) {
					r := sinktest.NewRig(t, kind+", compression: none", sinktest.Poison(status, isPoison))
					got := r.Send(t.Context(), "/f", lines...)
					sinktest.Equal(t, "error", got.Err, nil)
					sinktest.Equal(t, "messages", r.Messages(), good)
					sinktest.Equal(t, "delivered and rejected", []int{int(got.Delivered), got.Rejected()}, []int{len(good), n - len(good)})
					if r.Requests() > maxRequests {
						t.Errorf("%s, %d: %d requests for %d of %d", kind, status, r.Requests(), n-len(good), n)
					}
				})
			}
		}
	}
	check(1000, 40, func(i int) bool { return i == 0 })
	check(1000, 40, func(i int) bool { return i == 777 })
	check(1000, 40, func(i int) bool { return i == 999 })
	check(3, 30, func(i int) bool { return i > 0 })
	check(100, 9*50, func(i int) bool { return i%2 == 0 })
	check(300, 7*100, func(i int) bool { return i < 100 })
	check(300, 7*100, func(i int) bool { return i/100 == 1 })
}

func TestASinkThatStopsTakingRejectsNothing(t *testing.T) {
	for taken := range 12 {
		synctest.Test(t, func(t *testing.T) {
			r := sinktest.NewRig(t, sinktest.HTTP+", maxBatchSize: 1000, compression: none", func(x *sinktest.Exchange) {
				if x.Number <= taken {
					slowly(time.Second)(x)
				} else {
					x.Reply(400, "no")
				}
			})
			got := r.Send(t.Context(), "/f", sinktest.Numbered(200)...)
			sinktest.Equal(t, "rejected and delivered", []int{got.Rejected(), int(got.Delivered)}, []int{0, len(r.Events())})
		})
	}
}

// naming returns, by sink, an Answer that says which events are wrong.
func naming(isWrong func(sinktest.Event) bool) map[string]func(*sinktest.Exchange) {
	splunk := func(x *sinktest.Exchange) {
		if at := slices.IndexFunc(x.Events, isWrong); at >= 0 {
			x.StopAt(at, 400, 6)
		} else {
			x.Accept()
		}
	}
	index := func(x *sinktest.Exchange) {
		x.Items(func(e sinktest.Event) (int, string) {
			if isWrong(e) {
				return 400, "mapper_parsing_exception"
			}
			return 201, ""
		})
	}
	return map[string]func(*sinktest.Exchange){sinktest.Splunk: splunk, sinktest.Elasticsearch: index}
}

func TestASinkThatBlamesEveryRecordRejectsNothing(t *testing.T) {
	answers := naming(func(sinktest.Event) bool { return true })
	answers[sinktest.HTTP] = sinktest.Replying(413, "")
	for kind, answer := range answers {
		for _, lines := range [][]string{{strings.Repeat("x", 5000)}, sinktest.Numbered(3), sinktest.Numbered(1000)} {
			synctest.Test(t, func(t *testing.T) {
				r := sinktest.NewRig(t, kind, answer)
				if got := r.Send(t.Context(), "/f", lines...); !got.Suspect() || len(got.Settled) > 0 || r.Requests() > 40 {
					t.Errorf("%s, %d lines: %+v, %v, after %d requests", kind, len(lines), got.Ack, got.Err, r.Requests())
				}
			})
		}
	}
}

func TestBlamedRecordsAreRejectedWhereverTheyStand(t *testing.T) {
	for kind, answer := range naming(isPoison) {
		for bad := range 15 { // four records, of which one at least is good
			for _, size := range []int{100_000, 300} {
				synctest.Test(t, func(t *testing.T) {
					lines, good := poisoned(4, func(i int) bool { return bad>>i&1 == 1 })
					r := sinktest.NewRig(t, fmt.Sprint(kind, ", maxEventSize: 1000, maxBatchSize: ", size), answer)
					got := r.Send(t.Context(), "/f", lines...)
					sinktest.Equal(t, "messages", r.Messages(), good)
					if size == 300 && bad != 8 {
						return // a whole batch of them waits for a later record
					}
					sinktest.Equal(t, fmt.Sprint("rejected of ", lines, got.Err), got.Rejected(), 4-len(good))
				})
			}
		}
	}
}

func TestOneTakenRecordProvesAllFilesThatWereBlamedBefore(t *testing.T) {
	for kind, answer := range naming(isPoison) {
		synctest.Test(t, func(t *testing.T) {
			r, again := sinktest.NewRig(t, kind, answer), sink.Delivery{Meta: sinktest.Meta("/f"), RefusedAt: time.Now()}
			sinktest.Equal(t, "waits, with nothing taken", r.SendAs(t.Context(), again, "bad!").Suspect(), true)
			r.Send(t.Context(), "/between", "good")
			for range 3 {
				sinktest.Equal(t, "rejected", r.SendAs(t.Context(), again, "bad!", "worse!").Rejected(), 2)
			}
		})
	}
}

func TestAFlakySinkRejectsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		r := sinktest.NewRig(t, sinktest.HTTP+", workers: 1, maxBatchSize: 2000, compression: none", func(x *sinktest.Exchange) {
			if x.Number <= 12 || random.IntN(5) == 0 {
				x.Reply(500, "oops")
			} else {
				x.Accept()
			}
		})
		lines := sinktest.Numbered(300)
		sinktest.Equal(t, "error", r.Send(t.Context(), "/f", lines...).Err, nil)
		sinktest.Equal(t, "messages", r.Messages(), lines)
	})
}

func TestAnOrderedFileGetsPastABatchOfPoison(t *testing.T) {
	for _, kind := range []string{sinktest.HTTP, sinktest.Elasticsearch} {
		synctest.Test(t, func(t *testing.T) {
			r := sinktest.NewRig(t, kind+", workers: 1, maxBatchSize: 1000", sinktest.Poison(400, isPoison))
			lines, good := poisoned(50, func(i int) bool { return i == 0 || i == 20 })
			lines[0] = strings.Repeat("x", 780) + "!"
			got := r.SendAs(t.Context(), sink.Delivery{Meta: sinktest.Meta("/f"), Ordered: true}, lines...)
			sinktest.Equal(t, "error", got.Err, nil)
			sinktest.Equal(t, "messages, in order", r.Values("message"), good)
			sinktest.Equal(t, "rejected", got.Rejected(), 2)
		})
	}
}

func TestAFileOfOnePoisonRecordIsRejectedOnceAnotherIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := sinktest.NewRig(t, sinktest.HTTP, sinktest.Poison(400, isPoison))
		time.AfterFunc(time.Second/2, func() { r.Send(t.Context(), "/meanwhile", "good") })
		sinktest.Equal(t, "rejected", r.Send(t.Context(), "/f", "bad!").Rejected(), 1)

		again := sink.Delivery{Meta: sinktest.Meta("/g"), RefusedAt: time.Now()}
		sinktest.Equal(t, "waits, with nothing taken since its last try", r.SendAs(t.Context(), again, "bad!").Suspect(), true)
		sinktest.Equal(t, "time for which it held up its source", time.Since(again.RefusedAt), time.Second)
		r.Send(t.Context(), "/between", "good")
		sinktest.Equal(t, "rejected", r.SendAs(t.Context(), again, "bad!").Rejected(), 1)
		sinktest.Equal(t, "the next file waits", r.SendAs(t.Context(), again, "bad!").Suspect(), true)
	})
}

func TestARefusedFileHoldsUpNoOther(t *testing.T) {
	for _, status := range []int{400, 403, 500} {
		synctest.Test(t, func(t *testing.T) {
			answer := sinktest.Poison(status, isPoison)
			r := sinktest.NewRig(t, sinktest.HTTP+", workers: 1", func(x *sinktest.Exchange) { time.Sleep(time.Second); answer(x) })
			names, good := poisoned(50, func(i int) bool { return i == 32 })
			for i, got := range r.SendFiles(t.Context(), names) {
				sinktest.Equal(t, "error", got.Err, nil)
				sinktest.Equal(t, "rejected", got.Rejected() == 1, i == 32)
			}
			sinktest.Equal(t, "messages", r.Messages(), good)
		})
	}
}

func TestEvenAShortTryRejectsSome(t *testing.T) {
	for _, status := range []int{400, 500} {
		synctest.Test(t, func(t *testing.T) {
			answer := sinktest.Poison(status, isPoison)
			r := sinktest.NewRig(t, sinktest.HTTP, func(x *sinktest.Exchange) { time.Sleep(500 * time.Millisecond); answer(x) })
			ctx, cancel := context.WithTimeout(t.Context(), 12*time.Second)
			defer cancel()
			lines, _ := poisoned(30, func(i int) bool { return i%3 == 1 })
			got := r.SendAs(ctx, sink.Delivery{Meta: sinktest.Meta("/f"), Cutoff: time.Now().Add(17 * time.Second)}, lines...)
			sinktest.Equal(t, "any rejected", got.Rejected() > 0, true)
		})
	}
}

// However a search is cut short, the receipt holds what arrived, and rejects only poison.
func TestAnInterruptedSearchKeepsItsCounts(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			lines, _ := poisoned(60, func(int) bool { return random.IntN(1+int(seed%7)) == 0 })
			var left atomic.Int64
			left.Store(random.Int64N(150))
			answer := sinktest.Poison(400, isPoison)
			r := sinktest.NewRig(t, fmt.Sprint(sinktest.HTTP, ", compression: none, maxBatchSize: ", 300<<random.IntN(6)), func(x *sinktest.Exchange) {
				if left.Add(-1) < 0 {
					x.Reply(503, "")
				} else {
					answer(x)
				}
			})
			got := r.SendAs(t.Context(), sink.Delivery{Meta: sinktest.Meta("/f"), Ordered: seed%2 == 0}, lines...)
			arrived := r.Messages()
			sinktest.Equal(t, "delivered", int(got.Delivered), len(slices.Compact(slices.Clone(arrived))))
			sinktest.Equal(t, "no repeat", int(got.Delivered), len(arrived))
			settled := 0
			for i, line := range lines {
				if has := got.Settled.Has(int64(i + 1)); has {
					settled++
				} else if got.Err == nil || slices.Contains(arrived, line) {
					t.Errorf("seed %d: %s is not settled", seed, line)
				}
				if got.Settled.Has(int64(i+1)) && !slices.Contains(arrived, line) && !strings.HasSuffix(line, "!") {
					t.Errorf("seed %d: %s was rejected", seed, line)
				}
			}
			sinktest.Equal(t, "settled", settled, int(got.Delivered)+got.Rejected())
		})
	}
}
