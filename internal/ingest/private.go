package ingest

import (
	"context"
	"errors"
	"io"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/drop/decoded"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/transform"
)

// This file is about sources whose steps remove data that must not get out.

const noteRawInBucket = "the cloud's config removes data that the edge host's does not, so that data reached the bucket"

// confirm reads on until it has seen each field that must be removed, which usually takes one
// record. It fails a file that lacks one, and returns how far it came.
func (p *plan) confirm(ctx context.Context, file drop.File, from event.Position) (event.Position, error) {
	if !p.chain.Unconfirmed() {
		return from, nil
	}
	reached, err := p.scan(ctx, file, from, func(rec *event.Record) error {
		if p.chain.Apply(rec); !p.chain.Unconfirmed() {
			return io.EOF
		}
		return nil
	})
	if err != nil && !endsRecords(err) {
		return reached, err
	}
	if err := p.chain.CheckConfirmed(); err != nil {
		return from, faultf("nothing was sent: %w", err)
	}
	return reached, nil // the sending will meet the same fault, after the whole records
}

// confirm may be handed off, like the other checks.
func (a *attempt) confirm(ctx context.Context) error {
	if !a.plan.chain.Unconfirmed() {
		return nil
	}
	err := a.check(ctx, func(from event.Position) (event.Position, error) { return a.plan.confirm(ctx, a.job.File, from) })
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
	if found, ok := errors.AsType[*decode.Fault](err); ok {
		err = &decode.Fault{Reason: c.chain.Censor(found.Reason), Skip: found.Skip}
	}
	return nil, err
}

// finished reads the records that an edge host has decoded.
type finished struct{ *decoded.Reader }

func openFinished(ctx context.Context, file drop.File, from event.Position, note func(string)) (records, error) {
	content, err := file.Open(ctx, from.Offset)
	if err != nil {
		return nil, err
	}
	return finished{decoded.NewReader(content, from, note)}, nil
}

func (f finished) Next() (*event.Record, error) {
	rec, err := f.Reader.Next()
	if err == nil {
		return rec, nil
	}
	if found, ok := errors.AsType[*decoded.Fault](err); ok {
		err = (*decode.Fault)(found)
	}
	return nil, err
}
