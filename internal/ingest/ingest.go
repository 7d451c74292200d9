// Package ingest takes one file version to its sink, once. attempt.run shows the whole
// of it: claim, decode, transform, deliver, checkpoint. The function and `snapship run` share
// it. It may import decode, transform, sink, ledger and the leaves.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/sink"
)

// Source says how the files of one source are read and where they go.
type Source struct {
	Settings
	Parser  string
	Ordered bool
	Sinks   []string
}

// Worker delivers files. It is safe for concurrent use, and must not be copied.
// It logs the files that end; saying why one waits is left to the caller.
type Worker struct {
	Ledger  ledger.Store
	Sources map[string]Source
	Sinks   map[string]*sink.Sink
	Log     *slog.Logger
	// Secrets has the keys that steps name.
	Secrets option.SecretStore
	// Exclusive means that no other process delivers from this ledger.
	Exclusive bool

	setUp  sync.Once
	turns  *semaphore.Weighted // a file takes one; a crash suspect takes all
	active sync.Map            // of drop.ID: an exclusive worker has no lease to keep itself out
	// unsaved holds, by drop.ID, the progress that the ledger could not take. It is saved
	// before the file's next claim, so that a full disk repeats nothing.
	unsaved      sync.Map
	plans        plans
	smallReaders sync.Map // of *semaphore.Weighted, by sink
	warned       sync.Map // of source and kind of warning
	clock        clock
}

// Deliver sends what is left of a file. Before ctx's deadline, or once ctx is
// cancelled, it awaits the requests under way and saves its place. An error means
// that the version may have no item; every other fault is recorded in the item.
// It may change job, which cannot be delivered again once it has been worked on.
func (w *Worker) Deliver(ctx context.Context, job *Job) (Result, error) {
	result, err := w.deliver(ctx, job)
	if result.Worked {
		w.report(job, result.Item)
	}
	if item := result.Item; job.Hashed != nil && item != nil && item.XXH3 == job.XXH3 && item.SHA256 != "" {
		job.Hashed(item.SHA256)
	}
	return result, err
}

// deliver has left the stack by the time of the report, so that logging fits into a small file's 8 KiB.
func (w *Worker) deliver(ctx context.Context, job *Job) (Result, error) {
	w.setUp.Do(func() { w.turns = semaphore.NewWeighted(allTurns) })
	id := job.itemID()
	_, taken := w.active.LoadOrStore(id, true)
	if taken && w.Exclusive {
		return Result{}, ledger.ErrRunning
	}
	defer w.active.Delete(id)
	if err := w.saveUnsaved(id); err != nil {
		return Result{}, err
	}

	times, cancel := w.clock.schedule(ctx, w.Exclusive)
	defer cancel()
	if err := w.makeComparable(times.working, job); err != nil {
		return Result{}, err
	}
	if job.Skip != "" {
		if result, err := w.skip(times.saving, job); !errors.Is(err, ledger.ErrConflict) {
			return result, err
		}
	}
	result, err := w.attempt(times, job, false)
	if errors.Is(err, ledger.ErrOtherContent) {
		job.Revision = job.revision()
		result, err = w.attempt(times, job, false)
	}
	if errors.Is(err, ledger.ErrRunAlone) {
		result, err = w.attempt(times, job, true)
	}
	return result, err
}

// attempt waits for the file's turn, and then works on it.
func (w *Worker) attempt(times schedule, job *Job, suspect bool) (Result, error) {
	endTurn, err := w.awaitTurn(times, suspect)
	if err != nil {
		return Result{}, err
	}
	defer endTurn()
	a := &attempt{Worker: w, job: job, item: job.newItem(), times: times, endTurn: endTurn}
	return a.run(suspect)
}

// saveUnsaved stores the progress that an earlier attempt at the item could not.
func (w *Worker) saveUnsaved(id drop.ID) error {
	earlier, ok := w.unsaved.Load(id)
	if !ok {
		return nil
	}
	if err := ledger.IgnoreConflict(earlier.(*progress).save()); err != nil {
		return fmt.Errorf("saving the checkpoint: %w", err)
	}
	w.unsaved.Delete(id)
	return nil
}

// skip keeps a whole Item out of deliver's stack frame, as itemID does.
func (w *Worker) skip(ctx context.Context, job *Job) (Result, error) {
	item, err := ledger.End(ctx, w.Ledger, *job.newItem(), ledger.Skipped, job.Skip)
	return Result{Outcome: drop.Known, Item: &item}, err
}
