package ingest

import (
	"context"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// checkFirst makes the passes that must come before anything is sent.
func (a *attempt) checkFirst(ctx context.Context) (err error) {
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
		err = a.takeRedoEncoding(ctx)
	case a.plan.AllOrNothing && !at.Checked && at.Counts.Delivered == 0:
		err = a.check(ctx, func(from event.Position) (event.Position, error) {
			return a.plan.checkAll(ctx, &a.job.File, from, a.stream.Oversize)
		})
	}
	if err != nil {
		return err
	}
	return a.confirm(ctx)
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

// checkAll is the first pass of allOrNothing: it fails at the first record that would be
// rejected, and returns how far it came.
func (p *plan) checkAll(ctx context.Context, file *drop.File, from event.Position, oversize func(*event.Record) string) (event.Position, error) {
	reached, err := p.scan(ctx, file, from, func(rec *event.Record) error {
		verdict := judge(p.chain, rec)
		if verdict == kept {
			rec.Reject = oversize(rec)
		}
		if rec.Reject != "" {
			return faultf("record %d, line %d: %s", rec.Number, rec.Line, rec.Reject)
		}
		return nil
	})
	if isFault(err) && !drop.Unreadable(err) {
		return from, faultf("nothing was sent (allOrNothing): %w", err)
	}
	return reached, err
}

// checkFilters fails a file whose records were all dropped for a field that none of them has.
// A segment is too short to tell, so it gets a note.
func (p *plan) checkFilters(file *drop.File, keptNone bool, note func(string)) error {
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
	return a.plan.checkFilters(&a.job.File, a.keptNone(), a.noteField)
}
