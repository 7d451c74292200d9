package faulttest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/cloud/sweep"
	"github.com/snapship/snapship/internal/ledger"
)

func TestADaysOutageMultipliesNoMessages(t *testing.T) {
	const files, length, longestPause = 2, 24 * time.Hour, 32 * time.Minute
	inWorld(t, 1, newTally(), func(w *world) {
		w.platforms[0].down.begin(length)
		w.run(func() {
			for range files {
				w.drop(w.newFile(".log", 3))
			}
			time.Sleep(length)
		})
		w.platforms[0].audit(w.platforms[0].firstPasses())
		if _, sent := w.queue.counts(); sent > files*int(length/longestPause+5) {
			w.t.Errorf("%d files took %d messages", files, sent)
		}
	})
}

func TestAFileThatKillsItsWorkerFailsAndHoldsUpNothing(t *testing.T) {
	inWorld(t, 1, newTally(), func(w *world) {
		for range 4 {
			f := w.newFile(".log", 40)
			f.external = true // which is not read before it is claimed
			w.drop(f)
		}
		killer := w.files[0]
		w.fatal = killer.Source + "/" + killer.name
		w.run(func() {})
		if item := w.platforms[0].item(killer); item.State != ledger.Failed || !strings.Contains(item.Error, "died 5 times") {
			w.t.Errorf("it is %s: %s", item.State, item.Error)
		}
		sent := w.platforms[0].firstPasses()
		delete(sent, killer)
		w.platforms[0].audit(sent)
	})
}

func (w *world) sweepOnce(task string) {
	p := w.newProcess()
	p.invoke(false, func(ctx context.Context) {
		if err := sweep.New(p.options()).Handle(ctx, sweep.Task{Name: task, MinAge: "0s"}); err != nil {
			w.t.Error(err)
		}
	})
}

func TestTheSweepTakesABacklogInSteps(t *testing.T) {
	const objects, queued = 600, 9990
	inWorld(t, 1, newTally(), func(w *world) {
		for n := range objects {
			w.bucket.set(fmt.Sprint(logs, "/", n), object{modified: time.Now()})
		}
		w.timeout = 3 * time.Second
		w.sweepOnce(sweep.TaskList)
		if found := len(w.table.rows()); found == 0 || found == objects {
			w.t.Errorf("a sweep with little time found %d objects", found)
		}
		w.sweepOnce(sweep.TaskList)
		if found := len(w.table.rows()); found != objects {
			w.t.Errorf("two sweeps found %d objects", found)
		}

		w.timeout, w.queue.messages = time.Minute, make([]*message, queued)
		w.sweepOnce(sweep.TaskDue)
		if waiting, _ := w.queue.counts(); waiting != 10_000 {
			w.t.Errorf("the queue was filled to %d", waiting)
		}
	})
}

func TestASinkThatIsDownHoldsUpNoOther(t *testing.T) {
	for dead := range 2 {
		inWorld(t, 1, newTally(), func(w *world) {
			w.addPlatform()
			w.platforms[dead].down.begin(3 * time.Hour)
			w.run(func() {
				for range 5 {
					f := w.newFile(".csv", 3)
					w.drop(f)
					time.Sleep(2 * time.Minute)
					if item := w.platforms[1-dead].item(f); item.State != ledger.Done {
						w.t.Errorf("%s is %s: %s", f.name, item.State, item.Error)
					}
				}
			})
			for _, p := range w.platforms {
				p.audit(p.firstPasses())
			}
		})
	}
}
