package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
)

// A followed file makes an item every few seconds. Adjoining ones that are finished are merged
// into one, and the store remembers their bytes, so that none of them is ever taken for new.

// Merger is a Store that can merge segments. For a segment that has no item of its own and
// lies in merged bytes, its Get gives MergedSegment, and its Swap refuses to create one.
type Merger interface {
	// Merge replaces at most MaxParts items by whole, and adds span to the stream's bytes that
	// are merged. It gives ErrConflict, and changes nothing, if a part was written since it was read.
	Merge(ctx context.Context, parts []Item, whole Item, span event.Range) error
}

const (
	// MaxParts fits a merge into one transaction of DynamoDB.
	MaxParts = 98
	// maxMergedNotes bounds the notes of a merged item.
	maxMergedNotes = 20
)

// SegmentOf splits the ID of a segment into that of its stream, for one sink, and its bytes.
func SegmentOf(id drop.ID) (stream drop.ID, span event.Range, ok bool) {
	if !strings.HasPrefix(id.Version, "s") {
		return stream, span, false
	}
	version, sink, extra := strings.Cut(id.Version, "@")
	parts := strings.Split(version, "_")
	if len(parts) != 3 {
		return stream, span, false
	}
	from, errFrom := strconv.ParseInt(parts[1], 10, 64)
	to, errTo := strconv.ParseInt(parts[2], 10, 64)
	id.Version = parts[0]
	if extra {
		id.Version += "@" + sink
	}
	return id, event.Range{First: from, Last: to - 1}, errFrom == nil && errTo == nil && from < to
}

// MergedSegment is all that is known of a segment that was merged: it is done, with no rejects.
func MergedSegment(id drop.ID) Item {
	stream, span, _ := SegmentOf(id)
	name, sink, extra := strings.Cut(strings.TrimPrefix(stream.Version, "s"), "@")
	file := drop.Version{Source: id.Source, Host: id.Host, Stream: name, Offset: span.First, Size: span.Len()}
	return Item{File: file, Sink: sink, Extra: extra, State: Done}
}

// IsMerged reports whether the item stands for several segments.
func (i Item) IsMerged() bool { return !i.FirstModified.IsZero() }

// mergeable reports whether the item is a segment of which nothing more is to be said or done.
func (i *Item) mergeable() bool {
	return i.File.Size > 0 && i.Clean() && !i.Gap && i.Due.IsZero() && i.Dismissal.At.IsZero()
}

// Run is at least two mergeable items that follow each other in their stream, and were sent alike.
type Run struct {
	Items []Item
	// From is where the unbroken chain of ended items begins to which they belong. Counting all
	// of that as merged does no harm, and keeps a stream with many rejects to one range.
	From int64
}

// Runs finds the runs among items. If together is not nil, it must agree on each pair of neighbours.
func Runs(items []Item, together func(a, b *Item) bool) (runs []Run) {
	items = slices.DeleteFunc(slices.Clone(items), func(i Item) bool { return i.File.Stream == "" || !i.Ended() })
	slices.SortFunc(items, func(a, b Item) int { return cmp.Or(byStream(&a, &b), cmp.Compare(a.File.Offset, b.File.Offset)) })
	start, chain := 0, 0
	for end := 1; end <= len(items); end++ {
		last := &items[end-1]
		chained := end < len(items) && adjoin(last, &items[end])
		if chained && sentAlike(last, &items[end]) && (together == nil || together(last, &items[end])) {
			continue
		}
		if end-start > 1 {
			runs = append(runs, Run{items[start:end], items[chain].File.Offset})
		}
		start = end
		if !chained {
			chain = end
		}
	}
	return runs
}

func byStream(a, b *Item) int {
	return cmp.Or(cmp.Compare(a.File.Stream, b.File.Stream), cmp.Compare(a.File.Path, b.File.Path),
		cmp.Compare(a.File.Source, b.File.Source), cmp.Compare(a.File.Host, b.File.Host), cmp.Compare(a.Sink, b.Sink))
}

func adjoin(a, b *Item) bool {
	return byStream(a, b) == 0 && a.Extra == b.Extra && a.File.Offset+a.File.Size == b.File.Offset
}

func sentAlike(a, b *Item) bool {
	return a.mergeable() && b.mergeable() && a.Generation == b.Generation && a.IgnoreEdge == b.IgnoreEdge &&
		slices.Equal(a.Others, b.Others) && bytes.Equal(a.Settings, b.Settings)
}

// MergeRun makes one item of a run, and says by how many items the store has shrunk. It stops
// at an item that was written since it was read.
func MergeRun(ctx context.Context, store Merger, run Run) (removed int, err error) {
	for whole, rest := run.Items[0], run.Items[1:]; len(rest) > 0; {
		n := min(len(rest), MaxParts-1)
		parts := append([]Item{whole}, rest[:n]...)
		whole, rest = join(parts), rest[n:]
		span := event.Range{First: run.From, Last: whole.File.Offset + whole.File.Size - 1}
		if err := store.Merge(ctx, parts, whole, span); errors.Is(err, ErrConflict) {
			break
		} else if err != nil {
			return removed, err
		}
		removed += n
	}
	return removed, nil
}

func join(parts []Item) Item {
	first, last := &parts[0], &parts[len(parts)-1]
	whole := Item{
		File: first.File, Start: first.Start, Stamp: Stamp{}.changeHands(), State: Done, Sink: first.Sink, Extra: first.Extra, Others: first.Others,
		Settings: first.Settings, Generation: first.Generation, IgnoreEdge: first.IgnoreEdge, Checkpoint: Checkpoint{Position: last.Checkpoint.Position},
	}
	whole.File.Size = last.File.Offset + last.File.Size - first.File.Offset
	for i := range parts {
		part := &parts[i]
		whole.Checkpoint.Counts = whole.Checkpoint.Counts.Plus(part.Checkpoint.Counts)
		whole.FirstModified = earlier(whole.FirstModified, cmp.Or(part.FirstModified, part.File.Modified))
		whole.Started = earlier(whole.Started, part.Started)
		whole.FirstDelivered = earlier(whole.FirstDelivered, cmp.Or(part.FirstDelivered, part.Finished)) // format 1 has only Finished
		whole.File.Modified, whole.Finished = later(whole.File.Modified, part.File.Modified), later(whole.Finished, part.Finished)
		for _, note := range part.Notes {
			if len(whole.Notes) < maxMergedNotes && !slices.Contains(whole.Notes, note) {
				whole.Notes = append(whole.Notes, note)
			}
		}
	}
	return whole
}

// earlier passes over a zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// MustBeNew reports whether a store must refuse to create the item if its bytes are merged. A gap
// and a replay to another sink may cover such bytes.
func (i Item) MustBeNew() bool { return i.File.Stream != "" && !i.Gap && i.Replay == "" }
