package ingest

import (
	"cmp"
	"io"
	"slices"
	"sort"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

const (
	// A candidate is offered after candidateBytes of records, each counting recordWeight more.
	// A resume rereads about that much, but does not send it again.
	candidateBytes = 1 << 20
	recordWeight   = 64
	// maxBacklog bounds the candidates and rejects that pile up while too few records are
	// kept to fill a batch.
	maxBacklog      = 10_000
	candidateWeight = 50
)

// candidate is a place in the file that may become the checkpoint.
type candidate struct {
	position event.Position
	// lastWritten is the latest record given to the sink: the place can be passed once
	// all up to that one are settled.
	lastWritten int64
	// last is set at the end of the file's records, and fault if that end is not clean.
	last  bool
	fault error
}

// unsent holds runs of records that do not go to the sink, in order. They are counted
// when the checkpoint comes to cover them, since a resume judges all others anew.
type unsent struct {
	filtered event.Ranges
	rejects  []event.Reject
}

func (u *unsent) add(rec *event.Record, why verdict) {
	switch last := len(u.filtered) - 1; {
	case why == counted:
	case why == rejected:
		u.rejects = event.AppendReject(u.rejects, rec.Rejected(rec.Reject))
	case last >= 0 && u.filtered[last].Last+1 == rec.Number:
		u.filtered[last].Last++
	default:
		u.filtered = append(u.filtered, event.Range{First: rec.Number, Last: rec.Number})
	}
}

// take removes the runs that start in span. No run lies across a candidate or a written record.
func take[S ~[]T, T any](runs *S, span event.Range, first func(T) int64) S {
	search := func(n int64) int { return sort.Search(len(*runs), func(i int) bool { return first((*runs)[i]) >= n }) }
	from, to := search(span.First), search(span.Last+1)
	taken := slices.Clone((*runs)[from:to])
	*runs = slices.Delete(*runs, from, to)
	return taken
}

// checkpoint offers the reader's place now and then. When few records are kept, no
// acknowledgement comes to store it, so a long backlog is sent and saved here.
func (a *attempt) checkpoint() error {
	if a.unoffered < candidateBytes {
		return nil
	}
	backlog := a.offer(candidate{})
	if backlog < maxBacklog {
		return nil
	}
	a.stream.Flush()
	return a.progress.save()
}

// endRecords takes the reader's error. It returns nil if that is the end of the records,
// clean or not: progress then ends the item when all are settled.
func (a *attempt) endRecords(err error) error {
	if err == io.EOF || endsRecords(err) { //nolint:errorlint // only a bare one is an end
		err = cmp.Or(a.finishHash(), err)
	}
	switch {
	case err == io.EOF: //nolint:errorlint // only a bare one is an end
		a.offer(candidate{last: true, fault: a.checkFilters()})
	case endsRecords(err):
		a.offer(candidate{last: true, fault: err})
	default:
		a.offer(candidate{})
		return a.countStall(a.times.working, a.item.Checkpoint.Position, a.records.Position(), err)
	}
	return nil
}

func (a *attempt) offer(c candidate) (backlog int) {
	a.progress.takeOver(&a.unsent)
	a.progress.update(func(item *ledger.Item) {
		a.hash.store(item)
		item.Checkpoint.Found = nil
		if a.keptNone() || a.plan.chain.Private() {
			item.Checkpoint.Found = a.plan.chain.Found()
		}
	})
	c.position, c.lastWritten, a.unoffered = a.records.Position(), a.lastWritten, 0
	return a.progress.add(c)
}

func (a *attempt) keptNone() bool {
	return a.lastWritten == 0 && a.item.Checkpoint.Counts.Delivered == 0
}
