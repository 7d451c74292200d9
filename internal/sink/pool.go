package sink

import (
	"context"
	"slices"
	"sync"
)

// partPool reuses the memory of parts.
type partPool struct {
	smalls sync.Pool
	// lent holds a place for each large part in use.
	lent       chan struct{}
	largeBytes int

	mu sync.Mutex
	// larges and their buffers are stacks, so that no more of them are touched than are needed.
	larges  []*part
	buffers [][]byte
}

func newPartPool(larges, batchBytes int) *partPool {
	return &partPool{
		smalls:     sync.Pool{New: func() any { return new(part) }},
		lent:       make(chan struct{}, larges),
		largeBytes: batchBytes + smallPart, // an event is encoded before it is known to fit
	}
}

func (pool *partPool) small(s *Stream) *part {
	p := pool.smalls.Get().(*part)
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
	large := pool.popLarge()
	large.stream, large.after, large.members, large.rejects = p.stream, p.after, p.members, p.rejects
	large.data, large.entries = append(large.data, p.data...), append(large.entries, p.entries...)
	large.states, large.anyMarked = append(large.states, p.states...), p.anyMarked
	pool.put(p)
	return large, nil
}

func (pool *partPool) popLarge() *part {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	large := pop(&pool.larges, func() *part { return &part{large: true} })
	large.data = pop(&pool.buffers, func() []byte { return make([]byte, 0, pool.largeBytes) })
	return large
}

func pop[T any](stack *[]T, fresh func() T) T {
	n := len(*stack) - 1
	if n < 0 {
		return fresh()
	}
	top := (*stack)[n]
	*stack = slices.Delete(*stack, n, n+1)
	return top
}

// takeData takes back a large part's buffer.
func (pool *partPool) takeData(p *part) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.buffers, p.data = append(pool.buffers, p.data[:0]), nil
}

func (pool *partPool) put(p *part) {
	if !p.large {
		*p = part{data: p.data[:0], entries: p.entries[:0], states: p.states[:0]}
		pool.smalls.Put(p)
		return
	}
	if !p.compressed() {
		pool.takeData(p)
	}
	*p = part{entries: p.entries[:0], states: p.states[:0], large: true}
	pool.mu.Lock()
	pool.larges = append(pool.larges, p)
	pool.mu.Unlock()
	<-pool.lent
}
