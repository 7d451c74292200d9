package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/cloud"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

const (
	// maxListed bounds what one listing reads in one sweep, and so what a full bucket costs.
	maxListed = 50_000
	// listStep is how many objects are checked between two saves of the cursor.
	listStep = 500
)

// listing is a walk through a prefix that takes as many sweeps as it needs.
type listing struct {
	// cursor names the note with the last key that was checked.
	cursor         string
	bucket, prefix string
	// identify returns the items of which an object should have one. There may be none.
	identify func(bucket.Object) []drop.ID
	// adopt creates that item. From then on the ledger owns the object's retries, so
	// a later listing sends nothing more.
	adopt func(context.Context, bucket.Object) error
}

func (s sweeping) listAll(ctx context.Context, minAge time.Duration) error {
	starts, known, err := s.noteSources(ctx)
	if err != nil {
		return err
	}
	listings := []listing{{cursor: "cursor/" + drop.Prefix, bucket: s.Bucket, prefix: drop.Prefix, identify: identifyShipped, adopt: s.adoptShipped}}
	for _, source := range s.External {
		for _, pattern := range source.Patterns {
			listings = append(listings, s.externalListing(source, pattern, starts[source.Name], known))
		}
	}
	var errs []error
	for i, l := range listings {
		errs = append(errs, s.walk(ctx, l, time.Now().Add(-minAge), share(ctx, len(listings)-i)))
	}
	return errors.Join(errs...)
}

// walk goes on from the cursor. At the end of the prefix, the next walk starts over.
func (s sweeping) walk(ctx context.Context, l listing, settled time.Time, hasTime func() bool) error {
	after, err := s.Ledger.Note(ctx, l.cursor)
	if err != nil {
		return err
	}
	var objects []bucket.Object
	var missed error // an object that cannot be adopted holds up no other, and comes round again
	step := func(cursor string) error {
		if err := s.adoptMissing(ctx, l, objects); err != nil {
			missed = err
		}
		objects = nil
		return s.Ledger.SetNote(ctx, l.cursor, cursor)
	}
	listed := 0
	for o, err := range bucket.List(ctx, s.S3, l.bucket, l.prefix, after) {
		if err != nil {
			return errors.Join(missed, err)
		}
		s.Count(cloud.ObjectsListed, 1)
		if !o.Modified.After(settled) {
			objects = append(objects, o)
		}
		listed++
		if listed%listStep == 0 {
			err := step(o.Key)
			if err != nil || listed >= maxListed || !hasTime() {
				return errors.Join(missed, err)
			}
		}
	}
	err = step("")
	return errors.Join(missed, err)
}

func (s sweeping) adoptMissing(ctx context.Context, l listing, objects []bucket.Object) error {
	wanted := make([][]drop.ID, len(objects))
	for i, o := range objects {
		wanted[i] = l.identify(o)
	}
	have, err := s.Ledger.Have(ctx, slices.Concat(wanted...))
	if err != nil {
		return err
	}
	var calls errgroup.Group
	calls.SetLimit(maxCalls)
	for i, o := range objects {
		if len(wanted[i]) > 0 && !slices.ContainsFunc(wanted[i], func(id drop.ID) bool { return have[id] }) {
			calls.Go(func() error { return l.adopt(ctx, o) })
		}
	}
	return calls.Wait()
}

func identifyShipped(o bucket.Object) []drop.ID {
	if !cloud.IsShipped(o.Key) {
		return nil
	}
	id, _, err := drop.ParseKey(o.Key)
	if err != nil {
		id = cloud.Placeholder(o.Object).File.ID()
	}
	return []drop.ID{id}
}

func (s sweeping) adoptShipped(ctx context.Context, o bucket.Object) error {
	file, at, err := bucket.Unpack(ctx, s.S3, o.Object)
	if drop.Unreadable(err) {
		return s.RecordUnreadable(ctx, at, err)
	} else if err != nil {
		return err
	}
	return s.create(ctx, ledger.Item{
		File: file.Version, Object: at, SHA256: file.SHA256, XXH3: file.XXH3, Start: file.Start, Checkpoint: ledger.Checkpoint{Position: file.Start},
	})
}

func (s sweeping) externalListing(source cloud.External, pattern bucket.Pattern, firstStart time.Time, known cloud.Sources) listing {
	return listing{
		cursor: "cursor/" + source.Name + "/" + drop.HashPath(pattern.Bucket+"/"+pattern.Glob),
		bucket: pattern.Bucket, prefix: pattern.Prefix(),
		identify: func(o bucket.Object) (ids []drop.ID) {
			if v, matches := source.Version(o); matches {
				for _, v := range known.Names(v) {
					ids = append(ids, v.ID())
				}
			}
			return ids
		},
		adopt: func(ctx context.Context, o bucket.Object) error {
			item := ledger.Item{File: pattern.Version(source.Name, o), Object: o.Object}
			if reason := source.Skip(item.File, firstStart); reason != "" {
				return s.End(ctx, item, ledger.Skipped, reason)
			}
			return s.create(ctx, item)
		},
	}
}

// create writes a new item that is due now.
func (s sweeping) create(ctx context.Context, item ledger.Item) error {
	err := ledger.Enter(ctx, s.Ledger, item, "it was found in the bucket, and goes with the next sweep")
	if err == nil {
		s.Count(cloud.ObjectsFound, 1)
	}
	return ledger.IgnoreConflict(err)
}

// noteSources stores what is new about the stack and its external sources. It returns when
// each source was first seen, and their former names.
func (s sweeping) noteSources(ctx context.Context) (starts map[string]time.Time, known cloud.Sources, err error) {
	if _, err := s.FirstStart(ctx, drop.Prefix); err != nil {
		return nil, nil, err
	}
	starts = map[string]time.Time{}
	for _, source := range s.External {
		if starts[source.Name], err = s.FirstStart(ctx, source.Name); err != nil {
			return nil, nil, err
		}
	}
	known, err = s.Sources(ctx, true)
	return starts, known, err
}
