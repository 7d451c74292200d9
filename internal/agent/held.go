package agent

import (
	"context"
	"errors"
	"iter"
	"path/filepath"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/sqlite"
	"github.com/snapship/snapship/internal/ship"
)

// ShipLedgerPath is where `ship` keeps an item for each file that it did not ship whole: a dismissed
// one, or a decoded one that failed or has rejects.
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
	return func(ctx context.Context, q ledger.Query) iter.Seq2[ledger.Item, error] {
		return func(yield func(ledger.Item, error) bool) {
			listed := map[drop.ID]bool{}
			for item, err := range held.List(ctx, ledger.Query{}) {
				if item.State == ledger.Done {
					item.State = ledger.Shipped
				}
				// The watcher shows a followed file as one segment from its start.
				item.File.Offset, item.File.Size = 0, item.File.Offset+item.File.Size
				listed[item.ID()] = true
				if !yield(item, err) {
					return
				}
			}
			for item, err := range shipped(ctx, q) {
				if (err != nil || !listed[item.ID()]) && !yield(item, err) {
					return
				}
			}
		}
	}
}

// ForDismissal returns a catalog for each command that has run here, whose Ledger takes its dismissals.
func (s *State) ForDismissal() (catalogs []*catalog.Catalog, err error) {
	if s.Ledger != nil {
		catalogs = append(catalogs, &catalog.Catalog{Ledger: s.Ledger, Found: s.Found})
	}
	if s.ship == nil {
		return catalogs, nil
	}
	held := s.Held
	if s.access == ReadWrite {
		writable, err := sqlite.Open(ShipLedgerPath(s.directory))
		if err != nil {
			return nil, err
		}
		held, s.Closers = writable, append(s.Closers, writable)
	}
	return append(catalogs, &catalog.Catalog{Ledger: held, Found: itemsOf(s.ship)}), nil
}

func isDismissed(ctx context.Context, store ledger.Store, id drop.ID) bool {
	item, err := store.Get(ctx, id)
	return err == nil && item.State == ledger.Dismissed
}

func isDelivered(ctx context.Context, store ledger.Store, id drop.ID, sha256 string) bool {
	item, err := store.Get(ctx, id)
	return err == nil && item.Clean() && item.SHA256 == sha256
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
	defer s.finder.Close()
	if file.Open, err = s.finder.Find(ctx, opts.Watch, s.ship, item.File); err != nil {
		return err
	}
	outcome, err := ship.New(opts.Upload.Client, opts.Upload.Options).Replay(ctx, file, item, what)
	if err == nil && (outcome == drop.Failed || outcome == drop.Rejected) {
		return errors.New("some of it is still held back; `snapship status` says why")
	}
	return err
}
