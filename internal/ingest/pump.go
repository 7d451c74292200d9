package ingest

import (
	"errors"
	"io"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink"
)

const (
	// A mark is set after markBytes of records, each counting recordWeight more.
	// A resume rereads about that much, but does not send it again.
	markBytes    = 1 << 20
	recordWeight = 64
	// maxBacklog bounds the marks and rejects that pile up while too few records are
	// kept to fill a batch.
	maxBacklog = 10_000
	markWeight = 50
)

// pump is the loop over records: it gives each to the sink, or tells progress why not.
type pump struct {
	*attempt
	records *decode.Reader
	stream  *sink.Stream
	hash    *hasher
	redo    event.Ranges

	lastWritten int64
	// unsent are the records since lastWritten that progress has not been told of.
	unsent unsent
}

func (p *pump) run() error {
	for unmarked := 0; ; {
		rec, err := p.records.Next()
		if err != nil {
			return p.finish(err)
		}
		unmarked += len(rec.Data) + recordWeight
		if err := p.route(rec); err != nil {
			return err
		}
		if unmarked >= markBytes {
			unmarked = 0
			if err := p.mark(); err != nil {
				return err
			}
		}
	}
}

func (p *pump) route(rec *event.Record) error {
	from, chain := &p.item.Checkpoint, p.plan.chain
	if rec.Number <= from.RedoUntil && !p.redo.Has(rec.Number) {
		return nil
	}
	settled := from.Settled.Has(rec.Number)
	if settled {
		if !from.Uncounted.Has(rec.Number) {
			return nil
		}
		chain = p.storedChain
	}
	switch judge(chain, rec) {
	case filtered:
		p.unsent.filter(rec.Number)
	case rejected:
		p.unsent.rejects = event.AppendReject(p.unsent.rejects, rec.Rejected(rec.Reject))
	case kept:
		if !settled {
			p.progress.takeOver(&p.unsent)
			p.lastWritten = rec.Number
			return p.stream.Write(rec)
		}
	}
	return nil
}

// mark offers the reader's place as a checkpoint. When few records are kept, no
// acknowledgement comes to store one, so a long backlog is sent and saved here.
func (p *pump) mark() error {
	if backlog := p.offer(mark{}); backlog < maxBacklog {
		return nil
	}
	p.stream.Flush()
	return p.progress.save()
}

func (p *pump) offer(m mark) (backlog int) {
	p.progress.takeOver(&p.unsent)
	p.progress.update(func(item *ledger.Item) {
		p.hash.store(item)
		if item.Checkpoint.Found = nil; p.keptNone() {
			item.Checkpoint.Found = p.plan.chain.Found()
		}
	})
	m.position, m.lastWritten = p.records.Position(), p.lastWritten
	return p.progress.add(m)
}

func (p *pump) keptNone() bool {
	return p.lastWritten == 0 && p.item.Checkpoint.Counts.Delivered == 0
}

func (p *pump) finish(err error) error {
	var m mark
	if errors.Is(err, io.EOF) {
		m, err = mark{last: true, fault: p.checkFilters()}, nil
	} else if endsRecords(err) {
		m, err = mark{last: true, fault: err}, nil
	}
	p.offer(m)
	return err
}

// checkFilters fails a file whose records were all dropped for a field that none of them has.
// A segment is too short to tell, so it gets a note.
func (p *pump) checkFilters() error {
	if !p.keptNone() || p.item.Checkpoint.RedoUntil > 0 {
		return nil
	}
	err := p.plan.chain.CheckFound()
	if err == nil || p.job.Stream == "" {
		return err
	}
	p.progress.update(func(item *ledger.Item) { addNote(item, err.Error()) })
	if p.firstWarning(p.job.Source, "field") {
		p.log(p.item).Warn("a filter may name a wrong field", "error", err)
	}
	return nil
}
