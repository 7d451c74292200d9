package ingest

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// A file that its worker keeps dying on is first kept apart from the others, and then fails.

const allTurns = math.MaxInt32

// awaitTurn waits for a file's turn. In a function, a crash suspect waits for all other files
// to end. An exclusive worker's files may wait for a sink without end, so there suspects
// wait only for each other, and only until they have been read without harm.
func (w *Worker) awaitTurn(times schedule, suspect bool) (endTurn func(), err error) {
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

// trialBytes is further than a reader can be ahead of its checkpoint.
const trialBytes = 256 << 20

// clearSuspicion reads a crash suspect without waiting for its sink. Only a death in
// here counts against it again: one that comes while it waits may be anybody's doing.
func (a *attempt) clearSuspicion(ctx context.Context) error {
	defer a.endTurn()
	trial, read := a.plan.forFile(&a.job.File), 0
	_, err := trial.scan(ctx, &a.job.File, a.item.Checkpoint.Position, func(rec *event.Record) error {
		read += len(rec.Data) + recordWeight
		if read > trialBytes {
			return io.EOF
		}
		verdict := judge(trial.chain, rec)
		if verdict == kept {
			a.stream.Oversize(rec) // which encodes it
		}
		return nil
	})
	if err != nil && !isFault(err) {
		return err
	}
	a.progress.update(func(item *ledger.Item) { item.Crashes = 0 })
	return a.progress.save()
}

// countStall counts it like a crash when rereading up to a checkpoint used up an
// invocation, so that the file gets one to itself and then fails.
func (a *attempt) countStall(ctx context.Context, from, reached event.Position, err error) error {
	rereads := from.Offset == 0 && from.Records > 0
	if !rereads || reached.Records > from.Records || !errors.Is(err, context.DeadlineExceeded) || ctx.Err() == nil {
		return err
	}
	a.progress.update(func(item *ledger.Item) {
		item.Crashes++
		if item.Crashes >= ledger.CrashesFail {
			err = faultf("rereading this file up to record %d outlasts an invocation, and its format cannot be entered "+
				"in the middle; raise the function's memory, and with it its CPU, or drop the file uncompressed", from.Records)
		}
	})
	return err
}
