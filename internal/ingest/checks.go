package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// checkFirst makes the passes that must come before anything is sent.
func (a *attempt) checkFirst(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if a.Exclusive && a.item.Crashes >= ledger.CrashesAlone {
		if err := a.clearSuspicion(ctx); err != nil {
			return err
		}
	}
	switch at := &a.item.Checkpoint; {
	case at.RedoEncoding != nil:
		return a.takeRedoEncoding(ctx)
	case a.plan.AllOrNothing && !at.Checked && at.Counts.Delivered == 0:
		return a.check(ctx, func(from event.Position) (event.Position, error) {
			return a.plan.checkAll(ctx, a.job.File, from, a.stream.Oversize)
		})
	}
	return nil
}

// trialBytes is further than a reader can be ahead of its checkpoint.
const trialBytes = 256 << 20

// clearSuspicion reads a crash suspect without waiting for its sink. Only a death in
// here counts against it again: one that comes while it waits may be anybody's doing.
func (a *attempt) clearSuspicion(ctx context.Context) error {
	defer a.leave()
	trial, read := a.plan.forFile(a.job.File), 0
	_, err := trial.scan(ctx, a.job.File, a.item.Checkpoint.Position, func(rec *event.Record) error {
		read += len(rec.Data) + recordWeight
		if read > trialBytes {
			return io.EOF
		}
		if judge(trial.chain, rec) == kept {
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
	a.item.Checkpoint.Checking = event.Position{} // the next pass starts at the top
	a.progress.update(func(item *ledger.Item) {
		if err == nil {
			item.Checkpoint.Checking, item.Checkpoint.Checked = event.Position{}, true
		} else if reached.Records > from.Records {
			item.Checkpoint.Checking, item.Tries, item.Crashes = reached, 0, 0
		}
	})
	return a.countStall(ctx, from, reached, err)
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

// checkFilters fails a file whose records were all dropped for a field that none of them has.
// A segment is too short to tell, so it gets a note.
func (p *plan) checkFilters(file drop.File, keptNone bool, note func(string)) error {
	err := p.chain.CheckFilters(keptNone, note)
	if err != nil && file.Stream != "" {
		note(err.Error())
		return nil
	}
	return err
}

// checkFilters needs to know what all records had, which a checkpoint says only while none is kept.
func (a *attempt) checkFilters() error {
	if at := &a.item.Checkpoint; at.Counts.Delivered > 0 || at.RedoUntil > 0 {
		return nil
	}
	return a.plan.checkFilters(a.job.File, a.keptNone(), a.noteField)
}

// noteField is for a field that no record has.
func (a *attempt) noteField(text string) {
	a.progress.update(func(item *ledger.Item) { addNote(item, text) })
	if a.firstWarning(a.job.Source, "field") {
		a.log(a.item).Warn("a step may name a wrong field", "error", text)
	}
}
