package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

const (
	// VanishGrace is how long a missing file is given to turn up under another name.
	VanishGrace = time.Minute
	// OutageGrace is the same if its whole directory is missing or empty, as on a share that is down.
	OutageGrace = 24 * time.Hour
	// OncePatience is for how many settle times a single pass waits on a file that changes.
	OncePatience = 5
	pruneAfter   = 90 * 24 * time.Hour
)

// Loop watches the local files, or the objects, of one Source.
type Loop struct {
	Source
	Watcher *Watcher
	Log     *slog.Logger
	Scanner *disk.Scanner // nil for objects
	// Avoid holds the dataDirectory and the moveTo targets of all sources.
	Avoid []string
	Queue *queue.Queue
	Pace  Pace
	// Reading and AfterReads bound the descriptors of small files, of which hundreds run at once.
	Reading, AfterReads Semaphore
	Warnings            *Warnings
	Counters            *Counters
	// Scans counts the scans whose findings are saved.
	Scans int
	// Skipping is set while the files that were there at the first start are taken up.
	Skipping bool

	tracker      Tracker
	scanWarnings *Warnings
	faults       []disk.Fault // of the last scan
	pruned       time.Time
	// unreadTargets are the moveTo directories that hold all the files of the source.
	unreadTargets []string
}

// Tracker knows the files of a source, and makes jobs of them. Its methods are called
// on the queue's goroutine.
type Tracker interface {
	Load(ctx context.Context) error
	// List looks at what is there.
	List(ctx context.Context) []disk.Fault
	// Review acts on the last List, which began at start. It says when it needs the
	// next one even if no name comes or goes; zero is never.
	Review(ctx context.Context, start time.Time) (time.Time, error)
	// Proceed follows on finished jobs.
	Proceed(ctx context.Context)
	// Changed is a cheap hint that a List would find something new.
	Changed() bool
	// Takes reports whether the patterns match a path. Any goroutine may ask.
	Takes(path string) bool
}

// NewTracker makes the Tracker that suits a Loop.
type NewTracker func(*Loop) (Tracker, error)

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
		s := w.newLoop(opts, avoid, 100*time.Millisecond)
		if s.Scanner, err = opts.newScanner(avoid, w.Ignore); err != nil {
			return err
		}
		if s.tracker, err = newTracker(s); err != nil {
			return err
		}
	}
	if len(urls) > 0 && w.Store.Purpose() == state.Run {
		s := w.newLoop(opts, avoid, 10*time.Second)
		s.SettleTime = 0 // an object appears whole
		s.tracker, err = newTracker(s)
	}
	return err
}

func (w *Watcher) newLoop(opts Source, avoid []string, poll time.Duration) *Loop {
	opts.PollInterval = cmp.Or(opts.PollInterval, poll)
	log := w.Log.With("source", opts.Name)
	s := &Loop{
		Source: opts, Watcher: w, Log: log, Avoid: avoid, Warnings: NewWarnings(log), scanWarnings: NewWarnings(log),
		Queue:    queue.New(w.lanes, queue.Options{Ordered: opts.Ordered && w.Store.Purpose() == state.Run, Once: w.Once, KeepTrying: w.KeepTrying}),
		Counters: newCounters(),
		Reading:  make(Semaphore, 4), AfterReads: make(Semaphore, 8),
	}
	w.Loops = append(w.Loops, s)
	return s
}

// watch is the source's goroutine: it scans when that is due, and keeps the queue going.
func (s *Loop) watch(ctx context.Context) error {
	if err := s.tracker.Load(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot read the state in dataDirectory: %w", err)
	}
	defer s.stop(ctx)
	for ctx.Err() == nil {
		if s.Pace.due(s.tracker.Changed) {
			s.scan(ctx)
		}
		s.tracker.Proceed(ctx)
		scanned := s.Watcher.Once && s.Pace.next().IsZero()
		if scanned {
			s.Queue.Unhold() // no scan is coming that could
		}
		if s.Queue.Dispatch(ctx); scanned && s.Queue.Spent() {
			break
		}
		s.Queue.Wait(ctx, s.Pace.next())
	}
	return nil
}

func (s *Loop) stop(ctx context.Context) {
	s.Queue.Drain()
	s.tracker.Proceed(ctx)
	if s.Watcher.Once && ctx.Err() != nil {
		s.Watcher.CutShort.Store(true)
	}
}

func (s *Loop) scan(ctx context.Context) {
	start := time.Now()
	faults := s.tracker.List(ctx)
	cost := time.Since(start)
	if ctx.Err() != nil {
		return
	}
	if s.Scanner != nil && !s.Pace.planned {
		s.checkTargets(ctx)
	}
	s.noteFaults(faults)
	wanted, err := s.review(ctx, start)
	s.Warn(ctx, "cannot read the state", "dataDirectory", err)
	p := Pace{once: s.Watcher.Once, poll: s.PollInterval}
	if err != nil {
		p.Failures = s.Pace.Failures + 1
		if wanted = time.Now().Add(queue.Backoff(p.Failures)); s.Watcher.Once && p.Failures >= queue.OnceTries {
			wanted = time.Time{}
			s.Watcher.CutShort.Store(true)
		}
	}
	p.plan(start, cost, wanted)
	s.Pace = p
}

