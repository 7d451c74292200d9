// Package localdb is a SQLite file that survives power loss, that other processes
// can read and write while it is open, and whose writers share their commits.
// It also migrates the file's format. It imports no other package of snapship.
package localdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
)

// The ways to connect to a file.
const (
	awaitLocks = "_pragma=busy_timeout(30000)&"
	// A checkpoint comes just before the log has reached its limit. The later it comes, the fewer pages are copied twice.
	logSize    = "_pragma=journal_size_limit(8388608)&_pragma=wal_autocheckpoint(1800)"
	durable    = "_pragma=synchronous(full)&_pragma=fullfsync(on)&" + logSize
	smallCache = "_pragma=cache_size(-512)&" // KiB, of which the driver's allocator makes twice as much
	shared     = awaitLocks + smallCache + "_pragma=journal_mode(wal)&" + durable
	alone      = "_pragma=locking_mode(exclusive)&" + durable // fails at once if anyone has the file open
	readOnly   = awaitLocks + "mode=ro"
)

// A commit need not wait for the file's mtime to be written. Where there is no fdatasync, fsync stays.
func init() { _, _ = sqlite.Fdatasync(true) }

// DB is an open database. It is safe for concurrent use. Every query text is
// prepared once and kept, so values belong in arguments.
type DB struct {
	path   string
	pool   *sql.DB
	writer *writer // nil if the database is only inspected
	// temporary is the directory of a copy, which Close deletes.
	temporary string

	mu    sync.Mutex // also lets all single-row reads share one connection
	reads statements
}

// Open opens the database at path for reading and writing. It creates a missing file,
// for its owner's eyes only, and migrates one of an older version.
func Open(path string, schema Schema) (*DB, error) {
	if err := create(path); err != nil {
		return nil, err
	}
	if err := schema.upgrade(path); err != nil {
		return nil, err
	}
	return open(path, schema, shared)
}

func open(path string, schema Schema, options string) (*DB, error) {
	db, err := connect(path, options)
	if err != nil {
		return nil, err
	}
	if db.writer, err = newWriter(db.pool); err == nil {
		err = db.writer.do(context.Background(), schema.migrate)
	}
	if err != nil {
		return nil, errors.Join(db.explain(err), db.Close())
	}
	return db, nil
}

// Inspect opens the database at path for reading. It gives fs.ErrNotExist if there is none.
// A file of an older version is left as it is, and read through a migrated copy.
func Inspect(path string, schema Schema) (*DB, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	db, err := connect(path, readOnly)
	if err != nil {
		return nil, err
	}
	version, err := db.version()
	switch {
	case err != nil:
	case version == len(schema):
		return db, nil
	case version == 0:
		err = db.explain(fs.ErrNotExist)
	case version > len(schema):
		err = db.explain(schema.refuseLater(version))
	default:
		defer db.Close()
		return schema.inspectMigratedCopy(db)
	}
	return nil, errors.Join(err, db.Close())
}

// create never opens an existing file: closing it would drop the locks that
// SQLite holds on it in this process.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func connect(path, options string) (*DB, error) {
	pool, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?"+options)
	if err != nil {
		return nil, err
	}
	return &DB{path: path, pool: pool, reads: newStatements(pool.PrepareContext)}, nil
}

// Get scans the first row of a query into dest. It gives sql.ErrNoRows if there is none.
func (db *DB) Get(ctx context.Context, query string, args []any, dest ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.explain(db.reads.get(query, args, dest))
}

// Rows yields the rows of a query, as of its start, for scanning. The loop may
// read and write meanwhile; it holds a connection of its own until it ends.
func (db *DB) Rows(ctx context.Context, query string, args ...any) iter.Seq2[*sql.Rows, error] {
	return func(yield func(*sql.Rows, error) bool) {
		db.mu.Lock()
		statement, err := db.reads.prepared(query)
		db.mu.Unlock()
		if err == nil {
			err = yieldRows(ctx, statement, args, yield)
		}
		if err != nil {
			yield(nil, db.explain(err))
		}
	}
}

func yieldRows(ctx context.Context, statement *sql.Stmt, args []any, yield func(*sql.Rows, error) bool) error {
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if !yield(rows, nil) {
			return nil
		}
	}
	return rows.Err()
}

// Write runs change atomically, and returns once it is on disk. Changes that wait
// at the same time share a commit, so change must be quick and must not call db.
// It may be run again, after its effects were undone. If it fails, it has none.
// ctx counts only until the change is queued.
func (db *DB) Write(ctx context.Context, change func(*Tx) error) error {
	if db.writer == nil {
		return db.explain(errors.New("opened for reading only"))
	}
	return db.explain(db.writer.do(ctx, change))
}

// Exec writes with one statement, and returns the number of rows that it changed.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = db.Write(ctx, func(tx *Tx) error {
		changed, err = tx.Exec(query, args...)
		return err
	})
	return changed, err
}

// CopyTo writes a consistent copy of the database to a new file.
func (db *DB) CopyTo(ctx context.Context, path string) error {
	_, err := db.pool.ExecContext(ctx, "VACUUM INTO ?", path)
	return db.explain(err)
}

// Close waits for the commit under way. Later calls fail.
func (db *DB) Close() error {
	var err error
	if db.writer != nil {
		err = db.writer.close()
	}
	return db.explain(errors.Join(err, db.pool.Close(), os.RemoveAll(db.temporary)))
}

func (db *DB) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", db.path, err)
}

// statements prepares each query once. They run without a context, for which the
// driver would start a goroutine.
type statements struct {
	prepare func(context.Context, string) (*sql.Stmt, error)
	byQuery map[string]*sql.Stmt
}

func newStatements(prepare func(context.Context, string) (*sql.Stmt, error)) statements {
	return statements{prepare, map[string]*sql.Stmt{}}
}

func (s statements) prepared(query string) (statement *sql.Stmt, err error) {
	if statement = s.byQuery[query]; statement == nil {
		statement, err = s.prepare(context.Background(), query)
		s.byQuery[query] = statement
	}
	return statement, err
}

func (s statements) get(query string, args, dest []any) error {
	statement, err := s.prepared(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(dest...)
}
