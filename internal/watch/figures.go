package watch

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

// Figures say how the work stands.
type Figures struct {
	// Files and Bytes hold what is waiting or running now, and what has reached each
	// other state since the start. A file with rejects counts as failed.
	Files, Bytes map[ledger.State]int64
	// Reading holds the running files.
	Reading []Progress
	// OldestWaiting is since when the oldest unfinished file has waited, or zero.
	OldestWaiting time.Time
}

// Progress is how many bytes of a file or segment have been read.
type Progress struct {
	drop.Version
	Read int64
}

// Summary is how a run ended.
type Summary struct {
	Figures
	// Faults counts the paths that are missing or could not be listed.
	Faults int
	// CutShort means that a single pass ended before it had looked at everything.
	CutShort bool
}

// OK reports whether nothing was failed, rejected or left unfinished.
func (s Summary) OK() bool {
	return s.Faults == 0 && !s.CutShort && s.Files[ledger.Waiting]+s.Files[ledger.Running]+s.Files[ledger.Failed] == 0
}

// Pending stands for an unfinished file in the Counters.
type Pending struct {
	size    int64
	since   time.Time
	reading *drop.Version
	read    atomic.Int64
}

type Counters struct {
	mu           sync.Mutex
	open         map[*Pending]struct{}
	files, bytes map[ledger.State]int64
}

func newCounters() *Counters {
	return &Counters{open: map[*Pending]struct{}{}, files: map[ledger.State]int64{}, bytes: map[ledger.State]int64{}}
}

// Wait counts p as waiting with size bytes. It keeps the age of one that is counted already.
func (c *Counters) Wait(p *Pending, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, open := c.open[p]; !open {
		c.open[p], p.since = struct{}{}, time.Now()
	}
	p.size = size
}

// run counts p as running, or with nil as waiting again.
func (c *Counters) run(p *Pending, v *drop.Version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.reading = v
	p.read.Store(0)
}

func (c *Counters) Done(p *Pending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, p)
}

func (c *Counters) Add(in ledger.State, files, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files[in] += files
	c.bytes[in] += bytes
}

func (c *Counters) figures() Figures {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := Figures{Files: maps.Clone(c.files), Bytes: maps.Clone(c.bytes)}
	var waiting, running int64
	for p := range c.open {
		if p.reading != nil {
			f.Reading = append(f.Reading, Progress{*p.reading, p.read.Load()})
			running += p.size
		} else {
			waiting += p.size
		}
		if f.OldestWaiting.IsZero() || p.since.Before(f.OldestWaiting) {
			f.OldestWaiting = p.since
		}
	}
	f.Files[ledger.Running], f.Bytes[ledger.Running] = int64(len(f.Reading)), running
	f.Files[ledger.Waiting], f.Bytes[ledger.Waiting] = int64(len(c.open)-len(f.Reading)), waiting
	return f
}
