// Package codec is what the ledger's stores share: the stored form of items, rejects
// and merged bytes, and the terms in which queries meet their indexes. It may import ledger
// and the leaves.
package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// Format is the version that this release writes, and the latest that it reads.
const Format = 2

type storedItem struct {
	Format int `json:"format"`
	ledger.Item
	// RawPath keeps a path that JSON cannot, because it is not UTF-8.
	RawPath []byte `json:"rawPath,omitzero"`
}

// storedItems spare each write a kilobyte of garbage.
var storedItems = sync.Pool{New: func() any { return new(storedItem) }}

type storedPage struct {
	Format  int            `json:"format"`
	Rejects []event.Reject `json:"rejects"`
}

// MarshalItem returns item as JSON.
func MarshalItem(item *ledger.Item) ([]byte, error) { return AppendItem(nil, item) }

// AppendItem is MarshalItem for a caller that reuses its memory.
func AppendItem(dst []byte, item *ledger.Item) ([]byte, error) {
	stored := storedItems.Get().(*storedItem)
	defer storedItems.Put(stored)
	stored.Item = *item
	stored.Format, stored.RawPath = Format, nil
	if !utf8.ValidString(item.File.Path) {
		stored.RawPath = []byte(item.File.Path)
	}
	// The mtime is part of the identity, and RFC 3339 holds neither every zone nor every year.
	modified := item.File.Modified.UTC()
	if modified.Year() < 0 || modified.Year() > 9999 {
		modified = time.Unix(0, modified.UnixNano()).UTC()
	}
	stored.File.Modified = modified
	out := bytes.NewBuffer(dst)
	err := json.NewEncoder(out).Encode(stored)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// UnmarshalItem undoes MarshalItem.
func UnmarshalItem(data []byte) (ledger.Item, error) {
	var stored storedItem
	err := json.Unmarshal(data, &stored)
	if stored.RawPath != nil {
		stored.File.Path = string(stored.RawPath)
	}
	if stored.Format == 1 {
		at := &stored.Checkpoint
		at.Uncounted = slices.Clone(at.Settled)
		at.Legacy = at.Position.Records > stored.Start.Records || len(at.Settled) > 0 || at.RedoUntil > 0
	}
	return stored.Item, check("ledger item", stored.Format, err)
}

// MarshalRejects returns a page of rejects as JSON.
func MarshalRejects(rejects []event.Reject) ([]byte, error) {
	return json.Marshal(storedPage{Format, rejects})
}

// Rejects yields the rejects in pages, each of which load reads from a store.
func Rejects(pages ledger.Pages, load func(page int) ([]byte, error)) iter.Seq2[event.Reject, error] {
	return func(yield func(event.Reject, error) bool) {
		for page := pages.First; page < pages.Next; page++ {
			var stored storedPage
			data, err := load(page)
			if err == nil {
				err = json.Unmarshal(data, &stored)
				err = check("page of rejects", stored.Format, err)
			}
			if err != nil {
				yield(event.Reject{}, fmt.Errorf("page %d of the rejects: %w", page, err))
				return
			}
			for _, reject := range stored.Rejects {
				if !yield(reject, nil) {
					return
				}
			}
		}
	}
}

// check names a later format first, since that may well be why decoding failed.
func check(what string, format int, err error) error {
	switch {
	case format > Format:
		return fmt.Errorf("a %s has format version %d, and this snapship reads up to %d; upgrade snapship", what, format, Format)
	case err != nil:
		return fmt.Errorf("a %s is damaged: %w", what, err)
	case format < 1:
		return fmt.Errorf("a %s has no format version", what)
	}
	return nil
}
