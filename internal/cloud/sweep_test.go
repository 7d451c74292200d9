package cloud_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/cloud"
	"github.com/snapship/snapship/internal/cloud/sweep"
	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func unavailable(x *sinktest.Exchange) { x.Reply(http.StatusServiceUnavailable, "down") }

func TestAHandedOffFileGoesOn(t *testing.T) {
	test(t, func(r *rig) {
		// An invocation has time for 44 of the 100 requests.
		r.sink.MaxBatchSize, r.sink.Workers = 200, 1
		r.receiver.Answer = func(x *sinktest.Exchange) { time.Sleep(20 * time.Second); x.Accept() }
		content, lines := numbered(100)
		r.handle(r.ship(droptest.File("/a.log", content)))
		r.item("/a.log", ledger.Waiting, "goes on from its checkpoint")
		r.sweep(0, 1)
		r.sweep(0, 1)
		r.sweep(time.Hour, 0)
		r.arrived("message", lines...)
		r.counted("FilesHandedOff", 2)
		r.counted("RecordsDelivered", 100)
	})
}

func TestACrashedFileGoesOnOnceItsLeaseHasLapsed(t *testing.T) {
	test(t, func(r *rig) {
		notification := r.ship(twoLines())
		// All that a killed function leaves behind is its claim.
		fresh := ledger.Item{File: twoLines().Version, Object: r.aws.Objects(r)[0].Object}
		_, err := ledger.Claim(r.Context(), r.ledger, &fresh, ledger.Terms{Until: time.Now().Add(timeout), Prepare: func(*ledger.Item) {}})
		r.must(err)
		r.handle(notification)
		r.sweep(timeout-time.Second, 0)
		r.arrived("message")
		r.sweep(time.Minute, 1)
		r.arrived("message", "one", "two")
	})
}

func TestAnOutageOfDaysNeedsNoOne(t *testing.T) {
	test(t, func(r *rig) {
		r.receiver.Answer = unavailable
		r.handle(r.ship(twoLines()))
		for range 5 {
			r.list()
			r.sweep(24*time.Hour, 1)
			r.item("/a.log", ledger.Waiting, "503")
		}
		r.metrics["BacklogAge"] = 0
		r.sweep(time.Minute, 0)
		if age := r.metrics["BacklogAge"] / 3600; age < 125 || age > 126 {
			r.Errorf("the backlog is %v hours old", age)
		}
		r.receiver.Answer = nil
		r.sweep(32*time.Minute, 1)
		r.sweep(time.Hour, 0)
		r.arrived("message", "one", "two")
	})
}

func TestRacingSweepsAnswerALostNotificationWithOneMessage(t *testing.T) {
	test(t, func(r *rig) {
		r.ship(twoLines())
		r.must(r.trySweep(sweep.TaskList))
		r.counted("ObjectsFound", 0) // its notification may yet come
		time.Sleep(time.Hour)
		for _, task := range []string{sweep.TaskList, sweep.TaskDue} {
			var sweeps sync.WaitGroup
			for range 4 {
				sweeps.Go(func() {
					if err := r.trySweep(task); err != nil {
						r.Error(err)
					}
				})
			}
			sweeps.Wait()
		}
		r.counted("ObjectsFound", 1)
		r.handle(r.receive(1))
		r.arrived("message", "one", "two")
	})
}

func TestALostReminderIsSentAgain(t *testing.T) {
	test(t, func(r *rig) {
		r.ship(twoLines())
		r.list()
		r.denied = []string{"SendMessageBatch"}
		if err := r.trySweep(sweep.TaskDue); err == nil {
			r.Error("the refusal went unnoticed")
		}
		r.denied = nil
		r.sweep(time.Minute, 1)
		r.arrived("message", "one", "two")
	})
}

func TestAListingGoesOnFromItsCursorAndStartsOver(t *testing.T) {
	test(t, func(r *rig) {
		r.ship(twoLines(), droptest.File("/b.log", nil))
		r.must(r.ledger.SetNote(r.Context(), "cursor/drops/", r.aws.Objects(r)[0].Key))
		r.list()
		r.counted("ObjectsFound", 1)
		r.list()
		r.counted("ObjectsFound", 2)
	})
}

func TestTheUsualQuestionsNeedNoScan(t *testing.T) {
	test(t, func(r *rig) {
		r.handle(r.ship(twoLines(), droptest.File("/cut.gz", []byte("\x1f\x8b\x08\x00"))))
		f := func(q ledger.Query, want int) {
			r.Helper()
			for _, err := range r.options().Ledger.List(r.Context(), q) {
				r.must(err)
				want--
			}
			if want != 0 {
				r.Errorf("%+v: %d too few", q, want)
			}
		}
		march := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
		f(ledger.Query{States: []ledger.State{ledger.Failed, ledger.Waiting, ledger.Running}}, 1)
		f(ledger.Query{Rejected: true}, 0)
		f(ledger.Query{Path: "/a.log"}, 1)
		f(ledger.Query{Source: "exports", Since: march, Until: march.AddDate(0, 1, 0)}, 2)
	})
}

func TestAnUnknownTask(t *testing.T) {
	for _, task := range []sweep.Task{{Name: "dust"}, {Name: sweep.TaskList, MinAge: "soon"}} {
		if err := sweep.New(cloud.Options{}).Handle(t.Context(), task); err == nil {
			t.Errorf("%+v was taken", task)
		}
	}
}
