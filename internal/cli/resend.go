package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/trackers"
)

const (
	// replayPoll is how soon a running process notices what `snapship replay` asked for.
	replayPoll = 2 * time.Second
	// Many small files are replayed at once, so that they share requests. A large one
	// counts for more, since it may hold a whole batch.
	replayPlaces = 256
	largePlaces  = replayPlaces / 4
	smallReplay  = 64 << 10
)

// serveReplays is the local sweep. Only replays are ever due: the watcher retries the rest.
func (l *local) serveReplays(ctx context.Context, once bool) error {
	for ctx.Err() == nil {
		query := ledger.Query{DueBy: time.Now()}
		if once {
			query.DueBy = query.DueBy.AddDate(1, 0, 0) // there is no later chance
		}
		due, err := collect(l.ledger.List(ctx, query))
		if err == nil {
			err = l.resend(ctx, due)
		}
		if once {
			return err
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, errIncomplete) {
			l.log.Error("cannot look for replays", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(replayPoll):
		}
	}
	return nil
}

// resend delivers items from wherever their files now lie. Those that it does not
// come to stay due.
func (l *local) resend(ctx context.Context, items []ledger.Item) error {
	var flawed atomic.Bool
	var group sync.WaitGroup
	room := semaphore.NewWeighted(replayPlaces)
	for _, sequence := range l.sequences(items) {
		places := int64(1)
		if len(sequence) > 1 || sequence[0].File.Size > smallReplay {
			places = largePlaces
		}
		if room.Acquire(ctx, places) != nil {
			flawed.Store(true)
			break
		}
		group.Go(func() {
			defer room.Release(places)
			for _, item := range sequence {
				if ctx.Err() != nil || !l.resendOne(ctx, item) {
					flawed.Store(true)
				}
			}
		})
	}
	if group.Wait(); flawed.Load() {
		return errIncomplete
	}
	return nil
}

// sequences groups the items that go one after another: those of an ordered source,
// and the segments of a followed file.
func (l *local) sequences(items []ledger.Item) (all [][]ledger.Item) {
	slices.SortFunc(items, ledger.OldestFirst)
	places := map[[2]string]int{}
	for _, item := range items {
		key := [2]string{item.File.Source, item.File.Stream}
		ordered := l.worker.Sources[item.File.Source].Ordered
		if ordered {
			key[1] = ""
		}
		if at, ok := places[key]; ok && (ordered || item.File.Stream != "") {
			all[at] = append(all[at], item)
		} else {
			places[key], all = len(all), append(all, []ledger.Item{item})
		}
	}
	return all
}

// resendOne reports whether all of item's records have now arrived.
func (l *local) resendOne(ctx context.Context, item ledger.Item) bool {
	outcome, err := outcomeOf(l.worker.Deliver(ctx, ingest.Job{File: l.find(ctx, item)}))
	if err != nil {
		l.log.Warn("replay is waiting", "path", item.File.Path, "error", err)
	}
	return outcome != watch.Flawed
}

func (l *local) find(ctx context.Context, item ledger.Item) drop.File {
	file := drop.File{Version: item.File, Start: item.Start}
	for _, source := range l.opts.Sources {
		if source.Name == file.Source {
			file.Fields = source.Fields
		}
	}
	var err error
	if file.Open, err = trackers.Find(ctx, l.opts, l.state, item.File); err != nil {
		file.Open = func(context.Context, int64) (io.ReadCloser, error) { return nil, err }
	}
	return file
}
