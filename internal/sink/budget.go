package sink

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

// stalledAfter is how long all large buffers may stay in use before one more is lent, unless one is
// being compressed and so about to come back. A file whose reading hangs must not hold up the others.
const stalledAfter = 100 * time.Millisecond

// Budget bounds the batches that are being filled or compressed, for all sinks that share it.
// What a sink has yet to answer is no part of it, so a dead one holds up no other.
type Budget struct {
	// filling holds a place for each large buffer that is being filled or compressed.
	filling chan struct{}
	// compressing holds a place for each compressor at work.
	compressing chan struct{}

	mu sync.Mutex
	// lastLent is when a large buffer was last given out.
	lastLent time.Time
	// free is a stack, so that no more buffers are touched than are needed.
	free [][]byte
	// maxFree is as many as the busiest sink can use.
	maxFree int
}

// NewBudget returns a budget that keeps all cores busy, up to eight of them.
func NewBudget() *Budget {
	cores := min(runtime.GOMAXPROCS(0), 8)
	return &Budget{filling: make(chan struct{}, max(cores, 2)), compressing: make(chan struct{}, cores)}
}

// awaitPlace reports whether the caller got a place, which it must free. It may go on without one.
func (b *Budget) awaitPlace(ctx context.Context) (placed bool) {
	for {
		select {
		case b.filling <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(stalledAfter):
		}
		b.mu.Lock()
		stalled := time.Since(b.lastLent) >= stalledAfter && len(b.compressing) == 0
		if stalled {
			b.lastLent = time.Now()
		}
		b.mu.Unlock()
		if stalled {
			return false
		}
	}
}

func (b *Budget) buffer(size int) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastLent = time.Now()
	for i, buffer := range slices.Backward(b.free) {
		if cap(buffer) >= size {
			b.free = slices.Delete(b.free, i, i+1)
			return buffer
		}
	}
	return make([]byte, 0, size)
}

func (b *Budget) takeBack(buffer []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.free) >= b.maxFree {
		b.free = slices.Delete(b.free, 0, 1)
	}
	b.free = append(b.free, buffer[:0])
}

// Parts that are not in use. A large one has no data.
var smallParts, largeParts = sync.Pool{New: newPart}, sync.Pool{New: newPart}

func newPart() any { return new(part) }

// partPool lends one sink its parts.
type partPool struct {
	budget *Budget
	// lent holds a place for each large part in use.
	lent       chan struct{}
	largeBytes int
}

func newPartPool(budget *Budget, larges, batchBytes int) *partPool {
	budget.mu.Lock()
	defer budget.mu.Unlock()
	budget.maxFree = max(budget.maxFree, larges)
	// An event is encoded before it is known to fit.
	return &partPool{budget: budget, lent: make(chan struct{}, larges), largeBytes: batchBytes + smallPart}
}

func (pool *partPool) small(s *Stream) *part {
	p := smallParts.Get().(*part)
	p.stream, p.after = s, s.last
	return p
}

// enlarge waits for a large part and moves p into it. If ctx ends first, p stays as it is.
func (pool *partPool) enlarge(ctx context.Context, p *part) (*part, error) {
	select {
	case pool.lent <- struct{}{}:
	case <-ctx.Done():
		return p, context.Cause(ctx)
	}
	placed := pool.budget.awaitPlace(ctx)
	if !placed && ctx.Err() != nil {
		<-pool.lent
		return p, context.Cause(ctx)
	}
	large := largeParts.Get().(*part)
	*large = part{
		stream: p.stream, after: p.after, members: p.members, rejects: p.rejects, anyMarked: p.anyMarked, large: true, placed: placed,
		data:    append(pool.budget.buffer(pool.largeBytes), p.data...),
		entries: append(large.entries, p.entries...),
		states:  append(large.states, p.states...),
	}
	pool.put(p)
	return large, nil
}

// filled ends p's share of the budget. If it is large and compressed, its data is let go.
func (pool *partPool) filled(p *part) {
	if p.large && p.compressed() {
		pool.budget.takeBack(p.data)
		p.data = nil
	}
	if p.placed {
		<-pool.budget.filling
	}
}

func (pool *partPool) put(p *part) {
	if !p.large {
		*p = part{data: p.data[:0], entries: p.entries[:0], states: p.states[:0]}
		smallParts.Put(p)
		return
	}
	if !p.compressed() {
		pool.budget.takeBack(p.data)
	}
	*p = part{entries: p.entries[:0], states: p.states[:0]}
	largeParts.Put(p)
	<-pool.lent
}
