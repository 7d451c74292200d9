package watch

import (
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
	// Faults counts the paths that are missing or cannot be listed.
	Faults int
	// BySource holds the backlog of each source.
	BySource map[string]Backlog
}

// Backlog is what one source has yet to finish.
type Backlog struct {
	// Waiting counts the running files too.
	Waiting, WaitingBytes int64
	OldestWaiting         time.Time
	// Faults are the paths that are missing or cannot be listed.
	Faults []string
}

// Progress is how many bytes of a file or segment have been read.
type Progress struct {
	drop.Version
	Read int64
}

// Summary is how a run ended.
type Summary struct {
	Figures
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

// Counters hold the figures of one Loop. They are safe for concurrent use.
type Counters struct {
	mu           sync.Mutex
	open         map[*Pending]struct{}
	files, bytes map[ledger.State]int64
	faults       []string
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

// Done stops counting p.
func (c *Counters) Done(p *Pending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, p)
}

// Add counts files and bytes that have reached a state.
func (c *Counters) Add(in ledger.State, files, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files[in] += files
	c.bytes[in] += bytes
}

func (c *Counters) setFaults(paths []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = paths
}

// Figures may be called at any time.
func (w *Watcher) Figures() Figures {
	f := Figures{
		Files: map[ledger.State]int64{ledger.Waiting: 0, ledger.Running: 0},
		Bytes: map[ledger.State]int64{ledger.Waiting: 0, ledger.Running: 0}, BySource: map[string]Backlog{},
	}
	for _, l := range w.Loops {
		l.Counters.addTo(&f, l.Name)
	}
	return f
}

func (c *Counters) addTo(f *Figures, source string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for in, files := range c.files {
		f.Files[in] += files
		f.Bytes[in] += c.bytes[in]
	}
	b := f.BySource[source]
	for p := range c.open {
		in := ledger.Waiting
		if p.reading != nil {
			in, f.Reading = ledger.Running, append(f.Reading, Progress{*p.reading, p.read.Load()})
		}
		f.Files[in]++
		f.Bytes[in] += p.size
		b.Waiting, b.WaitingBytes, b.OldestWaiting = b.Waiting+1, b.WaitingBytes+p.size, Earliest(b.OldestWaiting, p.since)
	}
	b.Faults = append(b.Faults, c.faults...)
	f.BySource[source], f.Faults, f.OldestWaiting = b, f.Faults+len(c.faults), Earliest(f.OldestWaiting, b.OldestWaiting)
}
