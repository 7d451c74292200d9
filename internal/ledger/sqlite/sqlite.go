// Package sqlite keeps the ledger of `snapship run` in a local file. It may import ledger,
// codec, localdb and the leaves.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/codec"
	"github.com/snapship/snapship/internal/localdb"
)

// Rows are appended and found through an index, as keys in random order would
// otherwise dirty a page of items for every new file.
const tables = `
CREATE TABLE items (
	path TEXT NOT NULL, source TEXT NOT NULL, host TEXT NOT NULL, version TEXT NOT NULL,
	token TEXT NOT NULL, serial INTEGER NOT NULL,
	modified INTEGER NOT NULL, state TEXT NOT NULL, due INTEGER, rejected INTEGER NOT NULL,
	item TEXT NOT NULL,
	UNIQUE (path, source, host, version)
);
CREATE INDEX items_due ON items (due) WHERE due IS NOT NULL;
CREATE INDEX items_troubled ON items (state) WHERE (state IN ('waiting', 'running', 'failed') OR rejected > 0);
CREATE TABLE rejects (
	item TEXT NOT NULL, page INTEGER NOT NULL, serial INTEGER NOT NULL, rejects TEXT NOT NULL,
	PRIMARY KEY (item, page)
);`

// troubled is written the same in the index and in queries, which lets SQLite use the one for the other.
// For IN, SQLite would build a table at every write.
const troubled = `(state = 'waiting' OR state = 'running' OR state = 'failed' OR rejected > 0)`

const troubledIndex = `DROP INDEX items_troubled; CREATE INDEX items_troubled ON items (state) WHERE ` + troubled

// From the second step on, items may be of format 2.
func schema() localdb.Schema {
	return localdb.Schema{localdb.Script(tables), localdb.Script(troubledIndex), localdb.Script(mergedTable)}
}

// Store is a ledger.Store. Several processes may have one file open.
type Store struct {
	db *localdb.DB
	// row and text are reused by each write, of which one runs at a time.
	row  []any
	text []byte
}

// Open opens the ledger at path, and creates it if need be.
func Open(path string) (*Store, error) { return open(localdb.Open, path) }

// Inspect opens the ledger at path for reading. It gives fs.ErrNotExist if there is none.
func Inspect(path string) (*Store, error) { return open(localdb.Inspect, path) }

func open(how func(string, localdb.Schema) (*localdb.DB, error), path string) (*Store, error) {
	db, err := how(path, schema())
	if err != nil {
		return nil, fmt.Errorf("opening the ledger: %w", err)
	}
	return &Store{db: db}, nil
}

// Close closes the file.
func (s *Store) Close() error { return s.db.Close() }

const isItem = `path = ?1 AND source = ?2 AND host = ?3 AND version = ?4`

// keyOf gives the parameters of isItem, and then more.
func keyOf(id drop.ID, more ...any) []any {
	return append([]any{id.PathHash, id.Source, id.Host, id.Version}, more...)
}

// Get implements ledger.Store.
func (s *Store) Get(ctx context.Context, id drop.ID) (ledger.Item, error) {
	var data []byte
	err := s.db.Get(ctx, `SELECT item FROM items WHERE `+isItem, keyOf(id), &data)
	if errors.Is(err, sql.ErrNoRows) {
		return codec.GetMerged(id, func(stream drop.ID) (text string, err error) {
			err = s.db.Get(ctx, selectMerged, keyOf(stream), &text)
			return text, err
		})
	} else if err != nil {
		return ledger.Item{}, err
	}
	return codec.UnmarshalItem(data)
}

const (
	content  = `(token, serial, modified, state, due, rejected, item)`
	isWriter = `token = ?1 AND serial <= ?2`

	create = `INSERT INTO items (token, serial, modified, state, due, rejected, item, path, source, host, version)
		VALUES (?, ?, ?, ?, ?, ?, CAST(? AS TEXT), ?, ?, ?, ?) ON CONFLICT DO UPDATE SET ` + content + ` =
		(excluded.token, excluded.serial, excluded.modified, excluded.state, excluded.due, excluded.rejected, excluded.item) WHERE ` + isWriter
	replace = `UPDATE items SET ` + content + ` = (?, ?, ?, ?, ?, ?, CAST(? AS TEXT))
		WHERE path = ? AND source = ? AND host = ? AND version = ? AND (token = ? AND serial = ? OR ` + isWriter + `)`
)

