package ingest

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink"
)

const (
	smallFile         = 32 << 10
	smallReaderPlaces = 32
)

// open starts the stream to the sink, and the reader at the checkpoint.
func (a *attempt) open() error {
	if err := a.admit(); err != nil {
		return err
	}
	ctx := a.openStream()
	if err := a.plan.chain.Load(ctx, a.Secrets); err != nil {
		return err
	}
	a.plan.chain.AddFound(a.item.Checkpoint.Found)
	// The files of an ordered source wait for each other, so they must not also wait for places.
	if a.Exclusive && a.job.Size <= smallFile && !a.ordered {
		if err := a.awaitSmallReader(ctx); err != nil {
			return err
		}
	}
	if a.Exclusive && a.job.Size > smallFile {
		if err := a.stream.AwaitTurn(); err != nil {
			return err
		}
	}
	if err := a.checkFirst(ctx); err != nil {
		return err
	}
	return a.openRecords(ctx)
}

// awaitSmallReader bounds, for each sink, how many small files are being read. An edge host hands
// over hundreds at once. If they are compressed, each may fill the sink's batches, and would
// wait in the middle with all its buffers.
func (a *attempt) awaitSmallReader(ctx context.Context) error {
	stored, _ := a.smallReaders.LoadOrStore(a.item.Sink, semaphore.NewWeighted(smallReaderPlaces))
	places := stored.(*semaphore.Weighted)
	err := places.Acquire(ctx, a.readerPlaces())
	if err == nil {
		a.smallReader = places
	}
	return err
}

// readerPlaces lets fewer local files be read at once than objects, whose readers mostly wait for their store.
func (a *attempt) readerPlaces() int64 {
	if a.job.Host == "" { // an object in a bucket has none
		return 1
	}
	return 4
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
func (a *attempt) openStream() (ctx context.Context) {
	meta := a.plan.meta(&a.job.File, a.note)
	meta.Parser, meta.Generation = a.parser, a.item.Generation
	ctx, a.cancel = context.WithCancel(a.times.working)
	a.stream = a.Sinks[a.item.Sink].Open(ctx, sink.Delivery{
		Meta: meta, After: a.item.Checkpoint.Position.Records, Ordered: a.ordered,
		Cutoff: a.times.cutoff, RefusedAt: a.item.RefusedAt, Commit: a.progress.commit,
	})
	return ctx
}

func (a *attempt) openRecords(ctx context.Context) (err error) {
	if a.item.Checkpoint.RedoUntil > 0 {
		if a.redo, err = a.rejectsToRedo(ctx); err != nil {
			return err
		}
	}
	if !a.job.Decoded {
		a.hash = newHasher(a.item)
	}
	a.job.Open = a.hash.watch(a.job.Open)
	a.records, err = a.plan.open(ctx, &a.job.File, a.item.Checkpoint.Position, a.note)
	return err
}
