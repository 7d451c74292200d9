package sink

import (
	"slices"
	"sync"
	"time"
)

// maxGap bounds how long a batch with room to spare waits for more files.
const maxGap = 250 * time.Millisecond

// queue packs the waiting parts of all streams into batches, first come first served.
type queue struct {
	sink *Sink

	mu      sync.Mutex
	waiting []*part
	// unanswered counts the batches being sent, and uncommitted those too that wait for the ledger.
	unanswered, uncommitted int
	// aside counts the uncommitted batches that wait to see whether the sink takes others.
	aside   int
	answers answers
	// gap spreads the workers' requests evenly over the sink's latency. Without it, four
	// small files would take the four workers and all others wait for a whole round trip.
	gap       time.Duration
	lastStart time.Time
	timerSet  bool
}

func (q *queue) add(p *part) {
	q.update(func() { q.waiting = append(q.waiting, p) })
}

// update makes a change, and starts every batch that may go after it.
func (q *queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	for len(q.waiting) > 0 && q.mayStart(q.waiting[0]) {
		q.unanswered++
		q.uncommitted++
		q.lastStart = time.Now()
		go q.run(q.pack())
	}
}

func (q *queue) mayStart(first *part) bool {
	workers := q.sink.opts.Workers
	switch {
	case q.unanswered >= workers || q.uncommitted >= 2*workers:
		return false
	case q.unanswered == 0 || first.alone:
		return true
	}
	early := q.gap - time.Since(q.lastStart)
	if early > 0 && !q.timerSet {
		q.timerSet = true
		time.AfterFunc(early, func() { q.update(func() { q.timerSet = false }) })
	}
	return early <= 0
}

// pack takes as many parts as one request holds.
func (q *queue) pack() []*part {
	limits := q.sink.limits
	var n, size, events int
	for _, p := range q.waiting {
		if p.alone {
			n = max(n, 1)
			break
		}
		size, events = size+p.stream.frameBytes+len(p.data), events+len(p.entries)
		if n > 0 && (size > limits.batchBytes || events > limits.batchEvents) {
			break
		}
		n++
	}
	parts := slices.Clone(q.waiting[:n])
	q.waiting = slices.Delete(q.waiting, 0, n)
	return parts
}

// run sends one batch, and sees to its commit.
func (q *queue) run(parts []*part) {
	latency, workers := q.sink.deliver(parts), q.sink.opts.Workers
	var gathering bool
	q.update(func() {
		q.unanswered--
		q.gap = min(latency/time.Duration(workers), maxGap)
		if gathering = q.answers.add(parts) && q.answers.batches < workers; gathering && q.answers.timer == nil {
			q.answers.timer = time.AfterFunc(maxGathering, q.commit)
		}
	})
	for _, p := range parts {
		q.sink.compressor.release(p.body)
		q.sink.parts.put(p)
	}
	if !gathering {
		q.commit()
	}
}

// batches counts what is being sent, or waits for that.
func (q *queue) batches() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.unanswered + len(q.waiting)
}

// standAside lets other batches, also those of r's own streams, go ahead while wait runs.
// If too many batches do so already, it returns at once.
func (q *queue) standAside(r request, wait func()) {
	var allowed bool
	q.update(func() {
		if allowed = q.aside < q.sink.opts.Workers; allowed {
			q.aside++
			q.unanswered--
		}
	})
	if !allowed {
		return
	}
	for _, run := range r {
		run.passed = true
		<-run.stream.places
	}
	wait()
	q.update(func() {
		q.aside--
		q.unanswered++
	})
}

func (q *queue) commit() {
	var taken answers
	q.update(func() {
		taken, q.answers = q.answers, answers{}
		if taken.timer != nil {
			taken.timer.Stop()
		}
	})
	taken.commit()
	q.update(func() { q.uncommitted -= taken.batches })
}