func (s *Loop) review(ctx context.Context, start time.Time) (wanted time.Time, err error) {
	if s.Scans == 0 && s.SkipExisting {
		err = s.Watcher.Store.View(ctx, func(tx state.Tx) error {
			begun, err := tx.Begun(s.WatchName())
			s.Skipping = !begun
			return err
		})
		// What a bucket holds at the first start is known only once it has been listed.
		if err != nil || s.Skipping && s.Scanner == nil && slices.ContainsFunc(s.faults, func(f disk.Fault) bool { return !disk.Absent(f.Err) }) {
			return time.Time{}, err
		}
	}
	if wanted, err = s.tracker.Review(ctx, start); err != nil {
		return time.Time{}, err
	}
	s.Scans, s.Skipping = s.Scans+1, false
	return wanted, s.prune(ctx)
}

// noteFaults says what is new among a scan's faults. A single pass has fixed its
// List of files, so what goes missing later is no fault.
func (s *Loop) noteFaults(faults []disk.Fault) {
	if s.Watcher.Once && s.Scans > 0 {
		return
	}
	current := make(map[string]bool, len(faults))
	for _, f := range faults {
		current[f.Path] = true
		switch {
		case errors.Is(f.Err, disk.ErrLink):
			s.scanWarnings.Log(slog.LevelInfo, "skipped", f.Path, f.Err)
		case errors.Is(f.Err, disk.ErrNotRegular):
			s.scanWarnings.Warn("skipped", f.Path, f.Err)
		case !errors.Is(f.Err, fs.ErrNotExist):
			s.scanWarnings.Warn("cannot list", f.Path, f.Err)
		case s.Scans == 0 || !f.Named:
			s.scanWarnings.Warn("nothing is there", f.Path, f.Err)
		}
	}
	for _, f := range s.faults {
		if !current[f.Path] {
			s.scanWarnings.Clear(f.Path)
		}
	}
	s.faults = faults
	var paths []string
	for _, f := range faults {
		if f.Named || !disk.Absent(f.Err) {
			paths = append(paths, f.Path)
		}
	}
	s.Counters.setFaults(append(paths, s.unreadTargets...))
}

func (s *Loop) prune(ctx context.Context) error {
	if len(s.faults) > 0 || time.Since(s.pruned) < 24*time.Hour {
		return nil
	}
	s.pruned = time.Now()
	return s.Watcher.Save(ctx, func(tx state.Tx) error { return tx.Prune(s.Name, s.pruned.Add(-pruneAfter)) })
}

// WatchName tells apart the first starts of a source's files and of its objects.
func (s *Loop) WatchName() string {
	if s.Scanner == nil {
		return "objects/" + s.Name
	}
	return "files/" + s.Name
}

// Hidden reports whether faults may have kept a scan from seeing path.
func Hidden(faults []disk.Fault, path string) bool {
	return slices.ContainsFunc(faults, func(f disk.Fault) bool { return f.Hides(path) || Remote(path) && !disk.Absent(f.Err) })
}

// Selects reports whether the config selects a path. Any goroutine may ask.
func (s *Loop) Selects(path string) bool { return s.tracker.Takes(path) && s.SelectsName(path) }

// StillSelects is Selects under a record's first name, or its last.
func (s *Loop) StillSelects(r state.Record) bool { return s.Selects(r.Path) || s.Selects(r.At.Path) }

// SelectsName applies the settings that select by name.
func (s Source) SelectsName(path string) bool {
	name := filepath.Base(path)
	return (s.FileRegex == nil || s.FileRegex.MatchString(name)) &&
		(s.ReadyMarker == "" || !strings.HasSuffix(name, s.ReadyMarker)) && !s.ExcludesExtension(name)
}

// ExcludesExtension reports whether excludeExtensions has a name's extension, which may be one such as tar.gz.
func (s Source) ExcludesExtension(name string) bool {
	return slices.ContainsFunc(s.ExcludeExtensions, func(ext string) bool {
		return strings.HasSuffix(strings.ToLower(name), "."+strings.ToLower(strings.TrimPrefix(ext, ".")))
	})
}

// Why a file is skipped.
const (
	SkippedExisting = "it was there when the source first started (processExisting: false)"
	SkippedOld      = "it is older than maxAge"
)

// TooOld reports whether a file that is found now is older than maxAge.
func (s Source) TooOld(f disk.File) bool { return s.TooOldAt(f, time.Now()) }

// TooOldAt is TooOld for a file that was found earlier. It does not age while it waits.
func (s Source) TooOldAt(f disk.File, found time.Time) bool {
	return s.MaxAge > 0 && found.Sub(f.Time()) > s.MaxAge
}

// Temporary reports whether a local file is left alone for having the name of an unfinished one.
func (s *Loop) Temporary(path string) bool {
	return s.Scanner != nil && s.Scanner.Temporary(path, s.SelectsName)
}
