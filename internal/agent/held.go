package agent

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"path/filepath"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/sqlite"
	"github.com/snapship/snapship/internal/ship"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/trackers"
)

// ShipLedgerPath is where `ship` keeps an item for each file that it did not ship whole: a decoded
// one that failed or has rejects. The ledger does not exist until there is such a file.
func ShipLedgerPath(dataDirectory string) string {
	return filepath.Join(dataDirectory, "ledger-ship.db")
}

func (s *State) openHeld() error {
	held, err := sqlite.Inspect(ShipLedgerPath(s.directory))
	if err == nil {
		s.Held, s.Shipped, s.Closers = held, withHeld(s.Shipped, held), append(s.Closers, held)
	}
	return unlessMissing(err)
}

// withHeld adds to the receipts of `ship` what it has held back.
func withHeld(shipped catalog.Lister, held ledger.Store) catalog.Lister {
	return func(ctx context.Context, _ ledger.Query) iter.Seq2[ledger.Item, error] {
		return func(yield func(ledger.Item, error) bool) {
			open, err := openItems(ctx, held)
			if err != nil {
				yield(ledger.Item{}, err)
				return
			}
			for item, err := range shipped(ctx, ledger.Query{}) { // the state may be about to change
				if kept, ok := open[state.KeyOf(item.File)]; ok {
					item.Checkpoint.Counts, item.Error = kept.Checkpoint.Counts, cmp.Or(item.Error, kept.Error)
					if kept.State == ledger.Failed {
						item.State = ledger.Failed
					}
				}
				if !yield(item, err) {
					return
				}
			}
		}
	}
}

// openItems returns the items that still hold something back. A followed file's are added up.
func openItems(ctx context.Context, held ledger.Store) (map[state.Key]ledger.Item, error) {
	open := map[state.Key]ledger.Item{}
	for item, err := range held.List(ctx, ledger.Query{}) {
		if err != nil {
			return nil, err
		}
		if item.State != ledger.Failed && !item.OpenRejects() {
			continue
		}
		key := state.KeyOf(item.File)
		sum, counts := open[key], open[key].Checkpoint.Counts
		if sum.State != ledger.Failed {
			sum = item
		}
		// Nothing is delivered from here, so the other counts are the cloud's to tell.
		counts.Rejected += item.Checkpoint.Counts.Rejected
		sum.Checkpoint.Counts = counts
		open[key] = sum
	}
	return open, nil
}

// Reship ships the file of an item of Held again, so that the functions get what was held back.
// It works beside a running Agent.
func (s *State) Reship(ctx context.Context, opts Options, item ledger.Item, what ledger.Replay) (err error) {
	file := drop.File{Version: item.File, Start: item.Start, SHA256: item.SHA256}
	for _, source := range opts.Watch.Sources {
		if source.Name == file.Source {
			file.Fields = source.Fields
		}
	}
	if file.Open, err = trackers.Find(ctx, opts.Watch, s.ship, item.File); err != nil {
		return err
	}
	outcome, err := ship.New(opts.Upload.Client, opts.Upload.Options).Replay(ctx, file, item, what)
	if err == nil && (outcome == drop.Failed || outcome == drop.Rejected) {
		return errors.New("some of it is still held back; `snapship status` says why")
	}
	return err
}
