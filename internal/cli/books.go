package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/sqlite"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
)

// books are where receipts are kept: the cloud's ledger, or what `run` and `ship`
// have written on this machine. A part that was never written is nil.
type books struct {
	ledger    ledger.Store
	run, ship *state.DB
	cloud     cloud
	opened    []io.Closer
}

// openBooks takes no lock, and so works beside a running process.
func (a *app) openBooks(ctx context.Context, cfg *config.Config, inCloud, write bool) (b books, err error) {
	if inCloud {
		if b.cloud, err = a.openCloud(ctx, cfg); err == nil {
			b.ledger, err = b.cloud.ledger()
		}
		return b, err
	}
	directory, err := cfg.DataDirectory()
	if err != nil {
		return b, err
	}
	keep := func(part io.Closer, failure error) bool {
		if failure == nil {
			b.opened = append(b.opened, part)
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
		return failure == nil
	}
	if store, err := state.Inspect(directory, state.Ship); keep(store, err) {
		b.ship = store
	}
	if store, err := state.Inspect(directory, state.Run); keep(store, err) {
		b.run = store
		openLedger := sqlite.Inspect
		if write {
			openLedger = sqlite.Open
		}
		if store, err := openLedger(ledgerPath(directory)); keep(store, err) {
			b.ledger = store
		}
	}
	if err != nil {
		return b, errors.Join(err, b.Close())
	}
	if len(b.opened) == 0 {
		a.log.Info("nothing has been sent from here yet; for the cloud's ledger, pass --cloud", "dataDirectory", directory)
	}
	return b, nil
}

func (b books) Close() (err error) {
	for _, part := range b.opened {
		err = errors.Join(err, part.Close())
	}
	return err
}

// items are the ledger's, and the watchers' for the files that the ledger does not know.
func (b books) items(ctx context.Context, s *selection) (items []ledger.Item, err error) {
	if b.ledger != nil {
		if items, err = s.from(ctx, b.ledger); err != nil {
			return nil, err
		}
	}
	inLedger, away := len(items), map[drop.ID]bool{}
	for _, store := range []*state.DB{b.run, b.ship} {
		if store == nil {
			continue
		}
		for item, err := range watch.Receipts(ctx, store) {
			if err != nil {
				return nil, err
			}
			if !s.matches(item) {
				continue
			}
			if store == b.run && b.ledger != nil {
				if _, err = b.ledger.Get(ctx, item.File.ID()); err == nil {
					if item.Error == watch.Away {
						away[item.File.ID()] = true
					}
					continue
				} else if !errors.Is(err, ledger.ErrNotFound) {
					return nil, err
				}
			}
			items = append(items, item)
		}
	}
	// The ledger has the reason of the last try, and a file that is away is not tried.
	for i := range inLedger {
		if item := &items[i]; item.State == ledger.Waiting && away[item.File.ID()] {
			item.Error = watch.Away
		}
	}
	return items, nil
}

// withAllSegments adds to items the segments of their followed files that s left out by
// state: a followed file's receipt, and its state, are those of all of them.
func (b books) withAllSegments(ctx context.Context, s *selection, items []ledger.Item) ([]ledger.Item, error) {
	if b.ledger == nil {
		return items, nil
	}
	others := slices.DeleteFunc(ledger.States(), func(state ledger.State) bool { return slices.Contains(s.States, state) })
	asked := map[[3]string]bool{}
	for _, item := range items {
		file := item.File
		name := [3]string{file.Source, file.Host, file.Path}
		if file.Stream == "" || asked[name] || len(others) == 0 {
			continue
		}
		asked[name] = true
		query := s.Query
		query.Source, query.Host, query.Path, query.States = file.Source, file.Host, file.Path, others
		segments, err := collect(b.ledger.List(ctx, query))
		if err != nil {
			return nil, fmt.Errorf("reading the ledger: %w", err)
		}
		items = append(items, segments...)
	}
	return items, nil
}
