package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
)

// meter shows how far a run with --once, or verify, has come: as bars on a terminal, else as lines.
// A nil meter shows nothing.
type meter struct {
	// every is the least time between two shows.
	every time.Duration
	show  func(standing)
	clear func()

	stopping sync.Once
	stopped  chan struct{}
	ticking  sync.WaitGroup
}

// standing is the watcher's figures, summed up.
type standing struct {
	files, allFiles int64
	bytes, allBytes int64
	reading         []watch.Progress
	// rate is in bytes a second, and zero until it is known.
	rate float64
}

func standingOf(figures watch.Figures) standing {
	s := standing{reading: figures.Reading}
	for _, state := range []ledger.State{ledger.Done, ledger.Shipped, ledger.Failed} {
		s.files += figures.Files[state]
		s.bytes += figures.Bytes[state]
	}
	s.allFiles = s.files + figures.Files[ledger.Waiting] + figures.Files[ledger.Running]
	s.allBytes = s.bytes + figures.Bytes[ledger.Waiting] + figures.Bytes[ledger.Running]
	for _, file := range figures.Reading {
		s.bytes += min(file.Read, file.Size)
	}
	return s
}

func (s standing) String() string {
	text := fmt.Sprintf("%d of %s, %s of %s", s.files, countOf(s.allFiles, "file"), byteSize(s.bytes), byteSize(s.allBytes))
	if s.rate < 1 {
		return text
	}
	left := time.Duration(float64(s.allBytes-s.bytes)/s.rate) * time.Second
	return fmt.Sprintf("%s, %s/s, %s left", text, byteSize(int64(s.rate)), left)
}

// speedometer gives the recent rate. It leaves out the first bytes, which come at no
// cost: a resumed file's place, and what fills the buffers.
type speedometer struct{ samples []sample }

type sample struct {
	at    time.Time
	bytes int64
}

const (
	sampleEvery = 250 * time.Millisecond
	rateWindow  = 30 * time.Second
)

func (m *speedometer) rate(now time.Time, bytes int64) float64 {
	if bytes == 0 {
		return 0
	}
	m.samples = append(m.samples, sample{now, bytes})
	for now.Sub(m.samples[0].at) > rateWindow {
		m.samples = m.samples[1:]
	}
	oldest := m.samples[0]
	if now.Sub(oldest.at) < time.Second {
		return 0
	}
	return float64(bytes-oldest.bytes) / now.Sub(oldest.at).Seconds()
}

// newMeter also moves the log above the bars, so it comes before all that logs.
func (a *app) newMeter(printsEvents bool) *meter {
	m := &meter{stopped: make(chan struct{})}
	// Bars would tear events that a stdout sink prints on the same screen; lines do not.
	if !isTerminal(a.Err) || printsEvents && isTerminal(a.Out) {
		m.every, m.clear = 5*time.Second, func() {}
		m.show = func(s standing) { fmt.Fprintln(a.Err, s) }
		return m
	}
	bars := newBars(a.Err)
	a.logTo(bars)
	m.show, m.clear = bars.show, bars.clear
	return m
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (m *meter) start(measure func() standing) {
	if m == nil {
		return
	}
	m.ticking.Go(func() {
		var speed speedometer
		shown, ticker := time.Now(), time.NewTicker(sampleEvery)
		defer ticker.Stop()
		for {
			select {
			case <-m.stopped:
				return
			case now := <-ticker.C:
				s := measure()
				if s.rate = speed.rate(now, s.bytes); now.Sub(shown) >= m.every {
					m.show(s)
					shown = now
				}
			}
		}
	})
}

func (m *meter) stop() {
	if m == nil {
		return
	}
	m.stopping.Do(func() {
		close(m.stopped)
		m.ticking.Wait()
		m.clear()
	})
}
