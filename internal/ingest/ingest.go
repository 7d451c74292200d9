// Package ingest takes one file version to its sink, once. attempt.run shows the whole
// of it: claim, decode, transform, deliver, checkpoint. The function and `snapship run` share
// it. It may import decode, transform, sink, ledger and the leaves.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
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

// Job is one file version to deliver.
type Job struct {
	drop.File
	Object drop.Object
	// ConfiguredAs, if set, is the present name of the version's source.
	ConfiguredAs string
	// ExtraSink, if set, makes this the job of the version's extra item for that sink.
	// Others are the sinks that other jobs serve.
	ExtraSink string
	Others    []string
	// Announced means that the object may be newer than its item, which is then at rest.
	Announced bool
	// SetExpiry, if set, says whether the file's object may expire. It may once the file is done
	// in all its sinks with no rejects, and the item stays due until that is said. It may not during a replay.
	SetExpiry func(ctx context.Context, expires bool) error
	// Skip, if set, is the reason to record a new version as skipped.
	Skip string
	// Unreadable, if set, is why the file could not be reached. It goes into the item.
	Unreadable error
	// Watched means that the caller tries again by itself, so the item is never due.
	Watched bool
}

// Result is what Deliver did.
type Result struct {
	Outcome drop.Outcome
	// Item is a pointer, as jobs and items are throughout: they are large, and hundreds
	// of goroutines would each hold several copies on their stacks.
	Item *ledger.Item
	// Worked is set if this call held the claim, and Added is then what it counted.
	Worked bool
	Added  ledger.Counts
	// Arrived is set if this call made the item done for the first time. Of a version's
	// items, only that for the source's first sink counts.
	Arrived bool
}

// Err says why the outcome is not final, and is nil if it is.
func (r Result) Err() error {
	if r.Outcome.Final() || r.Item == nil {
		return nil
	}
	return errors.New(r.Item.Error)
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
	unsaved sync.Map
	plans   plans
	readers smallReaders
	// warned holds the warnings that the segments of followed files would repeat.
	warned sync.Map
	clock  clock
}

const (
	allTurns       = math.MaxInt32
	revisionDigits = 32
)

// Deliver sends what is left of a file. Before ctx's deadline, or once ctx is
// cancelled, it awaits the requests under way and saves its place. An error means
// that the version may have no item; every other fault is recorded in the item.
func (w *Worker) Deliver(ctx context.Context, job Job) (Result, error) {
	w.setUp.Do(func() { w.turns = semaphore.NewWeighted(allTurns) })
	id := job.itemID()
	if _, taken := w.active.LoadOrStore(id, true); taken && w.Exclusive {
		return Result{}, ledger.ErrRunning
	}
	defer w.active.Delete(id)
	if earlier, ok := w.unsaved.Load(id); ok {
		if err := earlier.(*progress).save(); err != nil && !errors.Is(err, ledger.ErrConflict) {
			return Result{}, fmt.Errorf("saving the checkpoint: %w", err)
		}
		w.unsaved.Delete(id)
	}

	times, cancel := w.clock.schedule(ctx, w.Exclusive)
	defer cancel()
	if job.Skip != "" {
		if result, err := w.skip(times.saving, &job); !errors.Is(err, ledger.ErrConflict) {
			return result, err
		}
	}
	result, err := w.attempt(times, &job, false)
	if errors.Is(err, ledger.ErrOtherContent) {
		job.revise()
		result, err = w.attempt(times, &job, false)
	}
	if errors.Is(err, ledger.ErrRunAlone) {
		return w.attempt(times, &job, true)
	}
	return result, err
}

// itemID keeps a whole Item out of Deliver's stack frame, of which small files hold hundreds.
func (j *Job) itemID() drop.ID { return j.newItem().ID() }

// enter waits for a file's turn. In a function, a crash suspect waits for all other files
// to end. An exclusive worker's files may wait for a sink without end, so there suspects
// wait only for each other, and only until they have been read without harm.
func (w *Worker) enter(times schedule, suspect bool) (leave func(), err error) {
	turns, ctx := int64(1), times.saving
	switch {
	case w.Exclusive && !suspect:
		return func() {}, nil
	case w.Exclusive:
		turns, ctx = allTurns, times.working
	case suspect:
		turns = allTurns
	}
	if err := w.turns.Acquire(ctx, turns); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { w.turns.Release(turns) }), nil
}

// attempt waits for the file's turn, and then works on it.
func (w *Worker) attempt(times schedule, job *Job, suspect bool) (Result, error) {
	leave, err := w.enter(times, suspect)
	if err != nil {
		return Result{}, err
	}
	defer leave()
	a := &attempt{Worker: w, job: job, item: job.newItem(), times: times, leave: leave}
	return a.run(suspect)
}

func (w *Worker) skip(ctx context.Context, job *Job) (Result, error) {
	item, err := ledger.Skip(ctx, w.Ledger, *job.newItem(), job.Skip)
	return Result{Outcome: drop.Known, Item: &item}, err
}

func (j *Job) sourceName() string { return cmp.Or(j.ConfiguredAs, j.Source) }

// Resume makes j the job of an item that exists.
func (j *Job) Resume(item *ledger.Item) {
	j.Version, j.Object, j.Start = item.File, item.Object, item.Start
	if item.Extra {
		j.ExtraSink = item.Sink
	}
}

// revise makes j a version of its own. Only an edge host that has lost its state offers
// other bytes under one mtime and size.
func (j *Job) revise() { j.Revision = j.SHA256[:revisionDigits] }

func (j *Job) newItem() *ledger.Item {
	return &ledger.Item{
		File: j.Version, Object: j.Object, SHA256: j.SHA256, Start: j.Start, Checkpoint: ledger.Checkpoint{Position: j.Start},
		Sink: j.ExtraSink, Extra: j.ExtraSink != "", Others: j.Others,
	}
}
