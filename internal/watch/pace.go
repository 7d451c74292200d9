package watch

import (
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/watch/disk"
)

// A scan that takes long is followed by a pause that many times as long.
const (
	busyPause = 8
	idlePause = 50
	// A new file takes two scans, so beyond longPause the busy pause stretches less.
	longPause, leastBusyPause = 3 * time.Second, 3
)

const shortestPause = 20 * time.Millisecond

// Pace says when to scan. A small tree is scanned at every poll. A large one is scanned
// soon if a directory has changed or a file is waited for, and otherwise seldom.
type Pace struct {
	once bool
	poll time.Duration

	planned bool
	// No scan starts before soonest, and one does at latest unless that is zero.
	soonest, latest time.Time
	// nextPeek is when to ask whether anything has changed.
	nextPeek time.Time
}

func (p *Pace) plan(start time.Time, cost time.Duration) {
	first := !p.planned
	p.planned, p.latest = true, time.Time{}
	if p.once {
		p.soonest = start.Add(max(shortestPause, cost))
	} else {
		busy := min(busyPause*cost, max(longPause, leastBusyPause*cost))
		p.soonest = start.Add(max(min(shortestPause, p.poll), busy))
		p.latest = start.Add(max(p.poll, idlePause*cost))
		p.nextPeek = start.Add(max(p.poll, busy))
	}
	if first { // the files that were there at the start wait only for the second scan
		p.soonest = start
	}
}

// Want asks for a scan at a time.
func (p *Pace) Want(at time.Time) {
	if !at.IsZero() && at.Before(p.soonest) {
		at = p.soonest
	}
	p.latest = event.Earliest(p.latest, at)
}

// peek asks whether anything has changed, if it is time to. A change makes a scan due.
func (p *Pace) peek(scanner *disk.Scanner) {
	now := time.Now()
	if p.once || p.due() || now.Before(p.nextPeek) {
		return
	}
	if scanner == nil || scanner.Changed() { // nothing cheaper than a listing tells of a new object
		p.latest = now
	}
	p.nextPeek = now.Add(max(p.poll, idlePause*time.Since(now)))
}

func (p *Pace) due() bool { return !p.planned || !p.latest.IsZero() && !time.Now().Before(p.latest) }

// next is when to peek or scan; zero is never.
func (p *Pace) next() time.Time { return event.Earliest(p.nextPeek, p.latest) }
