package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

// ErrUnsent refuses to dismiss the newest bytes of a followed file, which are no segment of the ledger yet.
var ErrUnsent = errors.New("snapship is still following this file, and its newest bytes are not ready to be sent")

// Dismissible yields, oldest first, the selected items that are unfinished, failed or have
// open rejects, and an item for each range that a followed file is missing.
func (c *Catalog) Dismissible(ctx context.Context, s Selection) iter.Seq2[*ledger.Item, error] {
	return sortedItems(func(add func(ledger.Item) error) error {
		asked := s.States
		selects := func(state ledger.State) bool { return len(asked) == 0 || slices.Contains(asked, state) }
		s.States = slices.DeleteFunc(unfinishedOrFailed(), func(state ledger.State) bool { return !selects(state) })
		if len(s.States) > 0 {
			if err := c.EachItem(ctx, s, add); err != nil {
				return err
			}
		}
		if selects(ledger.Waiting) {
			if err := c.eachMissingRange(ctx, s, add); err != nil {
				return err
			}
		}
		s.States, s.Rejected = []ledger.State{ledger.Done}, true
		return c.eachInLedger(ctx, s, func(item ledger.Item) error {
			if item.OpenRejects() && selects(ledger.Done) {
				return add(item)
			}
			return nil
		})
	})
}

// eachMissingRange visits a new, empty segment at the end of each range for which no segment has
// come. As it takes no other segment's place, the missing bytes are still delivered if they do come.
func (c *Catalog) eachMissingRange(ctx context.Context, s Selection, visit func(ledger.Item) error) error {
	s.States, s.Segments = []ledger.State{ledger.Waiting, ledger.Failed}, true
	return c.eachReceipt(ctx, s, func(r Receipt) error {
		for _, gap := range r.Gaps {
			if gap.Reason != "" {
				continue
			}
			file := drop.Version{Source: r.Source, Host: r.Host, Path: r.Path, Modified: r.Modified, Stream: r.Stream, Offset: gap.To}
			if err := visit(ledger.Item{File: file, Sink: r.Sink, Extra: r.Extra, Gap: true, State: ledger.Waiting}); err != nil {
				return err
			}
		}
		return nil
	})
}

// CanDismiss says why an item of Dismissible cannot be dismissed now.
func CanDismiss(item ledger.Item) error {
	switch {
	case item.State == ledger.Running:
		return ledger.ErrRunning
	case item.File.Stream != "" && item.Stamp == ledger.Stamp{} && item.State == ledger.Waiting && !item.Gap:
		return ErrUnsent
	}
	return nil
}

// Dismiss gives up on an item of Dismissible, or accepts its rejects. If the item has changed
// meanwhile, it does so only while the item is in the same state.
func (c *Catalog) Dismiss(ctx context.Context, item ledger.Item, reason string) error {
	for {
		if err := CanDismiss(item); err != nil {
			return err
		}
		_, err := ledger.Dismiss(ctx, c.Ledger, item, reason)
		if !errors.Is(err, ledger.ErrConflict) {
			return err
		}
		was := item.State
		if item, err = c.Ledger.Get(ctx, item.ID()); err != nil || item.State == ledger.Dismissed {
			return err
		}
		if item.State != was && item.State != ledger.Running {
			return fmt.Errorf("it has become %s meanwhile", item.State)
		}
	}
}
