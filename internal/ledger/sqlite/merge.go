package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/codec"
	"github.com/snapship/snapship/internal/localdb"
)

// mergedTable has a row for each stream and sink of which segments were merged.
const mergedTable = `CREATE TABLE merged (
	path TEXT, source TEXT, host TEXT, version TEXT, bytes TEXT NOT NULL, PRIMARY KEY (path, source, host, version)
) WITHOUT ROWID`

const (
	// mergeBatch is how many items are read at a time.
	mergeBatch = 2000
	// hourlyFor is how long segments are merged only within the hour of their mtime, so that
	// a replay by time sends little more than it was asked for.
	hourlyFor = 7 * 24 * time.Hour
)

// getter reads one row, in a transaction or outside.
type getter func(query string, args []any, dest ...any) error

func keyOf(id drop.ID) []any { return []any{id.PathHash, id.Source, id.Host, id.Version} }

func mergedOf(get getter, stream drop.ID) (merged codec.Merged, err error) {
	if err = get(`SELECT bytes FROM merged WHERE `+isItem, keyOf(stream), (*string)(&merged)); errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return merged, err
}

func isMerged(get getter, id drop.ID) (bool, error) {
	stream, span, ok := ledger.SegmentOf(id)
	if !ok {
		return false, nil
	}
	merged, err := mergedOf(get, stream)
	if err != nil {
		return false, err
	}
	return merged.Covers(span)
}

// getMerged answers Get for an id that has no row.
func (s *Store) getMerged(ctx context.Context, id drop.ID) (ledger.Item, error) {
	merged, err := isMerged(func(query string, args []any, dest ...any) error { return s.db.Get(ctx, query, args, dest...) }, id)
	if !merged {
		return ledger.Item{}, cmp.Or(err, ledger.ErrNotFound)
	}
	return ledger.MergedSegment(id), nil
}

// createSegment is Swap for a new segment.
func (s *Store) createSegment(ctx context.Context, id drop.ID, args []any) error {
	var changed int64
	err := s.db.Write(ctx, func(tx *localdb.Tx) error {
		changed = 0
		merged, err := isMerged(tx.Get, id)
		if err == nil && !merged {
			changed, err = tx.Exec(create, args...)
		}
		return err
	})
	if err == nil && changed == 0 {
		return ledger.ErrConflict
	}
	return err
}

// Merge implements ledger.Merger.
func (s *Store) Merge(ctx context.Context, parts []ledger.Item, whole ledger.Item, span event.Range) error {
	args, err := rowOf(&whole)
	if err != nil {
		return err
	}
	stream, _, _ := ledger.SegmentOf(whole.ID())
	return s.db.Write(ctx, func(tx *localdb.Tx) error {
		for i := range parts {
			stamp := parts[i].Stamp
			deleted, err := tx.Exec(`DELETE FROM items WHERE `+isItem+` AND token = ?5 AND serial = ?6`, append(keyOf(parts[i].ID()), stamp.Token, stamp.Serial)...)
			if deleted == 0 {
				return cmp.Or(err, ledger.ErrConflict)
			}
		}
		if created, err := tx.Exec(create, args...); created == 0 {
			return cmp.Or(err, ledger.ErrConflict)
		}
		merged, err := mergedOf(tx.Get, stream)
		if err == nil {
			merged, err = merged.With(span)
		}
		if err == nil {
			_, err = tx.Exec(`REPLACE INTO merged VALUES (?, ?, ?, ?, ?)`, append(keyOf(stream), string(merged))...)
		}
		return err
	})
}

// MergeRecent merges the segments of one path whose mtime is in the hour of since, or later.
func (s *Store) MergeRecent(ctx context.Context, path string, since time.Time) error {
	_, err := s.mergeWhere(ctx, `path = ?5 AND modified >= ?6`, drop.HashPath(path), since.Truncate(time.Hour).Unix())
	return err
}

// MergeAll merges all segments that can be, and gives the room back to the file system.
func (s *Store) MergeAll(ctx context.Context) error {
	for {
		// A run may be spread over several batches, and is then merged in several passes.
		if again, err := s.mergeWhere(ctx, `TRUE`); err != nil {
			return err
		} else if !again {
			return s.db.Shrink(ctx)
		}
	}
}

// mergeWhere makes one pass, and reports whether another may find more. The condition's parameters start at ?5.
func (s *Store) mergeWhere(ctx context.Context, condition string, args ...any) (again bool, err error) {
	var after drop.ID
	for batches, removed := 1, 0; ; batches++ {
		items, err := s.segmentsAfter(ctx, after, condition, args)
		if err != nil {
			return false, err
		}
		for _, run := range ledger.Runs(items, sameHourOrOld) {
			n, err := ledger.MergeRun(ctx, s, run)
			removed += n
			if err != nil {
				return false, err
			}
		}
		if len(items) < mergeBatch {
			return batches > 1 && removed > 0, nil
		}
		after = items[len(items)-1].ID()
	}
}

func (s *Store) segmentsAfter(ctx context.Context, after drop.ID, condition string, args []any) (items []ledger.Item, _ error) {
	query := fmt.Sprintf(`SELECT item FROM items WHERE %s AND (path, source, host, version) > (?1, ?2, ?3, ?4)
		AND substr(version, 1, 1) = 's' ORDER BY path, source, host, version LIMIT %d`, condition, mergeBatch)
	for row, err := range s.db.Rows(ctx, query, append(keyOf(after), args...)...) {
		var item ledger.Item
		if err == nil {
			item, err = scan(row)
		}
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func sameHourOrOld(a, b *ledger.Item) bool {
	return a.File.Modified.Truncate(time.Hour).Equal(b.File.Modified.Truncate(time.Hour)) ||
		time.Since(a.Finished) > hourlyFor && time.Since(b.Finished) > hourlyFor
}
