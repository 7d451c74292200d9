package agent

import (
	"context"
	"errors"
	"iter"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/sqlite"
	"github.com/snapship/snapship/internal/watch/state"
)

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
				if err == nil && listed[item.ID()] {
					continue
				}
				if !yield(item, err) {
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
		writable, err := sqlite.Open(ledgerPath(s.directory, state.Ship))
		if err != nil {
			return nil, err
		}
		held, s.Closers = writable, append(s.Closers, writable)
	}
	return append(catalogs, &catalog.Catalog{Ledger: held, Found: itemsOf(s.ship)}), nil
}

// Reship ships the file of an item of Held again, so that the functions get what was held back.
// It works beside a running Agent.
func (s *State) Reship(ctx context.Context, opts Options, item ledger.Item, what ledger.Replay) error {
	defer s.finder.Close()
	open, err := s.finder.Find(ctx, opts.Watch, s.ship, item.File)
	if err != nil {
		return err
	}
	held, err := sqlite.Open(ledgerPath(s.directory, state.Ship))
	if err != nil {
		return err
	}
	defer held.Close()
	file := opts.fileOf(item, open)
	file.SHA256, file.XXH3 = item.SHA256, item.XXH3
	outcome, err := opts.newShipper(held).Replay(ctx, file, item, what)
	if err == nil && (outcome == drop.Failed || outcome == drop.Rejected) {
		return errors.New("some of it is still held back; `snapship status` says why")
	}
	return err
}
