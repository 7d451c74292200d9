package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink"
)

// send works on a claimed item until its records end or something stops it, and
// returns what did. Every request has been answered for by then.
func (w *Worker) send(times schedule, job *Job, item *ledger.Item, progress *progress) error {
	source, known := w.Sources[job.Source]
	target := w.Sinks[source.Sink]
	switch {
	case item.Crashes >= ledger.CrashesFail:
		return faultf("the worker died %d times in a row on this file; raise its memory", item.Crashes)
	case !known || target == nil:
		return fmt.Errorf("the config has no source %q with a sink", job.Source)
	}
	plan, err := w.plans.load(item.Settings)
	if err != nil {
		return err
	}
	plan = plan.forFile(job.File)
	meta := plan.meta(job.File)
	meta.Parser, meta.Generation = source.Parser, item.Generation

	ctx, abandon := context.WithCancel(times.working)
	defer abandon()
	stream := target.Open(ctx, sink.Delivery{
		Meta: meta, After: item.Checkpoint.Position.Records, Ordered: source.Ordered, Cutoff: times.cutoff, Commit: progress.commit,
	})
	stopped := w.feed(ctx, job, plan, &item.Checkpoint, stream, progress)
	// A whole file's next version is sent in full, but nothing replaces a segment.
	if errors.Is(stopped, drop.ErrGone) && job.Stream == "" {
		abandon()
	}
	refused := stream.Close()
	warnOfFlaws(w.Log, job.Path, stream.Flawed())

	cause := stopped
	if refused != nil && !isFault(stopped) {
		cause = refused
	}
	if interrupted := times.working.Err(); interrupted != nil && errors.Is(cause, interrupted) {
		return errOutOfTime
	}
	return cause
}

// feed writes the records after a checkpoint to stream. It returns nil if it came to
// their end, clean or not: progress then ends the item when all are settled.
func (w *Worker) feed(ctx context.Context, job *Job, plan *plan, at *ledger.Checkpoint, stream *sink.Stream, progress *progress) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = faultf("reading the file broke snapship, which is a bug: %v", cause)
		}
	}()
	if err := ctx.Err(); err != nil {
		return err
	}
	if plan.AllOrNothing && !at.Checked {
		if err := checkFirst(ctx, job, plan, at, stream, progress); err != nil {
			return err
		}
	}
	redo, err := w.rejectsToRedo(ctx, job.ID(), at.Redo)
	if err != nil {
		return err
	}
	records, err := plan.open(ctx, job.File, at.Position, w.Log)
	if err != nil {
		return stalled(ctx, at.Position, at.Position, progress, err)
	}
	defer records.Close()
	pump := pump{plan: plan, records: records, stream: stream, progress: progress, from: at, redo: redo}
	err = pump.run()
	return stalled(ctx, at.Position, records.Position(), progress, err)
}

// checkFirst runs the allOrNothing check, which can itself be handed off.
func checkFirst(ctx context.Context, job *Job, plan *plan, at *ledger.Checkpoint, stream *sink.Stream, progress *progress) error {
	from := at.Checking
	if from.Records == 0 {
		from = job.Start
	}
	reached, err := plan.check(ctx, job.File, from, stream.Oversize)
	progress.update(func(item *ledger.Item) {
		if err == nil {
			item.Checkpoint.Checking, item.Checkpoint.Checked = event.Position{}, true
		} else if reached.Records > from.Records {
			item.Checkpoint.Checking, item.Tries, item.Crashes = reached, 0, 0
		}
	})
	return stalled(ctx, from, reached, progress, err)
}

// stalled counts it like a crash when rereading up to a checkpoint used up an
// invocation, so that the file gets one to itself and then fails.
func stalled(ctx context.Context, from, reached event.Position, progress *progress, err error) error {
	rereads := from.Offset == 0 && from.Records > 0
	if !rereads || reached.Records > from.Records || !errors.Is(err, context.DeadlineExceeded) || ctx.Err() == nil {
		return err
	}
	progress.update(func(item *ledger.Item) {
		if item.Crashes++; item.Crashes >= ledger.CrashesFail {
			err = faultf("rereading this file up to record %d outlasts an invocation, and its format cannot be entered "+
				"in the middle; raise the function's memory, and with it its CPU, or drop the file uncompressed", from.Records)
		}
	})
	return err
}

func (w *Worker) rejectsToRedo(ctx context.Context, id drop.ID, pages ledger.Pages) (event.Ranges, error) {
	var redo event.Ranges
	if pages.First == pages.Next {
		return redo, nil
	}
	for reject, err := range w.Ledger.Rejects(ctx, id, pages) {
		if err != nil {
			return nil, fmt.Errorf("reading the rejects to replay: %w", err)
		}
		redo = redo.Add(reject.Range)
	}
	return redo, nil
}
