package faulttest

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/ledger"
)

var schedules = flag.Int("schedules", 12, "how many schedules TestSchedules runs")

func newTally() *tally { return &tally{counts: map[fault]int{}} }

func TestSchedules(t *testing.T) {
	seen := newTally()
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(seen.counts)) {
			t.Logf("%8d %s", seen.counts[what], what)
		}
	})
	for seed := range *schedules {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			inWorld(t, seed, seen, func(w *world) {
				w.local, w.rates = seed%6 == 5, w.dice.rates()
				if seed%3 == 1 { // which is never local
					w.addPlatform()
				}
				if sent := w.deliverInAStorm(); !w.t.Failed() {
					w.replayInAStorm(sent)
				}
			})
		})
	}
}

// deliverInAStorm drops files, and deploys new configs while they are under way.
func (w *world) deliverInAStorm() map[*platform]passes {
	for range 1 + w.IntN(4) {
		f := w.newFile(pick(w.dice, ".log", ".log", ".csv", ".csv", ".jsonl", ".gz", ".cut.gz", ".segment"), pick(w.dice, 3, 40, 200, 200+w.IntN(300)))
		if f.onDisk = !f.external && f.Stream == "" && w.oneIn(2); f.onDisk {
			f.Path = filepath.Join(w.t.TempDir(), f.name)
		}
	}
	w.storm.begin(w.upTo(2 * time.Hour))
	if w.oneIn(5) {
		w.config.Store(noSources)
	}
	w.run(func() {
		for _, f := range w.files {
			time.Sleep(w.upTo(5 * time.Second))
			w.drop(f)
		}
		for w.config.Load() < secondConfig {
			time.Sleep(w.upTo(pick(w.dice, time.Minute, 10*time.Minute)))
			w.config.Add(1)
		}
	})
	sent := map[*platform]passes{}
	for _, p := range w.platforms {
		sent[p] = p.firstPasses()
		p.audit(sent[p])
	}
	return sent
}

func (w *world) replayInAStorm(sent map[*platform]passes) {
	for _, p := range w.platforms {
		p.requestReplays(sent[p])
	}
	w.storm.begin(w.upTo(time.Hour))
	w.run(func() {})
	for _, p := range w.platforms {
		// The traffic beside refused records goes on during the replays, to the mended platform.
		for f, first := range p.firstPasses() {
			if sent[p][f] == nil {
				first[0].mended = true
				sent[p][f] = first
			}
		}
		p.audit(sent[p])
	}
}

// requestReplays mends the platform, and asks for what an operator might.
func (p *platform) requestReplays(sent passes) {
	w := p.world
	p.mended.Store(true)
	for _, f := range w.files {
		item, what := p.item(f), ledger.ReplayAll
		if f.onDisk && w.local {
			f.Version = item.File
			w.offered.Store(f.ID(), f.File) // afterRead may have deleted it, so this is the operator's copy
		}
		again := []pass{sent[f][0], {config: secondConfig, mended: true}}
		switch {
		case item.State == ledger.Failed:
			if what = ledger.ReplayFailed; sent[f][0].config != secondConfig {
				sent[f] = again // its records are cut another way now
			}
		case item.Checkpoint.Counts.Rejected > 0 && !w.oneIn(4):
			what, sent[f][0].mended = ledger.ReplayRejects, true
		case w.oneIn(3):
			sent[f] = again
		default:
			continue
		}
		w.note("replay of " + fault(what))
		if _, err := ledger.RequestReplay(w.t.Context(), w.table, item, what); err != nil {
			w.t.Error(err)
		}
	}
}
