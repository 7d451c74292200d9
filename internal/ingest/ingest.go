// Package ingest takes one file version to its sink, once: claim, decode, deliver,
// checkpoint. The function and `snapship run` share it.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink"
)

// Source says how the files of one source are read and where they go.
type Source struct {
	Settings
	Parser  string
	Ordered bool
	Sink    string
}

// Job is one file version to deliver.
type Job struct {
	drop.File
	Object drop.Object
	// Retire, if set, is called for a file that is done with no rejects. The item
	// stays due until it succeeds.
	Retire func(context.Context) error
	// Skip, if set, is the reason to record a new version as skipped.
	Skip string
	// Unreadable, if set, is why the file could not be reached. It goes into the item.
	Unreadable error
	// Watched means that the caller tries again by itself, so the item is never due.
	Watched bool
}

// Outcome is where a job stands after Deliver.
type Outcome int

// Done and Failed are final; a skipped file is Done. More means that time ran out,
// and Wait that something stands in the way or that another worker has the file.
const (
	Wait Outcome = iota
	More
	Done
	Failed
)

// Result is what Deliver did.
type Result struct {
	Outcome Outcome
	// Item is a pointer, as jobs and items are throughout: they are large, and hundreds
	// of goroutines would each hold several copies on their stacks.
	Item *ledger.Item
	// Worked is set if this call held the claim, and Added is then what it counted.
	Worked bool
	Added  ledger.Counts
	// Arrived is set if this call made the item done for the first time.
	Arrived bool
}

// Worker delivers files. It is safe for concurrent use, and must not be copied.
// It logs the files that end; saying why one waits is left to the caller.
type Worker struct {
	Ledger  ledger.Store
	Sources map[string]Source
	Sinks   map[string]*sink.Sink
	Log     *slog.Logger
	// Exclusive means that no other process delivers from this ledger.
	Exclusive bool

	setUp  sync.Once
	floor  *semaphore.Weighted // a file takes one place; a crash suspect takes all
	active sync.Map            // of drop.ID: an exclusive worker has no lease to keep itself out
	// owed holds, by drop.ID, the progress that the ledger could not take. It is saved
	// before the file's next claim, so that a full disk repeats nothing.
	owed  sync.Map
	plans plans
	// warned holds the warnings that the segments of followed files would repeat.
	warned sync.Map
	clock  clock
}

const (
	wholeFloor     = math.MaxInt32
	revisionDigits = 32
)

// Deliver sends what is left of a file. Before ctx's deadline, or once ctx is
// cancelled, it awaits the requests under way and saves its place. An error means
// that the version may have no item; every other fault is recorded in the item.
func (w *Worker) Deliver(ctx context.Context, job Job) (Result, error) {
	w.setUp.Do(func() { w.floor = semaphore.NewWeighted(wholeFloor) })
	id := job.ID()
	if _, taken := w.active.LoadOrStore(id, true); taken && w.Exclusive {
		return Result{}, ledger.ErrRunning
	}
	defer w.active.Delete(id)
	if owed, ok := w.owed.Load(id); ok {
		if err := owed.(*progress).save(); err != nil && !errors.Is(err, ledger.ErrConflict) {
			return Result{}, fmt.Errorf("saving the checkpoint: %w", err)
		}
		w.owed.Delete(id)
	}

	times, cancel := w.clock.schedule(ctx, w.Exclusive)
	defer cancel()
	if job.Skip != "" {
		if result, err := w.skip(times.saving, &job); !errors.Is(err, ledger.ErrConflict) {
			return result, err
		}
	}
	result, err := w.deliver(times, &job, false)
	if errors.Is(err, ledger.ErrOtherContent) {
		// Only an edge host that has lost its state offers other bytes under one mtime and size.
		job.Revision = job.SHA256[:revisionDigits]
		result, err = w.deliver(times, &job, false)
	}
	if errors.Is(err, ledger.ErrRunAlone) {
		return w.deliver(times, &job, true)
	}
	return result, err
}

// enter waits for a file's turn. In a function, a crash suspect waits for all other files
// to end. An exclusive worker's files may wait for a sink without end, so there suspects
// wait only for each other, and only until they have been read without harm.
func (w *Worker) enter(times schedule, suspect bool) (leave func(), err error) {
	places, ctx := int64(1), times.saving
	switch {
	case w.Exclusive && !suspect:
		return func() {}, nil
	case w.Exclusive:
		places, ctx = wholeFloor, times.working
	case suspect:
		places = wholeFloor
	}
	if err := w.floor.Acquire(ctx, places); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { w.floor.Release(places) }), nil
}

