package sink

import (
	"sync"
	"time"
)

// maxGathering is how long the answer to a full batch waits for the next ones.
const maxGathering = 20 * time.Millisecond

// answers are those of one or more batches, not yet committed. With a quick sink, a
// checkpoint for each batch would take a twentieth of all CPU time, so several share one.
type answers struct {
	batches  int
	byStream map[*Stream]*outcome
	timer    *time.Timer
}

// outcome is the sum of some parts of one stream.
type outcome struct {
	Ack
	// places is how many of the parts still hold their place in the stream.
	parts, places int
	incomplete    bool
}

// add takes the answers to a batch, and reports whether they can wait for more.
func (a *answers) add(parts []*part) (canWait bool) {
	if a.batches++; a.byStream == nil {
		a.byStream = map[*Stream]*outcome{}
	}
	for _, p := range parts {
		sum := a.byStream[p.stream]
		if sum == nil {
			sum = new(outcome)
			a.byStream[p.stream] = sum
		}
		ack, complete := p.ack()
		for _, span := range ack.Settled {
			sum.Settled = sum.Settled.Add(span)
		}
		sum.Delivered, sum.Rejects = sum.Delivered+ack.Delivered, append(sum.Rejects, ack.Rejects...)
		sum.Marked += ack.Marked
		sum.parts, sum.incomplete = sum.parts+1, sum.incomplete || !complete
		if !p.passed {
			sum.places++
		}
		canWait = p.full && complete && !p.stream.delivery.Ordered
	}
	return canWait
}

func (a answers) commit() {
	var commits sync.WaitGroup
	for stream, sum := range a.byStream {
		commits.Go(func() { stream.finish(sum) })
	}
	commits.Wait()
}
