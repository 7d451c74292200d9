package ingest

import (
	"context"
	"errors"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/transform"
)

// attempt is the work on one item, from its claim to its release.
type attempt struct {
	*Worker
	job   *Job
	times schedule
	// endTurn may be called more than once.
	endTurn func()

	// item is as it was claimed. Changes go through progress.
	item     *ledger.Item
	progress *progress
	// replayed is set if a replay had been requested.
	replayed bool
	// obstacle is why the item cannot be worked on. Otherwise there is a plan.
	obstacle error
	plan     *plan
	// storedChain judges the checkpoint's Uncounted records.
	storedChain *transform.Chain

	records records
	// doneReading, if set, gives up the file's place among the small readers.
	doneReading func()
	hash        *hasher
	redo        event.Ranges
	stream      *sink.Stream
	cancel      context.CancelFunc

	lastWritten int64
	// unsent are the records since lastWritten that progress has not been told of.
	unsent unsent
	// unoffered weighs the records since the last candidate.
	unoffered int
}

// run takes a file from its claim to its release. The sink's answers come in meanwhile,
// and progress saves each as a checkpoint.
func (a *attempt) run(alone bool) (result Result, err error) {
	lease, err := ledger.Claim(a.times.saving, a.Ledger, a.item, ledger.Terms{Until: a.times.lease, Alone: alone, Prepare: a.prepare})
	if err != nil {
		return Result{}, err
	}
	if lease == nil {
		return a.unclaimed()
	}
	a.progress = newProgress(a.times.saving, lease, a.item, a.job)
	defer a.failOnPanic(&result)

	for err = a.open(); err == nil; err = a.checkpoint() {
		rec, err := a.records.Next() // decode
		if err != nil {
			return a.release(a.endRecords(err)), nil
		}
		verdict := a.transform(rec)
		if verdict != kept {
			a.unsent.add(rec, verdict)
		} else if err := a.deliver(rec); err != nil {
			return a.release(err), nil
		}
	}
	return a.release(err), nil
}

// open starts the stream to the sink, and the reader at the checkpoint.
func (a *attempt) open() (err error) {
	if err := a.admit(); err != nil {
		return err
	}
	source := a.Sources[a.job.sourceName()]
	ctx := a.openStream(source)
	if err := a.plan.chain.Load(ctx, a.Secrets); err != nil {
		return err
	}
	a.plan.chain.AddFound(a.item.Checkpoint.Found)
	// The files of an ordered source wait for each other, so they must not also wait for places.
	if a.Exclusive && a.job.Size <= smallFile && !source.Ordered {
		if a.doneReading, err = a.readers.enter(ctx, a.item.Sink); err != nil {
			return err
		}
	}
	if err := a.checkFirst(ctx); err != nil {
		return err
	}
	return a.openRecords(ctx)
}

// admit says why the claimed item cannot be worked on. It keeps the object of a replay from expiring meanwhile.
func (a *attempt) admit() error {
	if a.item.Crashes >= ledger.CrashesFail {
		return faultf("the worker died %d times in a row on this file; raise its memory", a.item.Crashes)
	}
	if a.job.SetExpiry != nil && (a.replayed || !a.item.FirstDelivered.IsZero()) {
		if err := a.job.SetExpiry(a.times.working, false); err != nil {
			return err
		}
	}
	return a.obstacle
}

// openStream returns the context of the stream, which is also that of all reading.
func (a *attempt) openStream(source Source) (ctx context.Context) {
	meta := a.plan.meta(a.job.File, a.note)
	meta.Parser, meta.Generation = source.Parser, a.item.Generation
	ctx, a.cancel = context.WithCancel(a.times.working)
	a.stream = a.Sinks[a.item.Sink].Open(ctx, sink.Delivery{
		Meta: meta, After: a.item.Checkpoint.Position.Records, Ordered: source.Ordered,
		Cutoff: a.times.cutoff, RefusedAt: a.item.RefusedAt, Commit: a.progress.commit,
	})
	return ctx
}

func (a *attempt) openRecords(ctx context.Context) (err error) {
	if a.redo, err = a.rejectsToRedo(ctx); err != nil {
		return err
	}
	if !a.job.Decoded {
		a.hash = newHasher(a.item)
	}
	file := a.job.File
	file.Open = a.hash.watch(file.Open)
	a.records, err = a.plan.open(ctx, file, a.item.Checkpoint.Position, a.note)
	return err
}

func (a *attempt) transform(rec *event.Record) verdict {
	a.unoffered += len(rec.Data) + recordWeight
	switch from := &a.item.Checkpoint; {
	case rec.Number <= from.RedoUntil && !a.redo.Has(rec.Number):
	case !from.Settled.Has(rec.Number):
		return judge(a.plan.chain, rec)
	case from.Uncounted.Has(rec.Number):
		if verdict := judge(a.storedChain, rec); verdict != kept {
			return verdict
		}
	}
	return counted
}

func (a *attempt) deliver(rec *event.Record) error {
	a.progress.takeOver(&a.unsent)
	a.lastWritten = rec.Number
	return a.stream.Write(rec)
}

// release awaits the requests under way, and saves how the attempt ended. stopped is nil
// if the reader came to the end of the records.
func (a *attempt) release(stopped error) Result {
	a.closeReader()
	cause := stopped
	if a.stream != nil {
		defer a.cancel()
		// A whole file's next version is sent in full, but nothing replaces a segment.
		if errors.Is(stopped, drop.ErrGone) && a.job.Stream == "" {
			a.cancel()
		}
		refused := a.stream.Close()
		if refused != nil && !isFault(stopped) {
			cause = refused
		}
	}
	if interrupted := a.times.working.Err(); interrupted != nil && errors.Is(cause, interrupted) {
		cause = errOutOfTime
	}
	result := a.progress.release(cause)
	if a.progress.unsaved && a.Exclusive {
		a.unsaved.Store(a.item.ID(), a.progress)
	}
	if item := result.Item; item.Clean() && len(item.Others) > 0 && a.job.SetExpiry != nil {
		a.expireAndClearDue(item)
	}
	result.Arrived = result.Arrived && a.item.Sink == a.Sources[a.job.sourceName()].Sinks[0]
	a.report(result.Item)
	return result
}

func (a *attempt) closeReader() {
	if done := a.doneReading; done != nil {
		a.doneReading = nil
		defer done()
	}
	defer func() { _ = recover() }() // a reader that has panicked may do so again
	if a.records != nil {
		_ = a.records.Close()
	}
}

func (a *attempt) failOnPanic(result *Result) {
	if cause := recover(); cause != nil {
		*result = a.release(faultf("reading the file broke snapship, which is a bug: %v", cause))
	}
}

// unclaimed answers a job that needs no sending.
func (a *attempt) unclaimed() (result Result, err error) {
	if a.item.Ended() && !a.item.Due.IsZero() {
		a.expireAndClearDue(a.item)
	} else if a.job.Announced {
		err = a.expire(a.item)
	}
	return Result{Outcome: outcomeOf(a.item, drop.Known), Item: a.item}, err
}
