package ingest

import (
	"context"
	"errors"
	"io"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/drop/decoded"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/transform"
)

// records are those of a file, or of an object that an edge host has decoded. decode.Reader
// states the contract.
type records interface {
	Next() (*event.Record, error)
	Position() event.Position
	Close() error
}

// open starts to read file's records at a position.
func (p *plan) open(ctx context.Context, file *drop.File, from event.Position, note func(string)) (_ records, err error) {
	if file.Decoded {
		content, err := file.Open(ctx, from.Offset)
		if err != nil {
			return nil, err
		}
		return decoded.NewReader(content, from, note), nil
	}
	reader, open := &censored{chain: p.chain}, file.Open
	reader.Reader, err = decode.Open(decode.Input{
		Name:    file.Path,
		Size:    file.Offset + file.Size - file.Short,
		Open:    func(offset int64) (io.ReadCloser, error) { return open(ctx, offset) },
		Note:    func(text string) { note(p.chain.Censor(text)) },
		Columns: reader.checkColumns,
	}, p.Decode, from)
	if err != nil {
		return nil, err
	}
	return reader, nil
}

// verdict is what the transforms make of a record.
type verdict int

const (
	kept verdict = iota
	filtered
	rejected
	// counted is for a record that an earlier attempt has accounted for.
	counted
)

// judge applies the transforms to rec, which they may change.
func judge(chain *transform.Chain, rec *event.Record) verdict {
	passed := chain.Apply(rec)
	switch {
	case rec.Reject != "":
		return rejected
	case passed:
		return kept
	}
	return filtered
}

// scan shows each record after from to visit, and sends nothing. It ends at visit's first
// error, of which io.EOF is none, and returns how far it came.
func (p *plan) scan(ctx context.Context, file *drop.File, from event.Position, visit func(*event.Record) error) (event.Position, error) {
	records, err := p.open(ctx, file, from, func(string) {})
	if err != nil {
		return from, err
	}
	defer records.Close()
	for err == nil {
		var rec *event.Record
		if rec, err = records.Next(); err == nil {
			err = visit(rec)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return records.Position(), err
}

func (p *plan) meta(file *drop.File, note func(string)) event.Meta {
	fields, warning := p.chain.FileFields(file.Fields, file.Path)
	if warning != "" {
		note(warning)
	}
	return event.Meta{
		ID:          file.ID().Digest(),
		Source:      file.Source,
		Host:        file.Host,
		Path:        file.Path,
		Modified:    file.Modified,
		LineNumbers: p.LineNumbers,
		Fields:      fields,
	}
}
