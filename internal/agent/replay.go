package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/retry"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/state/statedb"
	"github.com/snapship/snapship/internal/watch/trackers"
)

const (
	// replayPoll is how soon a running process notices what `snapship replay` asked for.
	replayPoll = 2 * time.Second
	// Many small files are replayed at once, so that they share requests. A large one
	// counts for more, since it may hold a whole batch.
	replaySlots = 256
	largeSlots  = replaySlots / 4
	smallReplay = 64 << 10
)

// ErrIncomplete means that a replay ended with records that have not arrived. The log says why.
var ErrIncomplete = errors.New("not everything was sent")

// Replay sends items whose replay has been requested. It gives ErrRunning if another
// process has the data directory; that process then sends them. The options are loaded
// only when they are needed, since an operator's shell may lack the sinks' secrets.
func Replay(ctx context.Context, dataDirectory string, load func() (Options, error), items []ledger.Item) error {
	store, err := statedb.Open(dataDirectory, state.Run)
	if err != nil {
		return err
	}
	defer store.Close()
	opts, err := load()
	if err != nil {
		return err
	}
	history := newHistory()
	d, err := newDeliverer(opts, store, newTotals(), history)
	if err != nil {
		return err
	}
	if d.routes, err = store.Routes(ctx); err == nil {
		err = history.open(ctx, opts)
	}
	if err == nil {
		err = d.replay(ctx, items)
	}
	return cmp.Or(err, d.close(), history.close())
}

// serveReplays is the local sweep. Only replays are ever due: the watcher retries the rest.
func (d *deliverer) serveReplays(ctx context.Context) {
	for ctx.Err() == nil {
		err := d.replayDue(ctx, time.Now())
		if err != nil && ctx.Err() == nil && !errors.Is(err, ErrIncomplete) {
			d.log.Error("cannot look for replays", "error", err)
		}
		_ = retry.Sleep(ctx, replayPoll) // the loop sees the end of ctx
	}
}

func (d *deliverer) replayDue(ctx context.Context, by time.Time) error {
	due, err := catalog.Collect(d.ledger.List(ctx, ledger.Query{DueBy: by}))
	if err != nil {
		return err
	}
	return d.replay(ctx, due)
}

// replay delivers items from wherever their files now lie. Those that it does not
// come to stay due.
func (d *deliverer) replay(ctx context.Context, items []ledger.Item) error {
	var incomplete atomic.Bool
	var group sync.WaitGroup
	var finder trackers.Finder
	defer finder.Close()
	free := semaphore.NewWeighted(replaySlots)
	for _, sequence := range d.sequences(items) {
		slots := int64(1)
		if len(sequence) > 1 || sequence[0].File.Size > smallReplay {
			slots = largeSlots
		}
		if err := free.Acquire(ctx, slots); err != nil {
			incomplete.Store(true)
			break
		}
		group.Go(func() {
			defer free.Release(slots)
			for _, item := range sequence {
				if complete := d.replayOne(ctx, &finder, item); !complete {
					incomplete.Store(true)
				}
			}
		})
	}
	group.Wait()
	if incomplete.Load() {
		return ErrIncomplete
	}
	return nil
}

// sequences groups the items that go one after another: those of an ordered source,
// and the segments of a followed file.
func (d *deliverer) sequences(items []ledger.Item) (all [][]ledger.Item) {
	slices.SortFunc(items, ledger.OldestFirst)
	indexes := map[[3]string]int{}
	for _, item := range items {
		key := [3]string{item.File.Source, item.File.Stream, item.Sink}
		ordered := d.worker.Sources[item.File.Source].Ordered
		if ordered {
			key[1] = ""
		}
		if at, ok := indexes[key]; ok && (ordered || item.File.Stream != "") {
			all[at] = append(all[at], item)
		} else {
			indexes[key], all = len(all), append(all, []ledger.Item{item})
		}
	}
	return all
}

// replayOne reports whether all of item's records have now arrived.
func (d *deliverer) replayOne(ctx context.Context, finder *trackers.Finder, item ledger.Item) bool {
	if ctx.Err() != nil {
		return false
	}
	job := ingest.Job{File: d.find(ctx, finder, item)}
	job.Resume(&item)
	result, err := d.deliver(ctx, job)
	if err = cmp.Or(err, result.Err()); err != nil {
		d.log.Warn("replay is waiting", "path", item.File.Path, "error", err)
	}
	return result.Outcome == drop.Done || result.Outcome == drop.Known || result.Outcome == drop.Skipped
}

func (d *deliverer) find(ctx context.Context, finder *trackers.Finder, item ledger.Item) drop.File {
	file := drop.File{Version: item.File, Start: item.Start}
	for _, source := range d.opts.Sources {
		if source.Name == file.Source {
			file.Fields = source.Fields
		}
	}
	var err error
	if file.Open, err = d.routes.find(ctx, finder, d.opts, d.state, item.File); err != nil {
		file.Open = func(context.Context, int64) (io.ReadCloser, error) { return nil, err }
	}
	return file
}
