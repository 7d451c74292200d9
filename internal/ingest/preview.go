package ingest

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/sink/ndjson"
)

// Preview reads files as a Worker does, but prints their events and keeps no state.
type Preview struct {
	plan    *plan
	out     *ndjson.Printer
	log     *slog.Logger
	secrets option.SecretStore
	// Counts are those of all files so far.
	Counts ledger.Counts
}

// NewPreview returns a Preview that prints to out and logs rejects. secrets has the keys that steps name.
func NewPreview(settings Settings, secrets option.SecretStore, out io.Writer, log *slog.Logger) (*Preview, error) {
	plan, err := newPlan(settings)
	return &Preview{plan: plan, out: ndjson.NewPrinter(out), log: log, secrets: secrets}, err
}

// Print prints file's events until limit have been printed in all.
func (p *Preview) Print(ctx context.Context, file drop.File, limit int64) error {
	plan, log := p.plan.forFile(&file), p.log.With("path", file.Path)
	warn := func(note string) { log.Warn(note) }
	if err := plan.chain.Load(ctx, p.secrets); err != nil {
		return err
	}
	if file.Size >= 0 { // a pipe can be read only once, and is checked at its end
		if _, err := plan.confirm(ctx, &file, file.Start, warn); err != nil {
			return err
		}
	}
	if plan.AllOrNothing {
		if _, err := plan.checkAll(ctx, &file, file.Start, func(*event.Record) string { return "" }); err != nil {
			return err
		}
	}
	records, err := plan.open(ctx, &file, file.Start, func(note string) { log.Info(note) })
	if err != nil {
		return err
	}
	defer records.Close()
	p.out.Begin(plan.meta(&file, warn))
	counts, err := p.print(plan, records, log, limit-p.Counts.Delivered)
	if errors.Is(err, io.EOF) {
		err = errors.Join(plan.chain.Confirm(warn), plan.checkFilters(&file, counts.Delivered == 0, warn))
	}
	counts.Marked = p.out.Marked()
	if counts.Marked > 0 {
		warnOfMarks(log, counts)
	}
	p.Counts = p.Counts.Plus(counts)
	return errors.Join(err, p.out.Flush())
}

func (p *Preview) print(plan *plan, records records, log *slog.Logger, limit int64) (counts ledger.Counts, _ error) {
	for counts.Delivered < limit {
		rec, err := records.Next()
		if err != nil {
			return counts, err
		}
		counts.Read++
		verdict := judge(plan.chain, rec)
		switch verdict {
		case filtered:
			counts.Filtered++
		case rejected:
			counts.Rejected++
			log.Warn("record rejected", "line", rec.Line, "reason", rec.Reject)
		case kept:
			counts.Delivered++
			if err := p.out.Write(rec); err != nil {
				return counts, err
			}
		}
	}
	return counts, nil
}
