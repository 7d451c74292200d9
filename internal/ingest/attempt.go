package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"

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
	// leave ends the turn that the file has waited for.
	leave func()

	// item is as it was claimed. Changes go through progress.
	item     *ledger.Item
	progress *progress
	// obstacle is why the item cannot be worked on. Otherwise there is a plan.
	obstacle error
	plan     *plan
	// storedChain judges the checkpoint's Uncounted records.
	storedChain *transform.Chain
}

// send works on the claimed item until its records end or something stops it, and
// returns what did. Every request has been answered for by then.
func (a *attempt) send() error {
	if a.item.Crashes >= ledger.CrashesFail {
		return faultf("the worker died %d times in a row on this file; raise its memory", a.item.Crashes)
	}
	if a.obstacle != nil {
		return a.obstacle
	}
	source, meta := a.Sources[a.job.Source], a.plan.meta(a.job.File)
	meta.Parser, meta.Generation = source.Parser, a.item.Generation

	ctx, abandon := context.WithCancel(a.times.working)
	defer abandon()
	stream := a.Sinks[a.item.Sink].Open(ctx, sink.Delivery{
		Meta: meta, After: a.item.Checkpoint.Position.Records, Ordered: source.Ordered,
		Cutoff: a.times.cutoff, RefusedAt: a.item.RefusedAt, Commit: a.progress.commit,
	})
	stopped := a.feed(ctx, stream)
	// A whole file's next version is sent in full, but nothing replaces a segment.
	if errors.Is(stopped, drop.ErrGone) && a.job.Stream == "" {
		abandon()
	}
	refused := stream.Close()

	cause := stopped
	if refused != nil && !isFault(stopped) {
		cause = refused
	}
	if interrupted := a.times.working.Err(); interrupted != nil && errors.Is(cause, interrupted) {
		return errOutOfTime
	}
	return cause
}

// feed writes the records after the checkpoint to stream. It returns nil if it came to
// their end, clean or not: progress then ends the item when all are settled.
func (a *attempt) feed(ctx context.Context, stream *sink.Stream) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = faultf("reading the file broke snapship, which is a bug: %v", cause)
		}
	}()
	if err := a.checkFirst(ctx, stream); err != nil {
		return err
	}
	at := &a.item.Checkpoint
	redo, err := a.rejectsToRedo(ctx)
	if err != nil {
		return err
	}
	a.plan.chain.AddFound(at.Found)
	file, hash := a.job.File, newHasher(a.item)
	file.Open = hash.watch(file.Open)
	records, err := a.plan.open(ctx, file, at.Position, a.note)
	if err != nil {
		return a.stalled(ctx, at.Position, at.Position, err)
	}
	defer records.Close()
	pump := pump{attempt: a, records: records, stream: stream, hash: hash, redo: redo}
	err = pump.run()
	return a.stalled(ctx, at.Position, records.Position(), err)
}

func (a *attempt) note(text string) {
	var added bool
	a.progress.update(func(item *ledger.Item) { added = addNote(item, text) })
	if added && a.job.Start.Records == 0 {
		a.Log.Info(text, "path", a.job.Path)
	}
}

// checkFirst makes the passes that must come before anything is sent.
func (a *attempt) checkFirst(ctx context.Context, stream *sink.Stream) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if a.Exclusive && a.item.Crashes >= ledger.CrashesAlone {
		if err := a.clearSuspicion(ctx, stream); err != nil {
			return err
		}
	}
	switch at := &a.item.Checkpoint; {
	case at.RedoEncoding != nil:
		return a.takeRedoEncoding(ctx)
	case a.plan.AllOrNothing && !at.Checked && at.Counts.Delivered == 0:
		return a.check(ctx, func(from event.Position) (event.Position, error) {
			return a.plan.checkAll(ctx, a.job.File, from, stream.Oversize)
		})
	}
	return nil
}

// trialBytes is further than a reader can be ahead of its checkpoint.
const trialBytes = 256 << 20

// clearSuspicion reads a crash suspect without waiting for its sink. Only a death in
// here counts against it again: one that comes while it waits may be anybody's doing.
func (a *attempt) clearSuspicion(ctx context.Context, stream *sink.Stream) error {
	defer a.leave()
	trial, read := a.plan.forFile(a.job.File), 0
	_, err := trial.scan(ctx, a.job.File, a.item.Checkpoint.Position, func(rec *event.Record) error {
		if read += len(rec.Data) + recordWeight; read > trialBytes {
			return io.EOF
		}
		if judge(trial.chain, rec) == kept {
			stream.Oversize(rec) // which encodes it
		}
		return nil
	})
	if err != nil && !isFault(err) {
		return err
	}
	a.progress.update(func(item *ledger.Item) { item.Crashes = 0 })
	return a.progress.save()
}

// takeRedoEncoding has the rejects read with a new encoding, if that leaves them their numbers.
func (a *attempt) takeRedoEncoding(ctx context.Context) error {
	at, stored := &a.item.Checkpoint, a.plan.Decode.Encoding
	a.plan.Decode.Encoding = *at.RedoEncoding
	if at.Checked {
		return nil
	}
	return a.check(ctx, func(from event.Position) (event.Position, error) {
		reached, err := a.plan.scan(ctx, a.job.File, from, func(*event.Record) error { return nil })
		if endsRecords(err) || err == nil && reached.Records != at.RedoUntil {
			note := fmt.Sprintf("encoding %q does not give the same records, so `replay --rejects` did not use it; `replay --all` does", *at.RedoEncoding)
			a.log(a.item).Warn(note)
			a.progress.update(func(item *ledger.Item) { addNote(item, note); item.Checkpoint.RedoEncoding = nil })
			a.plan.Decode.Encoding, err = stored, nil
		}
		return reached, err
	})
}

// check runs a pass over the whole file, which can itself be handed off.
func (a *attempt) check(ctx context.Context, pass func(from event.Position) (event.Position, error)) error {
	from := a.item.Checkpoint.Checking
	if from.Records == 0 {
		from = a.job.Start
	}
	reached, err := pass(from)
	a.progress.update(func(item *ledger.Item) {
		if err == nil {
			item.Checkpoint.Checking, item.Checkpoint.Checked = event.Position{}, true
		} else if reached.Records > from.Records {
			item.Checkpoint.Checking, item.Tries, item.Crashes = reached, 0, 0
		}
	})
	return a.stalled(ctx, from, reached, err)
}

// stalled counts it like a crash when rereading up to a checkpoint used up an
// invocation, so that the file gets one to itself and then fails.
func (a *attempt) stalled(ctx context.Context, from, reached event.Position, err error) error {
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

func (a *attempt) rejectsToRedo(ctx context.Context) (redo event.Ranges, _ error) {
	for reject, err := range a.Ledger.Rejects(ctx, a.item.ID(), a.item.Checkpoint.Redo) {
		if err != nil {
			return nil, fmt.Errorf("reading the rejects to replay: %w", err)
		}
		redo = redo.Add(reject.Range)
	}
	return redo, nil
}
