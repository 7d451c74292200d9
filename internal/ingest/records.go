package ingest

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
)

// open starts to read file's records at a position.
func (p *plan) open(ctx context.Context, file drop.File, from event.Position, log *slog.Logger) (*decode.Reader, error) {
	return decode.Open(decode.Input{
		Name: file.Path,
		Size: file.Offset + file.Size,
		Open: func(offset int64) (io.ReadCloser, error) { return file.Open(ctx, offset) },
		Note: func(message string) {
			if from.Records == 0 {
				log.Info(message, "path", file.Path)
			}
		},
	}, p.Decode, from)
}

// keeps applies the transforms to rec, and reports whether it is kept. A kept record may be a reject.
func (p *plan) keeps(rec *event.Record) bool {
	return rec.Reject != "" || p.chain.Apply(rec) || rec.Reject != ""
}

// check is the first pass of allOrNothing: it fails at the first record that would be
// rejected, and returns how far it came.
func (p *plan) check(ctx context.Context, file drop.File, from event.Position, oversize func(*event.Record) string) (event.Position, error) {
	records, err := p.open(ctx, file, from, slog.New(slog.DiscardHandler))
	if err != nil {
		return from, err
	}
	defer records.Close()
	for {
		rec, err := records.Next()
		switch {
		case errors.Is(err, io.EOF):
			return records.Position(), nil
		case endsRecords(err):
			return from, faultf("nothing was sent (allOrNothing): %w", err)
		case err != nil:
			return records.Position(), err
		case !p.keeps(rec):
			continue
		case rec.Reject == "":
			rec.Reject = oversize(rec)
		}
		if rec.Reject != "" {
			return from, faultf("nothing was sent (allOrNothing): record %d, line %d: %s", rec.Number, rec.Line, rec.Reject)
		}
	}
}

func (p *plan) meta(file drop.File) event.Meta {
	return event.Meta{
		ID:          file.ID().Digest(),
		Source:      file.Source,
		Host:        file.Host,
		Path:        file.Path,
		Modified:    file.Modified,
		LineNumbers: p.LineNumbers,
		Fields:      file.Fields,
	}
}

func warnOfFlaws(log *slog.Logger, path string, events int64) {
	if events > 0 {
		log.Warn("events were marked; their @collect.error says why",
			"path", path, "events", events)
	}
}
