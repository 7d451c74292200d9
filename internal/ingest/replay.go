package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// rewind sets item's checkpoint for its replay. One that starts over takes today's framing.
func rewind(item *ledger.Item, stored *Settings, today Settings) {
	old, what := item.Checkpoint, item.Replay
	// Page numbers are never reused, so that the old rejects can be read meanwhile.
	start := ledger.Checkpoint{Position: item.Start, Rejects: ledger.Pages{First: old.Rejects.Next, Next: old.Rejects.Next}}
	item.Started, item.Replay = time.Now(), ""

	switch {
	case what == ledger.ReplayRejects:
		// Rejects are known by number, so the records must be cut as they were.
		start.Counts, start.Redo, start.RedoUntil, start.Checked = old.Counts, old.Rejects, old.Position.Records, true
		start.Legacy = old.Legacy
		if today.Decode.Encoding != stored.Decode.Encoding {
			start.RedoEncoding, start.Checked = &today.Decode.Encoding, false
		}
		item.Checkpoint = start
	case what == ledger.ReplayFailed && old.Counts.Delivered > 0 && stored.readsLike(today):
		// The records are the same ones, so those that arrived need not go again.
	default:
		if what == ledger.ReplayAll || old.Counts.Delivered > 0 {
			item.Generation++
		}
		item.Checkpoint, item.Notes, stored.Decode = start, nil, today.Decode
	}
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

// takeRedoEncoding has the rejects read with a new encoding, if that leaves them their numbers.
func (a *attempt) takeRedoEncoding(ctx context.Context) error {
	at, stored := &a.item.Checkpoint, a.plan.Decode.Encoding
	a.plan.Decode.Encoding = *at.RedoEncoding
	if at.Checked {
		return nil
	}
	return a.check(ctx, func(from event.Position) (event.Position, error) {
		reached, err := a.plan.scan(ctx, &a.job.File, from, func(*event.Record) error { return nil })
		if endsRecords(err) || err == nil && reached.Records != at.RedoUntil {
			note := fmt.Sprintf("encoding %q does not give the same records, so `replay --rejects` did not use it; `replay --all` does", *at.RedoEncoding)
			a.log(a.item).Warn(note)
			a.progress.update(func(item *ledger.Item) {
				addNote(item, note)
				item.Checkpoint.RedoEncoding = nil
			})
			a.plan.Decode.Encoding, err = stored, nil
		}
		return reached, err
	})
}
