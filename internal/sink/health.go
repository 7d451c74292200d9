package sink

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// sizeMemory is how long a 413 is believed: the limit may be raised, or have been a proxy's mistake.
const sizeMemory = time.Minute

// health is what earlier requests have shown of a sink, so that later ones need not find it out.
type health struct {
	mu           sync.Mutex
	lastProgress time.Time
	// down is set once a batch has run out of patience while nothing else got through.
	down bool
	// silent is set if the latest request timed out.
	silent atomic.Bool

	moments atomic.Int64
	// taken is the start of the latest request of which the sink took an event, and nextTaken is closed at the next.
	taken     moment
	spent     atomic.Bool
	nextTaken chan struct{}

	// hold is the latest reply with a Retry-After, which lasts until holdUntil.
	hold      Reply
	holdUntil time.Time

	tooLarge   int
	tooLargeAt time.Time
}

// moment is a time that no other of its sink equals.
type moment struct {
	count int64
	time  time.Time
}

func (h *health) now() moment { return moment{h.moments.Add(1), time.Now()} }

// progressed takes note of a request that settled events, and perhaps had some taken.
func (h *health) progressed(started moment, taken bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastProgress, h.down = time.Now(), false
	if !taken || started.count < h.taken.count {
		return
	}
	h.taken = started
	h.spent.Store(false)
	if h.nextTaken != nil {
		close(h.nextTaken)
		h.nextTaken = nil
	}
}

// takenSince reports whether the sink took an event that was sent after a moment.
func (h *health) takenSince(m moment) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.taken.count > m.count
}

// takenAfter is takenSince for a time that may come from another process.
func (h *health) takenAfter(t time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.taken.time.After(t)
}

// spendTaken reports true only once for each request that was taken.
func (h *health) spendTaken() bool { return !h.spent.Swap(true) }

// awaitTaken returns once takenSince(m) holds, or ctx has ended.
func (h *health) awaitTaken(ctx context.Context, m moment) {
	for ctx.Err() == nil {
		h.mu.Lock()
		if h.nextTaken == nil {
			h.nextTaken = make(chan struct{})
		}
		next := h.nextTaken
		h.mu.Unlock()
		if h.takenSince(m) {
			return
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
}

// worthRetrying reports whether a batch that has been failing since then should try again.
// While the sink is down each batch gets one try, so that a thousand files do not each wait their turn.
func (h *health) worthRetrying(since time.Time, patience time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(since) < patience {
		return !h.down
	}
	h.down = h.down || !h.lastProgress.After(since)
	return false
}

// learn takes the reply to a request of this size.
func (h *health) learn(answer Reply, size int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	h.silent.Store(answer.TimedOut)
	if until := now.Add(answer.RetryAfter); answer.RetryAfter > 0 && until.After(h.holdUntil) {
		h.hold, h.holdUntil = Reply{Next: BackOff, Err: answer.Err}, until
	}
	if answer.Next == Halve && (size < h.tooLarge || now.Sub(h.tooLargeAt) > sizeMemory) {
		h.tooLarge, h.tooLargeAt = size, now
	}
}

// held repeats a Retry-After that has not run out.
func (h *health) held() (Reply, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	answer := h.hold
	answer.RetryAfter = time.Until(h.holdUntil)
	return answer, answer.RetryAfter > 0
}

func (h *health) knownTooLarge(size int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return size >= h.tooLarge && time.Since(h.tooLargeAt) <= sizeMemory
}
