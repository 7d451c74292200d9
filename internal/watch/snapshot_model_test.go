package watch_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
)

var snapshotSeeds = flag.Uint64("snapshots", 12, "how many random histories of snapshots to try")

// Files come, change, move and go, through outages and restarts. Each version holds a line of its own.
func TestEverySnapshotArrivesOnceOrHasAReceipt(t *testing.T) {
	for seed := range *snapshotSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.purpose = state.Ship // whose state holds every receipt
				if seed%2 == 0 {
					r.purpose, r.source.Ordered = state.Run, seed%4 == 0
				}
				r.source.AfterRead.Delete, r.source.PollInterval = seed%3 == 0, 500*time.Millisecond
				r.source.UnsureSettleTime = watch.DefaultUnsureSettleTime
				m := &snapshotModel{rig: r, random: rand.New(rand.NewPCG(seed, 0)), lines: map[string]string{}, stood: map[string]bool{}}
				r.start()
				for step := range 40 {
					m.step(fmt.Sprint("v", step))
				}
				r.down.Store(false)
				r.write("last", "last\n") // an empty directory would pass for a share that is down
				r.source.AfterRead.Delete = false
				r.stop()
				r.start()
				r.pass(3 * time.Minute)
				r.stop()
				m.check()
			})
		})
	}
}

type snapshotModel struct {
	*rig
	random *rand.Rand
	// lines holds what each name has now. A line has stood if its file was there for long enough to be complete.
	lines map[string]string
	stood map[string]bool
	steps []string
}

func (m *snapshotModel) step(line string) {
	maps.DeleteFunc(m.lines, func(name, _ string) bool { return m.stamp(name).Size == 0 })
	name, other := fmt.Sprint("f", m.random.IntN(4)), fmt.Sprint("f", m.random.IntN(4))
	old, exists := m.lines[name]
	var did string
	switch action := m.random.IntN(10); {
	case action < 3:
		did, m.lines[name] = "write "+name, line
		m.write(name, fmt.Sprintf("%-8s\n", line))
	case action == 3 && exists && name != other:
		did, m.lines[other] = "rename "+name+" "+other, old
		m.rename(name, other)
	case action == 4 && exists:
		did, m.lines[name+".gz"] = "compress "+name, old
		m.compress(name, name+".gz")
	case action == 5 && exists:
		did = "remove " + name
		m.remove(name)
	case action == 6:
		did = fmt.Sprint("down ", !m.down.Load())
		m.down.Store(!m.down.Load())
	case action == 7:
		did = "restart"
		m.stop()
		m.start()
	}
	pause := []time.Duration{time.Millisecond, 700 * time.Millisecond, 3 * time.Second, 10 * time.Second}[m.random.IntN(4)]
	m.steps = append(m.steps, fmt.Sprintf("%s: %s, then %v", line, did, pause))
	for name, line := range m.lines {
		m.stood[line] = m.stood[line] || pause >= 3*time.Second && m.stamp(name).Size > 0
	}
	m.pass(pause)
}

func (m *snapshotModel) check() {
	arrived := map[string]int{}
	for _, record := range m.take() {
		arrived[strings.TrimSpace(record)]++
	}
	var faults []string
	for line, times := range arrived {
		if times > 1 {
			faults = append(faults, line+" arrived twice")
		}
	}
	for name, line := range m.lines {
		if m.stamp(name).Size > 0 && arrived[line] == 0 {
			faults = append(faults, line+" is there, and never arrived")
		}
	}
	var lost, failed int
	for line, stood := range m.stood {
		if stood && arrived[line] == 0 {
			lost++
		}
	}
	for _, item := range m.receipts() {
		switch item.State {
		case ledger.Waiting:
			faults = append(faults, item.File.Path+" still waits: "+item.Error)
		case ledger.Failed:
			failed++
		}
	}
	for _, p := range m.progress {
		if p.state == ledger.Failed {
			failed++
		}
	}
	if failed < lost {
		faults = append(faults, fmt.Sprintf("%d complete files never arrived, and %d have failed", lost, failed))
	}
	if len(faults) > 0 {
		m.Errorf("%s\nafter:\n%s\n%s", strings.Join(slices.Sorted(slices.Values(faults)), "\n"), strings.Join(m.steps, "\n"), &m.log)
	}
}
