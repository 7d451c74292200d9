package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// Handler takes one version to S3 or to the sink. It is called concurrently, and must
// be idempotent for a drop.Version. An error means that it is to be called again later,
// unless the error wraps drop.ErrGone. With no error, the outcome is final.
type Handler func(ctx context.Context, file drop.File) (drop.Outcome, error)

// Command is what a Watcher works with.
type Command struct {
	// Store also gives the Purpose.
	Store   state.Store
	Handler Handler
	Log     *slog.Logger
	// Once takes the files that are there at the start, and then ends.
	Once bool
	// KeepTrying makes Once wait out an outage of the Handler, until the context ends.
	KeepTrying bool
	// DryRun is Once without afterRead. Give it a Store that is thrown away.
	DryRun bool
	// SmallFiles is how many small files may be under way at once. Zero is 1,024.
	SmallFiles int
	// Ignore holds files that the command itself writes.
	Ignore []string
	// Dismissed, if set, is asked now and then about each snapshot that waits without being
	// handed over. It reports whether an operator has given up on the version.
	Dismissed func(context.Context, drop.Version) bool
}

// Watcher hands the files of all sources to a Handler. Each source has a Loop, whose
// Tracker makes jobs of what a scan finds.
type Watcher struct {
	Command
	Host  string
	Loops []*Loop
	lanes *queue.Lanes

	// CutShort is set if a single pass ends before it has looked at everything.
	CutShort       atomic.Bool
	lastUnsaved    atomic.Pointer[time.Time]
	unknownWriters sync.Once
}

// New checks the options. It reads no file.
func New(opts Options, cmd Command, newTracker NewTracker) (*Watcher, error) {
	cmd.Once = cmd.Once || cmd.DryRun
	w := &Watcher{
		Command: cmd, Host: opts.Host,
		lanes: queue.NewLanes(cmp.Or(cmd.SmallFiles, 1024)),
	}
	avoid := []string{opts.DataDirectory}
	for _, s := range opts.Sources {
		if to := s.AfterRead.MoveTo; to != "" {
			avoid = append(avoid, to)
		}
	}
	for i, dir := range avoid {
		if !Remote(dir) {
			avoid[i] = absolute(dir)
		}
	}
	for _, s := range opts.Sources {
		if err := w.add(s, avoid, newTracker); err != nil {
			return nil, fmt.Errorf("source %s: %w", s.Name, err)
		}
	}
	if len(w.Loops) == 0 {
		return nil, errors.New("no source has local files to watch; objects in a bucket are for `snapship run` or the ingest function")
	}
	return w, nil
}

// Run watches until ctx is done or, with Once, until there is no more to do. It waits
// for the Handlers under way. An error means that the state could not be read.
func (w *Watcher) Run(ctx context.Context) (Summary, error) {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range w.Loops {
		group.Go(func() error { return s.watch(ctx) })
	}
	err := group.Wait()
	return Summary{w.Figures(), w.CutShort.Load()}, err
}

// FinishedAs is the state of a version that a Handler has finished.
func (w *Watcher) FinishedAs(outcome drop.Outcome) ledger.State {
	switch {
	case outcome == drop.Failed || outcome == drop.Rejected:
		return ledger.Failed
	case outcome == drop.Dismissed:
		return ledger.Dismissed
	case w.Store.Purpose() == state.Ship:
		return ledger.Shipped
	}
	return ledger.Done
}

// ErrMoved is no reason to give a version up: a scan may find it under another name.
var ErrMoved = errors.New("the file has changed or is no longer there")

// errUnsaved marks the errors of Save, which says them itself.
var errUnsaved = errors.New("the state in dataDirectory cannot be written")

// Save is Update for what must be kept even while the watcher stops.
func (w *Watcher) Save(ctx context.Context, change func(state.Tx) error) error {
	err := w.Store.Update(context.WithoutCancel(ctx), change)
	if err == nil {
		return nil
	}
	// On a disk that is all but full some writes succeed, so only a long lull ends the fault.
	if last := w.lastUnsaved.Swap(new(time.Now())); last == nil || time.Since(*last) > 10*queue.MaxBackoff {
		w.Log.Error(errUnsaved.Error()+"; no file starts until it can", "error", err)
	}
	return fmt.Errorf("%w: %w", errUnsaved, err)
}

// Get reads one record. It has no State if there is none.
func (w *Watcher) Get(ctx context.Context, key state.Key) (r state.Record, err error) {
	err = w.Store.View(ctx, func(tx state.Tx) (err error) {
		r, err = tx.Get(key)
		return err
	})
	return r, err
}

// Put saves one record.
func (w *Watcher) Put(ctx context.Context, r state.Record) error {
	return w.Save(ctx, func(tx state.Tx) error { return tx.Put(r) })
}

// TrySave is Save for what only status reads, and so need not be tried again.
func (w *Watcher) TrySave(ctx context.Context, change func(state.Tx) error) { _ = w.Save(ctx, change) }

// NoticeUnknownWriters explains, once, why files such as the one at path wait for so long.
func (w *Watcher) NoticeUnknownWriters(path string, wait time.Duration) {
	w.unknownWriters.Do(func() {
		w.Log.Info(fmt.Sprintf("cannot tell whether a file is still being written, so it must stand still for %v. "+
			"Linux tells this on a local disk, to the file's owner or with CAP_LEASE; settleTime sets another time", wait), "path", path)
	})
}

// absolute leaves a path as it is if the working directory is gone; using it then fails.
func absolute(path string) string {
	abs, _ := filepath.Abs(path)
	return cmp.Or(abs, path)
}

// Earliest is the earlier of two times, of which zero stands for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
