// Package catalog answers what has become of files. It makes receipts from a ledger, local
// or in the cloud, and from what a host's watcher knows. It may import ledger and the leaf
// packages, and no store: the functions link it, and they must link no SQLite.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

// Lister yields files in the form of ledger items.
type Lister func(context.Context) iter.Seq2[ledger.Item, error]

// Catalog is the places where receipts are kept. A place that does not exist is nil.
type Catalog struct {
	Ledger ledger.Store
	// Found lists the files that `run` has found. The ledger may have them too, and then knows better.
	Found Lister
	// Unavailable reports whether a found file cannot be tried at present. Its reason is
	// then newer than the ledger's, which is that of the last try.
	Unavailable func(ledger.Item) bool
	// Shipped lists the files of `ship`.
	Shipped Lister

	// Closers are closed by Close.
	Closers []io.Closer
}

// Close closes the stores.
func (c *Catalog) Close() (err error) {
	for _, store := range c.Closers {
		err = errors.Join(err, store.Close())
	}
	return err
}

// Ping checks that the ledger can be read.
func (c *Catalog) Ping(ctx context.Context) error {
	_, err := c.Ledger.Get(ctx, drop.Version{Source: "check"}.ID())
	if errors.Is(err, ledger.ErrNotFound) {
		return nil
	}
	return err
}

// Receipts returns the selected receipts, oldest file first.
func (c *Catalog) Receipts(ctx context.Context, s Selection) ([]Receipt, error) {
	items, err := c.Items(ctx, s)
	if err != nil || len(s.States) == 0 {
		return Receipts(items), err
	}
	items, err = c.withAllSegments(ctx, s, items)
	return slices.DeleteFunc(Receipts(items), func(r Receipt) bool { return !slices.Contains(s.States, r.State) }), err
}

// Items returns the ledger's selected items, and the watchers' for the files that the ledger does not know.
func (c *Catalog) Items(ctx context.Context, s Selection) (items []ledger.Item, err error) {
	if c.Ledger != nil {
		if items, err = Collect(s.filter(c.Ledger.List(ctx, s.Query))); err != nil {
			return nil, fmt.Errorf("reading the ledger: %w", err)
		}
	}
	if c.Found != nil {
		if items, err = c.withFound(ctx, s, items); err != nil {
			return nil, err
		}
	}
	if c.Shipped == nil {
		return items, nil
	}
	shipped, err := Collect(s.filter(c.Shipped(ctx)))
	return append(items, shipped...), err
}

func (c *Catalog) withFound(ctx context.Context, s Selection, items []ledger.Item) ([]ledger.Item, error) {
	reasons := map[drop.ID]string{}
	for item, err := range s.filter(c.Found(ctx)) {
		if err == nil {
			err = ledger.ErrNotFound
			if c.Ledger != nil {
				_, err = c.Ledger.Get(ctx, item.ID())
			}
		}
		switch {
		case errors.Is(err, ledger.ErrNotFound):
			items = append(items, item)
		case err != nil:
			return nil, err
		case c.Unavailable(item):
			reasons[item.ID()] = item.Error
		}
	}
	for i := range items {
		if item := &items[i]; item.State == ledger.Waiting && reasons[item.ID()] != "" {
			item.Error = reasons[item.ID()]
		}
	}
	return items, nil
}

// withAllSegments adds to items the segments of their followed files that s left out by
// state: a followed file's receipt, and its state, are those of all of them.
func (c *Catalog) withAllSegments(ctx context.Context, s Selection, items []ledger.Item) ([]ledger.Item, error) {
	others := slices.DeleteFunc(ledger.States(), func(state ledger.State) bool { return slices.Contains(s.States, state) })
	if c.Ledger == nil || len(others) == 0 {
		return items, nil
	}
	asked := map[[3]string]bool{}
	for _, item := range items {
		file := item.File
		name := [3]string{file.Source, file.Host, file.Path}
		if file.Stream == "" || asked[name] {
			continue
		}
		asked[name] = true
		query := s.Query
		query.Source, query.Host, query.Path, query.States = file.Source, file.Host, file.Path, others
		segments, err := Collect(c.Ledger.List(ctx, query))
		if err != nil {
			return nil, fmt.Errorf("reading the ledger: %w", err)
		}
		items = append(items, segments...)
	}
	return items, nil
}
