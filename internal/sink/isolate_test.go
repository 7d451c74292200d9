package sink_test

import (
	"errors"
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
	lines = numbered(n)
	for i := range lines {
		if at(i) {
			lines[i] += "!"
		} else {
			good = append(good, lines[i])
		}
	}
	return lines, good
}

func (r *receipt) rejected() (n int) {
	for _, reject := range r.Rejects {
		n += int(reject.Len())
	}
	return n
}

func (r *receipt) suspect() bool {
	refusal, ok := errors.AsType[*sink.Unavailable](r.err)
	return ok && refusal.Suspect
}

func TestRefusedRecordsAreFoundAndRejected(t *testing.T) {
	check := func(n, maxRequests int, at func(int) bool) {
		t.Helper()
		lines, good := poisoned(n, at)
		for _, kind := range []string{sink.HTTP, sink.Elasticsearch} {
			for _, status := range []int{400, 500} {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, sink.Options{Type: kind, Compression: sink.None}, sinktest.Poison(status, isPoison))
					got := r.send(t.Context(), "/f", lines...)
					equal(t, "error", got.err, nil)
					equal(t, "messages", r.messages(), good)
					equal(t, "delivered and rejected", []int{int(got.Delivered), got.rejected()}, []int{len(good), n - len(good)})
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

func TestASinkThatRefusesEverythingRejectsNothing(t *testing.T) {
	for _, kind := range []string{sink.HTTP, sink.LogScale, sink.Elasticsearch} {
		for _, status := range []int{400, 403, 413, 422, 500} {
			for _, n := range []int{1, 3, 300} {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, sink.Options{Type: kind, Compression: sink.None}, sinktest.Poison(status, isPoison))
					r.send(t.Context(), "/before", "taken")
					lines, _ := poisoned(n, func(int) bool { return true })
					got := r.send(t.Context(), "/f", lines...)
					if len(got.Settled) > 0 || !got.suspect() || r.Requests() > 40 {
						t.Errorf("%s, %d, %d lines: %+v, %v, after %d requests", kind, status, n, got.Ack, got.err, r.Requests())
					}
				})
			}
		}
	}
}

func TestASinkThatStopsTakingRejectsNothing(t *testing.T) {
	for taken := range 12 {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, sink.Options{MaxBatchSize: 1000, Compression: sink.None}, func(x *exchange) {
				if x.Number <= taken {
					slowly(time.Second)(x)
				} else {
					x.Reply(400, "no")
				}
			})
			got := r.send(t.Context(), "/f", numbered(200)...)
			equal(t, "rejected and delivered", []int{got.rejected(), int(got.Delivered)}, []int{0, len(r.Events())})
		})
	}
}

func TestAFlakySinkRejectsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		r := newRig(t, sink.Options{Workers: 1, MaxBatchSize: 2000, Compression: sink.None}, func(x *exchange) {
			if x.Number <= 12 || random.IntN(5) == 0 {
				x.Reply(500, "oops")
			} else {
				x.Accept()
			}
		})
		lines := numbered(300)
		equal(t, "error", r.send(t.Context(), "/f", lines...).err, nil)
		equal(t, "messages", r.messages(), lines)
	})
}

func TestAnOrderedFileGetsPastABatchOfPoison(t *testing.T) {
	for _, kind := range []string{sink.HTTP, sink.Elasticsearch} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, sink.Options{Type: kind, Workers: 1, MaxBatchSize: 1000}, sinktest.Poison(400, isPoison))
			lines, good := poisoned(50, func(i int) bool { return i == 0 || i == 20 })
			lines[0] = strings.Repeat("x", 780) + "!"
			got := r.sendAs(t.Context(), sink.Delivery{Meta: meta("/f"), Ordered: true}, lines...)
			equal(t, "error", got.err, nil)
			equal(t, "messages, in order", r.Values("message"), good)
			equal(t, "rejected", got.rejected(), 2)
		})
	}
}

func TestAFileOfOnePoisonRecordIsRejectedOnceAnotherIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sink.Options{}, sinktest.Poison(400, isPoison))
		time.AfterFunc(time.Second, func() { r.send(t.Context(), "/meanwhile", "good") })
		equal(t, "rejected", r.send(t.Context(), "/f", "bad!").rejected(), 1)

		again := sink.Delivery{Meta: meta("/g"), RefusedAt: time.Now()}
		equal(t, "waits, with nothing taken since its last try", r.sendAs(t.Context(), again, "bad!").suspect(), true)
		r.send(t.Context(), "/between", "good")
		equal(t, "rejected", r.sendAs(t.Context(), again, "bad!").rejected(), 1)
		equal(t, "the next file waits", r.sendAs(t.Context(), again, "bad!").suspect(), true)
	})
}

func TestARefusedFileHoldsUpNoOther(t *testing.T) {
	for _, status := range []int{400, 403, 500} {
		synctest.Test(t, func(t *testing.T) {
			answer := sinktest.Poison(status, isPoison)
			r := newRig(t, sink.Options{Workers: 1}, func(x *exchange) { time.Sleep(time.Second); answer(x) })
			names, good := poisoned(50, func(i int) bool { return i == 32 })
			for i, got := range r.sendFiles(t.Context(), names) {
				equal(t, "error", got.err, nil)
				equal(t, "rejected", got.rejected() == 1, i == 32)
			}
			equal(t, "messages", r.messages(), good)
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
			r := newRig(t, sink.Options{MaxBatchSize: 300 << random.IntN(6), Compression: sink.None}, func(x *exchange) {
				if left.Add(-1) < 0 {
					x.Reply(503, "")
				} else {
					answer(x)
				}
			})
			got := r.sendAs(t.Context(), sink.Delivery{Meta: meta("/f"), Ordered: seed%2 == 0}, lines...)
			arrived := r.messages()
			equal(t, "delivered", int(got.Delivered), len(slices.Compact(slices.Clone(arrived))))
			equal(t, "no repeat", int(got.Delivered), len(arrived))
			settled := 0
			for i, line := range lines {
				if has := got.Settled.Has(int64(i + 1)); has {
					settled++
				} else if got.err == nil || slices.Contains(arrived, line) {
					t.Errorf("seed %d: %s is not settled", seed, line)
				}
				if got.Settled.Has(int64(i+1)) && !slices.Contains(arrived, line) && !strings.HasSuffix(line, "!") {
					t.Errorf("seed %d: %s was rejected", seed, line)
				}
			}
			equal(t, "settled", settled, int(got.Delivered)+got.rejected())
		})
	}
}
