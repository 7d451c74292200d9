package localdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"iter"
	"runtime"
	"sync"
)

// maxGroup bounds a commit, and with it the wait of another process.
const maxGroup = 1024

var errClosed = errors.New("the database is closed")

// Tx is the open transaction, valid during one change.
type Tx struct {
	conn       *sql.Conn
	statements statements
	// writes are the driver's own statements, and values their arguments. Going through
	// database/sql would make a kilobyte of garbage for each.
	writes map[string]driver.Stmt
	values []driver.NamedValue
}

// Exec runs a statement, and returns the number of rows that it changed. In one that is run
// often, write ? and not ?1: the driver makes garbage for each parameter with a number.
func (tx *Tx) Exec(query string, args ...any) (changed int64, err error) {
	tx.values = tx.values[:0]
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return 0, err
		}
		tx.values = append(tx.values, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	err = tx.conn.Raw(func(conn any) (err error) {
		if tx.writes[query] == nil {
			statement, err := conn.(driver.Conn).Prepare(query)
			if err != nil {
				return err
			}
			tx.writes[query] = statement
		}
		result, err := tx.writes[query].(driver.StmtExecContext).ExecContext(context.Background(), tx.values)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	return changed, err
}

// Get is like DB.Get, and sees the transaction's own writes.
func (tx *Tx) Get(query string, args []any, dest ...any) error {
	return tx.statements.get(query, args, dest)
}

// Rows is like DB.Rows. The loop may write, also to the row that it is at, but must
// not change a column by which the query finds or orders its rows.
func (tx *Tx) Rows(query string, args ...any) iter.Seq2[*sql.Rows, error] {
	return func(yield func(*sql.Rows, error) bool) {
		statement, err := tx.statements.prepared(query)
		if err == nil {
			err = yieldRows(context.Background(), statement, args, yield)
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// writer owns the one connection that writes. While it waits for the disk, the
// next group of changes gathers.
type writer struct {
	tx Tx

	mu      sync.Mutex
	waiting []*group
	closed  bool
	// wake has a value when waiting or closed has changed.
	wake  chan struct{}
	close func() error
}

// group is the changes that share a commit. Each has its result in errs once done is closed.
type group struct {
	changes []func(*Tx) error
	errs    []error
	done    chan struct{}
}

func newWriter(pool *sql.DB) (*writer, error) {
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	w, stopped := &writer{wake: make(chan struct{}, 1)}, make(chan struct{})
	w.tx = Tx{conn: conn, statements: newStatements(conn.PrepareContext), writes: map[string]driver.Stmt{}}
	go func() {
		w.run()
		close(stopped)
	}()
	w.close = sync.OnceValue(func() error {
		w.update(func() { w.closed = true })
		<-stopped
		for _, statement := range w.tx.statements.byQuery {
			if statement != nil {
				_ = statement.Close()
			}
		}
		for _, statement := range w.tx.writes {
			_ = statement.Close()
		}
		return conn.Close()
	})
	return w, nil
}

func (w *writer) update(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *writer) do(ctx context.Context, change func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var g *group
	var place int
	w.update(func() {
		if w.closed {
			return
		}
		if n := len(w.waiting); n == 0 || len(w.waiting[n-1].changes) == maxGroup {
			w.waiting = append(w.waiting, &group{done: make(chan struct{})})
		}
		g = w.waiting[len(w.waiting)-1]
		place, g.changes = len(g.changes), append(g.changes, change)
	})
	if g == nil {
		return errClosed
	}
	<-g.done
	return g.errs[place]
}

func (w *writer) run() {
	for closed := false; !closed; {
		<-w.wake
		runtime.Gosched() // callers that are about to write join this commit
		w.mu.Lock()
		groups := w.waiting
		w.waiting, closed = nil, w.closed
		w.mu.Unlock()
		for _, g := range groups {
			w.commit(g)
		}
	}
}

// commit answers every change. One that fails is left out, and the others run again.
func (w *writer) commit(g *group) {
	defer close(g.done)
	g.errs = make([]error, len(g.changes))
	failed, err := w.try(g)
	for failed >= 0 {
		g.errs[failed] = err
		failed, err = w.try(g)
	}
	for i := range g.errs {
		if g.errs[i] == nil {
			g.errs[i] = err
		}
	}
}

// try runs a group in one transaction. failed is the index of a change that failed, or -1.
func (w *writer) try(g *group) (failed int, err error) {
	if _, err := w.tx.Exec("BEGIN IMMEDIATE"); err != nil {
		return -1, err
	}
	defer func() {
		if err != nil {
			_, _ = w.tx.Exec("ROLLBACK") // fails where SQLite has rolled back already
		}
	}()
	for i, change := range g.changes {
		if g.errs[i] != nil {
			continue
		}
		if err := change(&w.tx); err != nil {
			return i, err
		}
	}
	_, err = w.tx.Exec("COMMIT")
	return -1, err
}
