package faulttest

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snapship/snapship/internal/cloud/sweep"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ship"
)

// world is all that lasts longer than a process.
type world struct {
	dice
	t   *testing.T
	log *slog.Logger
	// local puts `snapship run` in the place of the cloud.
	local   bool
	timeout time.Duration
	files   []*file
	// offered holds each drop.File that `snapship run` has to deliver, by its ID.
	offered sync.Map
	// fatal is the key of an object that kills whoever reads it.
	fatal string

	bucket    *memoryBucket
	queue     *memoryQueue
	table     *memoryTable
	tableDown outage
	platforms []*platform
	config    atomic.Int32

	rates map[fault]float64
	storm outage
	tally *tally

	// edges counts the files that are still with their writer or their watcher.
	edges   atomic.Int64
	running sync.WaitGroup
	resting chan struct{}
}

// inWorld runs body in a calm world. If it fails, the functions' log is shown.
func inWorld(t *testing.T, seed int, seen *tally, body func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		w := &world{dice: newDice(seed), t: t, log: slog.New(slog.NewTextHandler(&log, nil)), table: newTable(), tally: seen}
		w.timeout = pick(w.dice, 20*time.Second, 20*time.Second, time.Minute, 15*time.Minute)
		w.queue = &memoryQueue{world: w}
		w.bucket = &memoryBucket{queue: w.queue, objects: map[string]object{}}
		w.addPlatform()
		w.config.Store(firstConfig)
		if body(w); t.Failed() {
			for _, p := range w.platforms {
				t.Log(p.name, p.dialect)
			}
			t.Logf("local %v, timeout %v, rates %v\n%s", w.local, w.timeout, w.rates, log.Bytes()[max(0, log.Len()-20_000):])
		}
	})
}

// outage is a stretch of time. It is safe for concurrent use.
type outage struct{ end atomic.Int64 }

func (o *outage) begin(length time.Duration) { o.end.Store(time.Now().Add(length).UnixNano()) }

func (o *outage) lasts() bool { return time.Now().UnixNano() < o.end.Load() }

// tally counts what has happened over many schedules.
type tally struct {
	mu     sync.Mutex
	counts map[fault]int
}

func (w *world) note(what fault) {
	w.tally.mu.Lock()
	defer w.tally.mu.Unlock()
	w.tally.counts[what]++
}

func (w *world) strikes(f fault) bool {
	if w.rates[f] == 0 || !w.storm.lasts() || w.Float64() >= w.rates[f] {
		return false
	}
	w.note(f)
	return true
}

func (w *world) firstToStrike(faults ...fault) fault {
	for _, f := range faults {
		if w.strikes(f) {
			return f
		}
	}
	return ""
}

// pause waits for a while, and reports whether the world goes on.
func (w *world) pause(limit time.Duration) bool {
	select {
	case <-w.resting:
		return false
	case <-time.After(w.upTo(limit)):
		return true
	}
}

// drop puts a file where its delivery starts.
func (w *world) drop(f *file) {
	var err error
	switch {
	case f.external:
		key := f.Source + f.Path
		f.Path = "s3://" + bucketName + "/" + key
		_, err = w.bucket.PutObject(w.t.Context(), &s3.PutObjectInput{Key: &key, Body: bytes.NewReader(f.content)})
	case f.onDisk:
		w.edges.Add(1)
		w.running.Go(func() {
			defer w.edges.Add(-1)
			w.writeSlowly(f)
		})
	case w.local:
		w.offered.Store(f.ID(), f.File)
	default:
		_, err = w.ship(w.t.Context(), &f.File)
	}
	w.must(err)
}

func (w *world) ship(ctx context.Context, file *drop.File) (drop.Outcome, error) {
	return ship.New(w.bucket, ship.Options{Bucket: bucketName}).Ship(ctx, *file)
}

// keepUpTraffic drops a small file if the platform refuses all that is left of another.
// Only a platform that takes other records shows that the fault lies with those.
func (w *world) keepUpTraffic() {
	for _, r := range w.table.rows() {
		if r.State == ledger.Waiting && !r.RefusedAt.IsZero() && w.oneIn(5) {
			w.note("other traffic beside refused records")
			w.drop(w.newFile(".log", 3))
			return
		}
	}
}

// run keeps the processes going while meanwhile runs, and then until every file is at
// rest and the queue is empty. No one steps in, and it may take half a day at most.
func (w *world) run(meanwhile func()) {
	w.resting = make(chan struct{})
	if w.local {
		w.running.Go(w.serveLocally)
	} else {
		for range 3 {
			w.running.Go(w.serveQueue)
		}
		w.running.Go(func() { w.sweepEvery(time.Minute, sweep.TaskDue) })
		w.running.Go(func() { w.sweepEvery(15*time.Minute, sweep.TaskList) })
	}
	meanwhile()
	for start := time.Now(); !w.atRest(); time.Sleep(time.Minute) {
		if time.Since(start) > 12*time.Hour {
			w.t.Error("the files never came to rest")
			break
		}
		w.keepUpTraffic()
	}
	close(w.resting)
	w.running.Wait()
}

func (w *world) atRest() bool {
	rows := w.table.rows()
	for _, r := range rows {
		if !r.Ended() || !r.Due.IsZero() {
			return false
		}
	}
	waiting, _ := w.queue.counts()
	return len(rows) >= len(w.files)*len(w.platforms) && waiting == 0 && w.edges.Load() == 0
}

func (p *platform) item(f *file) (found ledger.Item) {
	w := p.world
	for item, err := range w.table.List(w.t.Context(), ledger.Query{Path: f.Path}) {
		if err == nil && item.Sink != p.name {
			continue
		}
		if err != nil || found.State != "" {
			w.t.Errorf("%s has several items, or %v", f.name, err)
		}
		found = item
	}
	return found
}

// isClean reports whether f is done with no rejects in every sink.
func (w *world) isClean(f *file) bool {
	return !slices.ContainsFunc(w.platforms, func(p *platform) bool { return !new(p.item(f)).Clean() })
}
