package sqlite

import (
	"context"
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

const selectMerged = `SELECT coalesce((SELECT bytes FROM merged WHERE ` + isItem + `), '')`

func mergedIn(tx *localdb.Tx, stream drop.ID) (text string, err error) {
	err = tx.Get(selectMerged, keyOf(stream), &text)
	return text, err
}

// Merge implements ledger.Store.
func (s *Store) Merge(ctx context.Context, parts []ledger.Item, whole ledger.Item, span event.Range) error {
	const remove = `DELETE FROM items WHERE ` + isItem + ` AND token = ?5 AND serial = ?6`
	stream, _, _ := codec.SegmentOf(whole.ID())
	return s.db.Write(ctx, func(tx *localdb.Tx) error {
		for _, part := range parts {
			if err := mustChange(tx.Exec(remove, keyOf(part.ID(), part.Stamp.Token, part.Stamp.Serial)...)); err != nil {
				return err
			}
		}
		args, err := s.rowOf(&whole)
		if err == nil {
			err = mustChange(tx.Exec(create, args...))
		}
		if err != nil {
			return err
		}
		merged, err := mergedIn(tx, stream)
		if err == nil {
			merged, err = codec.AddMerged(merged, span)
		}
		if err == nil {
			_, err = tx.Exec(`REPLACE INTO merged VALUES (?, ?, ?, ?, ?)`, keyOf(stream, merged)...)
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
	// A run may be spread over several batches, and is then merged in several passes.
	for {
		again, err := s.mergeWhere(ctx, `TRUE`)
		if err != nil {
			return err
		}
		if !again {
			return s.db.Shrink(ctx)
		}
	}
}

// mergeWhere makes one pass, and reports whether another may find more. The condition's parameters start at ?5.
func (s *Store) mergeWhere(ctx context.Context, condition string, args ...any) (again bool, err error) {
	condition += fmt.Sprintf(` AND (path, source, host, version) > (?1, ?2, ?3, ?4)
		AND substr(version, 1, 1) = 's' ORDER BY path, source, host, version LIMIT %d`, mergeBatch)
	var after drop.ID
	for batches, removed := 1, 0; ; batches++ {
		var items []ledger.Item
		for item, err := range s.selectItems(ctx, ledger.Query{}, condition, keyOf(after, args...)) {
			if err != nil {
				return false, err
			}
			items = append(items, item)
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

func sameHourOrOld(a, b *ledger.Item) bool {
	return a.File.Modified.Truncate(time.Hour).Equal(b.File.Modified.Truncate(time.Hour)) ||
		time.Since(a.Finished) > hourlyFor && time.Since(b.Finished) > hourlyFor
}
