package ingest

import (
	"context"
	"errors"
	"io"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/transform"
)

// This file is about sources whose steps remove data that must not get out.

const noteRawInBucket = "the cloud's config removes data that the edge host's does not, so that data reached the bucket"

// doubtRecords is how far a field is looked for after a record had a similar one.
const doubtRecords = 100_000

// confirm reads on until it has seen each field that must be removed, which usually takes one
// record. It fails a file that shows one to be misspelt, and returns how far it came.
func (p *plan) confirm(ctx context.Context, file *drop.File, from event.Position, note func(string)) (event.Position, error) {
	if unconfirmed, _ := p.chain.Unconfirmed(); !unconfirmed {
		return from, nil
	}
	doubts := 0
	reached, err := p.scan(ctx, file, from, func(rec *event.Record) error {
		p.chain.Apply(rec)
		unconfirmed, doubted := p.chain.Unconfirmed()
		doubts++
		if !doubted {
			doubts = 0
		}
		if !unconfirmed || doubts > doubtRecords {
			return io.EOF
		}
		return nil
	})
	switch {
	case err == nil, endsRecords(err): // the sending will meet the same fault, after the whole records
	case doubts > 0: // a doubt is not saved, so the next attempt must meet it again
		return from, err
	default:
		return reached, err
	}
	if err := p.chain.Confirm(note); err != nil {
		return from, faultf("nothing was sent: %w", err)
	}
	return reached, nil
}

// confirm may be handed off, like the other checks.
func (a *attempt) confirm(ctx context.Context) error {
	if unconfirmed, _ := a.plan.chain.Unconfirmed(); !unconfirmed {
		return nil
	}
	err := a.check(ctx, func(from event.Position) (event.Position, error) {
		return a.plan.confirm(ctx, &a.job.File, from, a.noteField)
	})
	a.progress.update(func(item *ledger.Item) { item.Checkpoint.Found = a.plan.chain.Found() })
	return err
}

// censored is a reader whose faults do not quote the file.
type censored struct {
	*decode.Reader
	chain *transform.Chain
	// badHeader is set if the fault is the chain's own, which is safe.
	badHeader bool
}

func (c *censored) checkColumns(_ string, names []string) error {
	err := c.chain.CheckColumns(names)
	c.badHeader = err != nil
	return err
}

func (c *censored) Next() (*event.Record, error) {
	rec, err := c.Reader.Next()
	if err == nil || c.badHeader {
		return rec, err
	}
	if found, ok := errors.AsType[*event.Fault](err); ok {
		err = &event.Fault{Reason: c.chain.Censor(found.Reason), Skip: found.Skip}
	}
	return nil, err
}
