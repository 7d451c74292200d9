package ingest

import (
	"cmp"
	"context"
	"errors"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

// Job is one file version to deliver.
type Job struct {
	drop.File
	Object drop.Object
	// ConfiguredAs, if set, is the present name of the version's source.
	ConfiguredAs string
	// ExtraSink, if set, makes this the job of the version's extra item for that sink.
	// Others are the sinks that other jobs serve.
	ExtraSink string
	Others    []string
	// Announced means that the object may be newer than its item, which is then at rest.
	Announced bool
	// SetExpiry, if set, says whether the file's object may expire. It may once the file is done
	// in all its sinks with no rejects, and the item stays due until that is said. It may not during a replay.
	SetExpiry func(ctx context.Context, expires bool) error
	// Skip, if set, is the reason to record a new version as skipped.
	Skip string
	// Unreadable, if set, is why the file could not be reached. It goes into the item.
	Unreadable error
	// Watched means that the caller tries again by itself, so the item is never due.
	Watched bool
}

// Resume makes j the job of an item that exists.
func (j *Job) Resume(item *ledger.Item) {
	j.Version, j.Object, j.Start = item.File, item.Object, item.Start
	if item.Extra {
		j.ExtraSink = item.Sink
	}
}

func (j *Job) sourceName() string { return cmp.Or(j.ConfiguredAs, j.Source) }

func (j *Job) newItem() *ledger.Item {
	return &ledger.Item{
		File: j.Version, Object: j.Object, SHA256: j.SHA256, XXH3: j.XXH3, Start: j.Start, Checkpoint: ledger.Checkpoint{Position: j.Start},
		Sink: j.ExtraSink, Extra: j.ExtraSink != "", Others: j.Others,
	}
}

// itemID keeps a whole Item out of deliver's stack frame, of which small files hold hundreds.
func (j *Job) itemID() drop.ID { return j.newItem().ID() }

// Result is what Deliver did.
type Result struct {
	Outcome drop.Outcome
	// Item is a pointer, as jobs and items are throughout: they are large, and hundreds
	// of goroutines would each hold several copies on their stacks.
	Item *ledger.Item
	// Worked is set if this call held the claim, and Added is then what it counted.
	Worked bool
	Added  ledger.Counts
	// Arrived is set if this call made the item done for the first time. Of a version's
	// items, only that for the source's first sink counts.
	Arrived bool
}

// Err says why the outcome is not final, and is nil if it is.
func (r Result) Err() error {
	if r.Outcome.Final() || r.Item == nil {
		return nil
	}
	return errors.New(r.Item.Error)
}
