package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink"
)

// progress joins the reader's candidates and the sink's acknowledgements into checkpoints.
type progress struct {
	ctx    context.Context
	job    *Job
	before ledger.Counts
	// arrivedBefore is set in the replay of a file that has been done, and when a replay fills a sink that was added later.
	arrivedBefore bool

	saving chan struct{} // holds the one write under way; taken before mu
	lease  *ledger.Lease

	mu         sync.Mutex
	item       ledger.Item
	candidates []candidate
	unsent     unsent
	rejects    []event.Reject // accounted for in item, and not yet given to lease
	backlog    int
	unsaved    bool
}

func newProgress(ctx context.Context, lease *ledger.Lease, item *ledger.Item, job *Job) *progress {
	p := &progress{ctx: ctx, job: job, before: item.Checkpoint.Counts, saving: make(chan struct{}, 1), lease: lease, item: *item}
	p.arrivedBefore = !item.FirstDelivered.IsZero() || item.Extra && (item.Generation > 0 || item.Replay == ledger.ReplayAll)
	p.item.Checkpoint.Settled = item.Checkpoint.Settled.After(0) // a copy, since the reader keeps the claim's
	p.item.RefusedAt = time.Time{}
	return p
}

// update changes the item, for the next save.
func (p *progress) update(change func(*ledger.Item)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.item)
	p.unsaved = true
}

// takeOver moves the reader's runs here. It must come before the next record is written.
func (p *progress) takeOver(runs *unsent) {
	if len(runs.filtered)+len(runs.rejects) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unsent.filtered = append(p.unsent.filtered, runs.filtered...)
	p.unsent.rejects = append(p.unsent.rejects, runs.rejects...)
	p.backlog += len(runs.rejects)
	runs.filtered, runs.rejects = runs.filtered[:0], runs.rejects[:0]
}

// add takes the reader's next candidate, and weighs all those since the last save.
func (p *progress) add(c candidate) (backlog int) {
	p.update(func(*ledger.Item) {
		p.candidates = append(p.candidates, c)
		p.backlog += candidateWeight
		backlog = p.backlog
		p.advance()
	})
	return backlog
}

// commit takes the sink's answer for a batch, and returns once the ledger has it.
func (p *progress) commit(ack sink.Ack) error {
	p.update(func(item *ledger.Item) {
		at := &item.Checkpoint
		for _, span := range ack.Settled {
			at.Settled = at.Settled.Add(span)
			p.countUnsent(span)
		}
		count(at, ledger.Counts{Delivered: ack.Delivered, Marked: ack.Marked})
		p.countRejects(ack.Rejects)
		item.Tries, item.Crashes = 0, 0
		p.advance()
	})
	return p.save()
}

func (p *progress) countUnsent(span event.Range) {
	at := &p.item.Checkpoint
	at.Uncounted = at.Uncounted.Without(span)
	var outcomes ledger.Counts
	for _, run := range take(&p.unsent.filtered, span, func(r event.Range) int64 { return r.First }) {
		outcomes.Filtered += run.Len()
	}
	count(at, outcomes)
	p.countRejects(take(&p.unsent.rejects, span, func(r event.Reject) int64 { return r.First }))
}

func (p *progress) countRejects(rejects []event.Reject) {
	for _, reject := range rejects {
		count(&p.item.Checkpoint, ledger.Counts{Rejected: reject.Len()})
	}
	p.rejects = append(p.rejects, rejects...)
}

// advance moves the checkpoint past every candidate that has nothing unsettled before it.
func (p *progress) advance() {
	at := &p.item.Checkpoint
	for len(p.candidates) > 0 && at.Settled.Covers(event.Range{First: at.Position.Records + 1, Last: p.candidates[0].lastWritten}) {
		c := p.candidates[0]
		p.candidates = p.candidates[1:]
		if c.position.Records > at.Position.Records {
			at.Position = c.position
			p.item.Tries, p.item.Crashes = 0, 0
		}
		p.countUnsent(event.Range{First: 1, Last: c.position.Records})
		if c.last {
			end(&p.item, c.fault)
		}
	}
	at.Settled = at.Settled.After(at.Position.Records)
	at.Counts.Read = at.Counts.Delivered + at.Counts.Filtered + at.Counts.Rejected
	if p.item.State == ledger.Done {
		// Counted apart from the outcomes, so that a receipt that adds up proves something.
		at.Counts.Read = at.Position.Records - p.item.Start.Records
	}
}

// count adds outcomes. In a replay of rejects, each of them was counted as rejected until now.
func count(at *ledger.Checkpoint, outcomes ledger.Counts) {
	if at.RedoUntil > 0 {
		outcomes.Rejected = -outcomes.Delivered - outcomes.Filtered
	}
	at.Counts = at.Counts.Plus(outcomes)
}

// save spends all the time before a deadline on a ledger that is down: to give up
// would repeat batches just as a kill does.
func (p *progress) save() error {
	_, limited := p.ctx.Deadline()
	for {
		err := p.write()
		if err == nil || !limited || p.ctx.Err() != nil || errors.Is(err, ledger.ErrConflict) {
			return err
		}
	}
}

// itemCopies spare each write a kilobyte of garbage.
var itemCopies = sync.Pool{New: func() any { return new(ledger.Item) }}

// write stores the item, unless a write since its last change has done so.
func (p *progress) write() error {
	p.saving <- struct{}{}
	defer func() { <-p.saving }()
	p.mu.Lock()
	if !p.unsaved {
		p.mu.Unlock()
		return nil
	}
	item, rejects := itemCopies.Get().(*ledger.Item), p.rejects
	defer itemCopies.Put(item)
	*item = p.item
	item.Checkpoint.Settled = item.Checkpoint.Settled.After(0)
	p.rejects, p.backlog, p.unsaved = nil, 0, false
	p.mu.Unlock()
	if item.Clean() && p.job.SetExpiry != nil {
		p.expire(item)
	}
	err := p.lease.Save(p.ctx, item, rejects)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.item.Stamp, p.item.Checkpoint.Rejects = item.Stamp, item.Checkpoint.Rejects
	p.unsaved = p.unsaved || err != nil
	return err
}

// release gives up the lease after the stream has closed, for cause if the file has not ended.
func (p *progress) release(cause error) Result {
	if !p.item.Ended() {
		p.update(func(item *ledger.Item) { stop(item, cause) })
		if p.job.Watched {
			p.item.Due = time.Time{}
		}
	}
	err := p.save()
	item := &p.item
	if err != nil {
		item = new(p.item)
		// The ledger still shows the file as running, and it is taken up again like a crash.
		item.State, item.Error = ledger.Running, "saving the checkpoint: "+err.Error()
	}
	outcome := outcomeOf(item, drop.Done)
	if item.State == ledger.Waiting && errors.Is(cause, errOutOfTime) {
		outcome = drop.HandedOff
	}
	now := item.Checkpoint.Counts
	return Result{Outcome: outcome, Item: item, Worked: true, Arrived: item.State == ledger.Done && !p.arrivedBefore, Added: ledger.Counts{
		Read:      now.Read - p.before.Read,
		Delivered: now.Delivered - p.before.Delivered,
		Marked:    now.Marked - p.before.Marked,
		Filtered:  now.Filtered - p.before.Filtered,
		Rejected:  max(0, now.Rejected-p.before.Rejected),
	}}
}
