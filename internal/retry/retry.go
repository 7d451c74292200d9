// Package retry owns the one backoff: how long to wait after a failure. It imports no
// other package of snapship.
package retry

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff is a pause that doubles with each failure in a row, from First up to Max.
type Backoff struct {
	First, Max time.Duration
	// Jitter spreads each pause from half its length to one and a half, so that
	// callers who failed together do not come back together.
	Jitter bool
}

// After returns the pause after a number of failures in a row, counted from 1.
func (b Backoff) After(failures int) time.Duration {
	pause := b.First
	for ; failures > 1 && pause < b.Max; failures-- {
		pause *= 2
	}
	pause = min(pause, b.Max)
	if b.Jitter {
		return pause/2 + rand.N(pause)
	}
	return pause
}

// Sleep waits for a pause, and returns ctx's error if that ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
