package queue

import "sync"

// sizeClass is a class of file sizes with its own number of places, so that large files
// cannot crowd out small ones.
type sizeClass int

const (
	// A small file is held in memory, and needs no descriptor while it waits for the sink.
	// More of the tiny ones fit in the same memory.
	tiny sizeClass = iota
	small
	medium
	large
	// A huge file takes a large file's place too, but never the last.
	huge
	classCount
)

// A file is small up to SmallSize, and large beyond MediumSize.
const (
	SmallSize  = 32 << 10
	MediumSize = 1 << 20
)

func classOf(size int64) sizeClass {
	switch {
	case size <= 4<<10:
		return tiny
	case size <= SmallSize:
		return small
	case size <= MediumSize:
		return medium
	case size <= 64<<20:
		return large
	}
	return huge
}

// places counts jobs by size class.
type places [classCount]int

// Pool holds the places for the queues of all sources. A queue may take any free place. If none is
// free it still gets its equal share, so that jobs that are stuck on one sink hold up no other.
type Pool struct {
	mu       sync.Mutex
	capacity places
	taken    places
	// users counts the queues that have a place.
	users   places
	waiting map[*Queue]struct{}
}

// NewPool has room for a number of small files at once.
func NewPool(smallFiles int) *Pool {
	return &Pool{
		capacity: places{tiny: smallFiles, small: max(smallFiles/3, min(smallFiles, 16)), medium: min(smallFiles, 16), large: 3, huge: 2},
		waiting:  map[*Queue]struct{}{},
	}
}

// enter gives q a place, or else wakes it when the next is given up.
func (p *Pool) enter(q *Queue, in sizeClass) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.admits(q, in) || in == huge && !p.admits(q, large) {
		p.waiting[q] = struct{}{}
		return false
	}
	p.add(q, in, 1)
	return true
}

func (p *Pool) admits(q *Queue, in sizeClass) bool {
	return p.taken[in] < p.capacity[in] || q.places[in]*p.users[in] < p.capacity[in]
}

func (p *Pool) leave(q *Queue, in sizeClass) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(q, in, -1)
	for waiting := range p.waiting {
		waiting.Wake()
	}
	clear(p.waiting)
}

func (p *Pool) add(q *Queue, in sizeClass, change int) {
	if q.places[in] == 0 || q.places[in]+change == 0 {
		p.users[in] += change
	}
	q.places[in] += change
	p.taken[in] += change
	if in == huge {
		p.add(q, large, change)
	}
}
