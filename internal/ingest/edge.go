package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/drop/decoded"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/readers"
)

// Edge decodes and transforms the files of one source on the edge host, as a Worker would,
// for objects of format 2. It is safe for concurrent use.
type Edge struct {
	plan    *plan
	secrets option.SecretStore
	// settings travel with each object.
	settings []byte
}

// NewEdge returns nil if the source's files may leave the host as they are.
func NewEdge(settings Settings, secrets option.SecretStore) (*Edge, error) {
	plan, err := newPlan(settings)
	if err != nil || !plan.chain.Private() {
		return nil, err
	}
	settings.Transform = settings.Transform.AsApplied()
	return &Edge{plan, secrets, settings.JSON()}, nil
}

// Report is what became of a file's records on the edge host.
type Report struct {
	// Counts has as Delivered the events in the object.
	Counts ledger.Counts
	// Reject is the first, and Fault why the file could not be read to its end.
	Reject event.Reject
	Fault  string
}

// Decode returns file as it may leave the host. Each reading of that file fills the report anew.
// If records is not negative, a file with another number of records cannot be read.
func (e *Edge) Decode(file drop.File, records int64) (drop.File, *Report) {
	out, report := file, new(Report)
	out.Settings, out.Start.Head, out.Decoded = e.settings, nil, true
	out.Open = func(ctx context.Context, _ int64) (io.ReadCloser, error) {
		*report = Report{}
		content := &encoder{ctx: ctx, plan: e.plan.forFile(&file), file: file, report: report, want: records}
		content.Next = content.next
		return content, e.plan.chain.Load(ctx, e.secrets)
	}
	return out, report
}

// ErrOtherRecords means that today's settings cut a file into other records than those it was shipped with.
var ErrOtherRecords = errors.New("today's reading settings give other records than before, so the rejects cannot be told apart; `replay --all` sends them all")

// encoder reads as the content of an object of format 2.
type encoder struct {
	readers.Pieces
	ctx    context.Context
	plan   *plan
	file   drop.File
	report *Report
	want   int64

	records records
	writer  decoded.Writer
	buffer  []byte
}

func (e *encoder) next() ([]byte, error) {
	e.buffer = e.buffer[:0]
	err := e.fill()
	if err != nil {
		err = e.end(err)
	}
	return e.buffer, err
}

func (e *encoder) Close() error {
	if e.records == nil {
		return nil
	}
	return e.records.Close()
}

func (e *encoder) note(text string) { e.buffer = e.writer.AppendNote(e.buffer, text) }

// fill appends the entries of some more records.
func (e *encoder) fill() (err error) {
	const enough = 32 << 10
	defer func() {
		if recover() != nil { // what it says may quote the file
			e.records, err = nil, faultf("reading the file broke snapship, which is a bug")
		}
	}()
	if e.records == nil {
		if _, err := e.plan.confirm(e.ctx, &e.file, e.file.Start, e.note); err != nil {
			return err
		}
		if e.records, err = e.plan.open(e.ctx, &e.file, e.file.Start, e.note); err != nil {
			return err
		}
	}
	for len(e.buffer) < enough {
		rec, err := e.records.Next()
		if err != nil {
			return err
		}
		e.add(rec)
	}
	return e.ctx.Err()
}

func (e *encoder) add(rec *event.Record) {
	counts := &e.report.Counts
	counts.Read++
	verdict := judge(e.plan.chain, rec)
	if verdict == filtered {
		counts.Filtered++
		e.buffer = e.writer.AppendFiltered(e.buffer)
		return
	}
	if len(rec.Data) > decoded.MaxData {
		rec.Data, rec.Reject = nil, fmt.Sprintf("the steps have made the record longer than %d MiB", decoded.MaxData>>20)
	}
	if rec.Reject == "" {
		counts.Delivered++
	} else {
		counts.Rejected++
		if counts.Rejected == 1 {
			e.report.Reject = rec.Rejected(rec.Reject)
		}
	}
	e.buffer = e.writer.AppendRecord(e.buffer, rec)
}

// end appends the last entry, unless err says nothing about the file's content.
func (e *encoder) end(err error) error {
	clean := errors.Is(err, io.EOF) && !isFault(err)
	switch {
	case !clean && (!isFault(err) || errors.Is(err, drop.ErrGone)):
		return err
	case e.want >= 0 && (!clean || e.report.Counts.Read != e.want):
		return ErrOtherRecords
	case clean:
		err = e.plan.checkFilters(&e.file, e.report.Counts.Delivered == 0, e.note)
	}
	switch {
	case event.IsSkip(err):
		e.buffer = e.writer.AppendEnd(e.buffer, err.Error(), true)
	case err != nil:
		e.report.Fault = err.Error()
		e.buffer = e.writer.AppendEnd(e.buffer, "on the edge host: "+e.report.Fault+"; run `snapship replay --failed` on that host", false)
	default:
		e.buffer = e.writer.AppendEnd(e.buffer, "", false)
	}
	return io.EOF
}
