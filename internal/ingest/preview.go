package ingest

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink"
)

// Preview reads files as a Worker does, but prints their events and keeps no state.
type Preview struct {
	plan *plan
	out  *sink.Printer
	log  *slog.Logger
	// Counts are those of all files so far.
	Counts ledger.Counts
}

// NewPreview returns a Preview that prints to out and logs rejects.
func NewPreview(settings Settings, out io.Writer, log *slog.Logger) (*Preview, error) {
	plan, err := newPlan(settings)
	return &Preview{plan: plan, out: sink.NewPrinter(out), log: log}, err
}

// Print prints file's events until limit have been printed in all. It returns the
// decoding options with what the file's name and head decided.
func (p *Preview) Print(ctx context.Context, file drop.File, limit int64) (decode.Options, error) {
	p.plan = p.plan.forFile(file)
	if p.plan.AllOrNothing {
		if _, err := p.plan.check(ctx, file, file.Start, func(*event.Record) string { return "" }); err != nil {
			return decode.Options{}, err
		}
	}
	records, err := p.plan.open(ctx, file, file.Start, p.log)
	if err != nil {
		return decode.Options{}, err
	}
	defer records.Close()
	p.out.Begin(p.plan.meta(file))
	err = p.print(records, file.Path, limit)
	warnOfFlaws(p.log, file.Path, p.out.Marked())
	return records.Resolved(), errors.Join(err, p.out.Flush())
}

func (p *Preview) print(records *decode.Reader, path string, limit int64) error {
	for p.Counts.Delivered < limit {
		rec, err := records.Next()
		if err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		p.Counts.Read++
		switch {
		case !p.plan.keeps(rec):
			p.Counts.Filtered++
		case rec.Reject != "":
			p.Counts.Rejected++
			p.log.Warn("record rejected", "path", path, "line", rec.Line, "reason", rec.Reject)
		default:
			p.Counts.Delivered++
			if err := p.out.Write(rec); err != nil {
				return err
			}
		}
	}
	return nil
}