// deliver claims the file and, if there is work, decodes, delivers and checkpoints.
func (w *Worker) deliver(times schedule, job *Job, suspect bool) (Result, error) {
	leave, err := w.enter(times, suspect)
	if err != nil {
		return Result{}, err
	}
	defer leave()

	item := job.newItem()
	a := &attempt{Worker: w, job: job, item: item, times: times, leave: leave}
	lease, err := ledger.Claim(times.saving, w.Ledger, item, ledger.Terms{
		Until:   times.lease,
		Alone:   suspect,
		Prepare: a.prepare,
	})
	if err != nil {
		return Result{}, err
	}
	if lease == nil {
		return w.revisit(times.saving, job, item), nil
	}
	progress := newProgress(times.saving, lease, item, job)
	a.progress = progress
	cause := a.send()
	result := progress.release(cause)
	if progress.unsaved && w.Exclusive {
		w.owed.Store(job.ID(), progress)
	}
	w.report(result)
	return result, nil
}

func (w *Worker) skip(ctx context.Context, job *Job) (Result, error) {
	item, err := ledger.Skip(ctx, w.Ledger, *job.newItem(), job.Skip)
	return Result{Outcome: Done, Item: &item}, err
}

// revisit answers a job that needs no sending, and retires its object if that is still owed.
func (w *Worker) revisit(ctx context.Context, job *Job, item *ledger.Item) Result {
	if item.Ended() && !item.Due.IsZero() {
		err := job.retire(ctx, item)
		if err == nil {
			*item, err = ledger.ClearDue(ctx, w.Ledger, *item)
		}
		if err != nil && !errors.Is(err, ledger.ErrConflict) {
			w.log(item).Warn("the delivered object is not yet set to expire", "error", err)
		}
	}
	return Result{Outcome: outcomeOf(item.State), Item: item}
}

func (j *Job) newItem() *ledger.Item {
	return &ledger.Item{File: j.Version, Object: j.Object, SHA256: j.SHA256, Start: j.Start, Checkpoint: ledger.Checkpoint{Position: j.Start}}
}

func (j *Job) retire(ctx context.Context, item *ledger.Item) error {
	if j.Retire == nil || item.State != ledger.Done || item.Checkpoint.Counts.Rejected > 0 {
		return nil
	}
	return j.Retire(ctx)
}

func outcomeOf(state ledger.State) Outcome {
	switch state {
	case ledger.Done, ledger.Skipped:
		return Done
	case ledger.Failed, ledger.Dismissed:
		return Failed
	default:
		return Wait
	}
}

func (w *Worker) log(item *ledger.Item) *slog.Logger {
	return w.Log.With("source", item.File.Source, "host", item.File.Host, "path", item.File.Path)
}

func (w *Worker) report(result Result) {
	item, counts := result.Item, result.Item.Checkpoint.Counts
	switch {
	case result.Outcome == Failed:
		w.log(item).Error("file failed", "delivered", counts.Delivered, "error", item.Error)
	case result.Outcome == Done && counts.Rejected > 0:
		w.log(item).Warn("file delivered with rejects; `snapship status --rejects` lists them",
			"delivered", counts.Delivered, "rejected", counts.Rejected)
	case result.Outcome == Done && counts.Marked > 0 && w.warnsOfMarks(item):
		warnOfMarks(w.log(item), counts)
	case item.State == ledger.Skipped:
		w.log(item).Info("file skipped", "reason", item.Error)
	case result.Outcome == Done && item.File.Stream == "":
		w.Log.Info("file delivered", "source", item.File.Source, "host", item.File.Host, "path", item.File.Path,
			"delivered", counts.Delivered, "filtered", counts.Filtered)
	}
}

// warnsOfMarks is true for every snapshot, but only once for the segments of a source.
func (w *Worker) warnsOfMarks(item *ledger.Item) bool {
	return item.File.Stream == "" || w.firstWarning(item.File.Source, "marked")
}

func (w *Worker) firstWarning(source, kind string) bool {
	_, repeated := w.warned.LoadOrStore([2]string{source, kind}, true)
	return !repeated
}

func warnOfMarks(log *slog.Logger, counts ledger.Counts) {
	log.Warn("some events are marked: their @collect.error names the cause and the setting", "delivered", counts.Delivered, "marked", counts.Marked)
}
