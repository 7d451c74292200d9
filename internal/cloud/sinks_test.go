package cloud_test

import (
	"slices"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func (r *rig) sendTo(sinks ...string) {
	source := r.sources["exports"]
	source.Sinks = sinks
	r.sources["exports"] = source
}

func (r *rig) arrivedInOther(want ...string) {
	r.Helper()
	if got := slices.Sorted(slices.Values(r.other.Values("message"))); !slices.Equal(got, want) {
		r.Fatalf("the other sink has %q, want %q", got, want)
	}
}

func (r *rig) itemFor(sink string) ledger.Item {
	r.Helper()
	items := r.items()
	i := slices.IndexFunc(items, func(item ledger.Item) bool { return item.Sink == sink })
	if i < 0 {
		r.Fatalf("no item is for %s: %+v", sink, items)
	}
	return items[i]
}

func unauthorized(x *sinktest.Exchange) { x.Reply(401, "") }

func TestOneObjectGoesToTwoSinksAndExpiresAfterBoth(t *testing.T) {
	for _, sinks := range [][]string{{"out", "other"}, {"other", "out"}} {
		test(t, func(r *rig) {
			r.sendTo(sinks...)
			r.other.Answer = unauthorized
			shipped := r.ship(droptest.Hashed("/a.log", []byte("one\n")))
			r.handle(shipped)
			r.handle(shipped)
			r.arrived("message", "one")
			if item := r.itemFor("other"); item.State != ledger.Waiting || r.expires(item.Object) {
				r.Errorf("the object may expire, or the item does not wait: %+v", item)
			}

			r.other.Answer = nil
			r.sweep(time.Hour, 1)
			r.sweep(time.Hour, 0)
			r.arrived("message", "one")
			r.arrivedInOther("one")
			if !r.expires(r.itemFor("out").Object) || len(r.items()) != 2 {
				r.Errorf("the object stays, or there are not two items: %+v", r.items())
			}
		})
	}
}

func TestAnObjectThatTheSweepFindsGoesToBothSinks(t *testing.T) {
	test(t, func(r *rig) {
		r.sendTo("out", "other")
		r.include("in/*")
		r.put("in/a.log", "one\n")
		r.list()
		r.sweep(time.Minute, 1)
		r.arrived("message", "one")
		r.arrivedInOther("one")
	})
}

func TestALaterSinkGetsNewFilesUntilItIsFilled(t *testing.T) {
	test(t, func(r *rig) {
		old := r.ship(droptest.File("/a.log", []byte("old\n")))
		r.handle(old)
		before := r.itemFor("out")
		r.sendTo("other", "out")
		r.handle(old)
		r.handle(r.ship(droptest.File("/b.log", []byte("new\n"))))
		r.arrivedInOther("new")

		lacking := slices.DeleteFunc(r.items(), func(item ledger.Item) bool { return !r.sources["exports"].Lacks(&item, "other") })
		if len(lacking) != 1 || lacking[0].ID() != before.ID() {
			r.Fatalf("these lack the sink: %+v", lacking)
		}
		_, err := ledger.AddSink(r.Context(), r.ledger, lacking[0], "other")
		r.must(err)
		r.other.Answer = unauthorized
		r.sweep(time.Minute, 1)
		if r.expires(before.Object) {
			r.Error("the object may expire while the new sink waits")
		}
		r.other.Answer = nil
		r.sweep(time.Hour, 1)
		r.arrived("message", "new", "old")
		r.arrivedInOther("new", "old")
		if !r.expires(before.Object) {
			r.Error("the object stays")
		}
	})
}

func TestAChangedSinkTakesOverAndARemovedOneWaits(t *testing.T) {
	test(t, func(r *rig) {
		done := r.ship(droptest.File("/a.log", []byte("done\n")))
		r.handle(done)
		r.receiver.Answer = unauthorized
		r.handle(r.ship(droptest.File("/b.log", []byte("waited\n"))))
		r.sendTo("out", "other")
		r.handle(r.ship(droptest.File("/c.log", []byte("both\n"))))

		r.sendTo("other")
		r.handle(done)
		r.sweep(time.Hour, 2)
		r.arrivedInOther("both", "waited")
		r.item("/c.log", ledger.Waiting, "no longer has the sink out")
	})
}