// Swap implements ledger.Store.
func (s *Store) Swap(ctx context.Context, was ledger.Stamp, item *ledger.Item) error {
	var changed int64
	err := s.db.Write(ctx, func(tx *localdb.Tx) (err error) {
		changed, err = s.swap(tx, was, item)
		return err
	})
	return mustChange(changed, err)
}

// swap encodes the item within the write. That takes a deep stack, which hundreds of waiting callers would each keep.
func (s *Store) swap(tx *localdb.Tx, was ledger.Stamp, item *ledger.Item) (changed int64, err error) {
	args, err := s.rowOf(item)
	switch {
	case err != nil:
		return 0, err
	case was != (ledger.Stamp{}):
		return tx.Exec(replace, append(args, was.Token, was.Serial)...)
	case codec.CreatesSegment(was, item):
		_, err := codec.GetMerged(item.ID(), func(stream drop.ID) (string, error) { return mergedIn(tx, stream) })
		if !errors.Is(err, ledger.ErrNotFound) {
			return 0, err
		}
	}
	return tx.Exec(create, args...)
}

// rowOf gives the parameters of create, and may be called only within a write.
func (s *Store) rowOf(item *ledger.Item) (_ []any, err error) {
	s.text, err = codec.AppendItem(s.text[:0], item)
	var due any
	if !item.Due.IsZero() {
		due = item.Due.UnixMilli()
	}
	id := item.ID()
	s.row = append(s.row[:0], item.Stamp.Token, item.Stamp.Serial, item.File.Modified.Unix(), string(item.State), due,
		item.Checkpoint.Counts.Rejected, s.text, id.PathHash, id.Source, id.Host, id.Version)
	return s.row, err
}

// PutRejects implements ledger.Store.
func (s *Store) PutRejects(ctx context.Context, item ledger.Item, page int, rejects []event.Reject) error {
	data, err := codec.MarshalRejects(rejects)
	if err != nil {
		return err
	}
	const put = `INSERT INTO rejects VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET serial = ?3, rejects = ?4 WHERE serial <= ?3`
	return mustChange(s.db.Exec(ctx, put, item.ID().Digest(), page, item.Stamp.Serial, string(data)))
}

// mustChange takes the result of a conditional write.
func mustChange(changed int64, err error) error {
	if err == nil && changed == 0 {
		return ledger.ErrConflict
	}
	return err
}

// Rejects implements ledger.Store.
func (s *Store) Rejects(ctx context.Context, id drop.ID, pages ledger.Pages) iter.Seq2[event.Reject, error] {
	return codec.Rejects(pages, func(page int) (data []byte, err error) {
		err = s.db.Get(ctx, `SELECT rejects FROM rejects WHERE item = ? AND page = ?`, []any{id.Digest(), page}, &data)
		return data, err
	})
}

// List implements ledger.Store.
func (s *Store) List(ctx context.Context, q ledger.Query) iter.Seq2[ledger.Item, error] {
	where, args := narrow(q)
	return s.selectItems(ctx, q, where, args)
}

// selectItems yields the matches of q among the rows that meet a condition.
func (s *Store) selectItems(ctx context.Context, q ledger.Query, where string, args []any) iter.Seq2[ledger.Item, error] {
	return func(yield func(ledger.Item, error) bool) {
		for row, err := range s.db.Rows(ctx, `SELECT item FROM items WHERE `+where, args...) {
			var item ledger.Item
			if err == nil {
				item, err = scan(row)
			}
			if err != nil {
				yield(item, err)
				return
			}
			if !q.Matches(item) {
				continue
			}
			if !yield(item, nil) {
				return
			}
		}
	}
}

// narrow returns a condition that every match of q meets.
func narrow(q ledger.Query) (where string, args []any) {
	switch {
	case q.Path != "":
		return `path = ?`, []any{drop.HashPath(q.Path)}
	case !q.DueBy.IsZero():
		return `due <= ?`, []any{q.DueBy.UnixMilli()}
	case codec.SeeksTrouble(q):
		return troubled, nil
	case q.Segments: // the index is a tenth of the table, and only a segment's version starts with s
		return `rowid IN (SELECT rowid FROM items INDEXED BY sqlite_autoindex_items_1 WHERE version >= 's')`, nil
	}
	since, until := codec.Seconds(q)
	return `?1 IN ('', source) AND modified >= ?2 AND (modified <= ?3 OR substr(version, 1, 1) = 's')`, []any{q.Source, since, until}
}

func scan(row *sql.Rows) (ledger.Item, error) {
	var data sql.RawBytes
	if err := row.Scan(&data); err != nil {
		return ledger.Item{}, err
	}
	return codec.UnmarshalItem(data)
}
