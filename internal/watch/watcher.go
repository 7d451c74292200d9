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
	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// Handler takes one version to S3 or to the sink. It is called concurrently, and must
// be idempotent for a drop.Version. An error means that it is to be called again later,
// unless the error wraps drop.ErrGone. With no error, the outcome is final.
type Handler func(ctx context.Context, file *drop.File) (drop.Outcome, error)

// DefaultSmallFiles is as many as fit in 64 MB while they wait for a sink.
const DefaultSmallFiles = 384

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
	// SmallFiles is how many small files may be under way at once. Zero is DefaultSmallFiles.
	SmallFiles int
	// Ignore holds files that the command itself writes.
	Ignore []string
	// Dismissed, if set, is asked now and then about each snapshot that waits without being
	// handed over. It reports whether an operator has given up on the version.
	Dismissed func(context.Context, drop.Version) bool
	// Delivered, if set, is asked now and then about each snapshot that afterRead has left. It
	// reports whether a replay has since delivered the bytes with this SHA-256 or XXH3, with no rejects.
	Delivered func(ctx context.Context, v drop.Version, hash string) bool
	// Skipped, if set, enters skipped snapshots in the ledger. Without it, the Store keeps their receipts.
	Skipped func(context.Context, []ledger.Item) error
}

// Watcher hands the files of all sources to a Handler. Each source has a Loop, whose
// Tracker makes jobs of what a scan finds.
type Watcher struct {
	Command
	Host  string
	Loops []*Loop
	// Sums are shared by the Loops.
	Sums content.SumCache
	pool *queue.Pool

	// CutShort is set if a single pass ends before it has looked at everything.
	CutShort       atomic.Bool
	lastUnsaved    atomic.Pointer[time.Time]
	unknownWriters sync.Once
}

// New checks the options. It reads no file.
func New(opts Options, cmd Command, newTracker NewTracker) (*Watcher, error) {
	cmd.Once = cmd.Once || cmd.DryRun
	w := &Watcher{Command: cmd, Host: opts.Host, pool: queue.NewPool(cmp.Or(cmd.SmallFiles, DefaultSmallFiles))}
	avoid := []string{absolute(opts.DataDirectory)}
	for _, s := range opts.Sources {
		if to := s.AfterRead.MoveTo; Remote(to) {
			avoid = append(avoid, to)
		} else if to != "" {
			avoid = append(avoid, absolute(to))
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

func (w *Watcher) add(opts Source, avoid []string, newTracker NewTracker) (err error) {
	if err := opts.Validate(); err != nil {
		return err
	}
	if w.DryRun {
		opts.AfterRead, opts.UnsureSettleTime = afterread.Action{}, 0
	}
	opts.InactivityTimeout = cmp.Or(opts.InactivityTimeout, time.Minute)
	paths, urls := opts.Includes()
	if len(paths) > 0 {
		l := w.newLoop(opts, avoid, 100*time.Millisecond)
		if l.Scanner, err = opts.newScanner(avoid, w.Ignore); err != nil {
			return err
		}
		l.Scanner.Trace = l.Trace
		l.tracker, err = newTracker(l)
	}
	if err == nil && len(urls) > 0 && w.Store.Purpose() == state.Run {
		l := w.newLoop(opts, avoid, 10*time.Second)
		l.tracker, err = newTracker(l)
	}
	return err
}

func (w *Watcher) newLoop(opts Source, avoid []string, poll time.Duration) *Loop {
	opts.PollInterval = cmp.Or(opts.PollInterval, poll)
	log := w.Log.With("source", opts.Name)
	l := &Loop{
		Source: opts, Watcher: w, Log: log, Avoid: avoid, Warnings: NewWarnings(log), scanWarnings: NewWarnings(log),
		Queue:    queue.New(w.pool, queue.Options{Ordered: opts.Ordered && w.Store.Purpose() == state.Run, Once: w.Once, KeepTrying: w.KeepTrying}),
		Pace:     Pace{once: w.Once, poll: opts.PollInterval},
		Counters: newCounters(),
		Reading:  make(Semaphore, 4),
	}
	w.Loops = append(w.Loops, l)
	return l
}

// Run watches until ctx is done or, with Once, until there is no more to do. It waits
// for the Handlers under way. An error means that the state could not be read.
func (w *Watcher) Run(ctx context.Context) (Summary, error) {
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range w.Loops {
		group.Go(func() error { return l.watch(ctx) })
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
