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
	p, err := (&process{store: store, history: newHistory()}).openPipeline(opts)
	if err != nil {
		return err
	}
	if p.routes, err = store.Routes(ctx); err == nil {
		err = p.history.open(ctx, opts)
	}
	if err == nil {
		err = p.replay(ctx, items)
	}
	return cmp.Or(err, p.close(), p.history.close())
}

// serveReplays is the local sweep. Only replays are ever due: the watcher retries the rest.
func (p *pipeline) serveReplays(ctx context.Context) {
	for ctx.Err() == nil {
		err := p.replayDue(ctx, time.Now())
		if err != nil && ctx.Err() == nil && !errors.Is(err, ErrIncomplete) {
			p.opts.Log.Error("cannot look for replays", "error", err)
		}
		_ = retry.Sleep(ctx, replayPoll) // the loop sees the end of ctx
	}
}

func (p *pipeline) replayDue(ctx context.Context, by time.Time) error {
	due, err := catalog.Collect(p.items.List(ctx, ledger.Query{DueBy: by}))
	if err != nil {
		return err
	}
	return p.replay(ctx, due)
}

// replay delivers items from wherever their files now lie. Those that it does not
// come to stay due.
func (p *pipeline) replay(ctx context.Context, items []ledger.Item) error {
	var incomplete atomic.Bool
	var group sync.WaitGroup
	var finder trackers.Finder
	defer finder.Close()
	free := semaphore.NewWeighted(replaySlots)
	for _, sequence := range p.sequences(items) {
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
				if complete := p.replayOne(ctx, &finder, item); !complete {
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
func (p *pipeline) sequences(items []ledger.Item) (all [][]ledger.Item) {
	slices.SortFunc(items, ledger.OldestFirst)
	indexes := map[[3]string]int{}
	for _, item := range items {
		key := [3]string{item.File.Source, item.File.Stream, item.Sink}
		ordered := p.worker.Sources[item.File.Source].Ordered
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
func (p *pipeline) replayOne(ctx context.Context, finder *trackers.Finder, item ledger.Item) bool {
	if ctx.Err() != nil {
		return false
	}
	open, findErr := p.routes.find(ctx, finder, p.opts.Watch, p.store, item.File)
	if findErr != nil {
		open = func(context.Context, int64) (io.ReadCloser, error) { return nil, findErr }
	}
	job := ingest.Job{File: p.opts.fileOf(item, open)}
	job.Resume(&item)
	if item.SHA256 == "" && item.XXH3 == "" && item.File.Host != "" { // no checkpoint is to be without a hash of its file
		_ = job.HashFirst(ctx) // the delivery says what is wrong
	}
	result, err := p.deliver(ctx, &job)
	if err = cmp.Or(err, result.Err()); err != nil {
		p.opts.Log.Warn("replay is waiting", "path", item.File.Path, "error", err)
	}
	return result.Outcome == drop.Done || result.Outcome == drop.Known || result.Outcome == drop.Skipped
}

// fileOf returns the file of an item, with the static fields that its source has now.
func (o Options) fileOf(item ledger.Item, open drop.Opener) drop.File {
	file := drop.File{Version: item.File, Start: item.Start, Open: open}
	for _, source := range o.Watch.Sources {
		if source.Name == file.Source {
			file.Fields = source.Fields
		}
	}
	return file
}
