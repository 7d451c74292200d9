// Package follow tracks files that are read as they grow.
package follow

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/follow/rotation"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// follower keeps track of files that are read as they grow. Each is a stream, which
// is known by its content and keeps its first path through all renames.
type follower struct {
	*watch.Loop
	// lost holds those of the streams that are not where they were.
	streams, lost map[*stream]struct{}
	sighted       map[string]*sighting
	// families is made by family, once for each list.
	families map[string][]*sighting
	// lists counts the lists, of which the last had listFaults.
	lists      int
	listFaults []disk.Fault

	// dirty holds the streams that differ from their saved records. None of them is handed out.
	dirty map[*stream]struct{}
	// flushed is the time of the last segment, newest that of the last new stream, and calm
	// that of the last scan that found no rotation under way.
	flushed, newest, calm time.Time
}

// sighting is a file that is there.
type sighting struct {
	disk.File
	listed, first int
	// still is since when the file is known to have stood still.
	still time.Time
	// former holds the paths from which rotation may have brought it here.
	former []string
	series string
	// active is set for an archive that no pattern takes: it is the path beside which it lies.
	active string
	stream *stream

	// whole is the print of an unclaimed file, and retry when to look at it again after an error.
	whole *content.Print
	retry time.Time
	// passed means that the file, as it stands, is none of the source's.
	passed bool
	// pending is open while an unclaimed file cannot be read.
	pending watch.Pending
}

// nextTry backs off for as long as a file that cannot be read stands still.
func (s *sighting) nextTry() time.Time {
	return time.Now().Add(min(max(queue.Backoff.First, time.Since(s.still)), queue.Backoff.Max))
}

// New follows the files of a Loop.
func New(s *watch.Loop) watch.Tracker {
	if s.Watcher.Store.Purpose() == state.Ship {
		s.FlushInterval = cmp.Or(s.FlushInterval, 10*time.Second)
	}
	s.FlushInterval = cmp.Or(s.FlushInterval, time.Second)
	return &follower{Loop: s, streams: map[*stream]struct{}{}, lost: map[*stream]struct{}{}, sighted: map[string]*sighting{}, dirty: map[*stream]struct{}{}}
}

func (f *follower) Load(ctx context.Context) error {
	for r, err := range f.Watcher.Store.Live(ctx, f.Name) {
		if err != nil {
			return err
		}
		if r.Tail != nil && f.StillSelects(r) {
			f.newStream(r).resume()
		}
	}
	return nil
}

func (f *follower) Changed() bool          { return f.Scanner.Changed() }
func (f *follower) Takes(path string) bool { return f.Scanner.Takes(path) }

func (f *follower) List(context.Context) []disk.Fault {
	f.lists++
	f.families = nil
	faults := f.Scanner.Scan(func(file disk.File) {
		if f.SelectsName(file.Path) {
			f.sight(file, "")
		}
	})
	f.listFaults = slices.Concat(faults, f.listArchives())
	for path, seen := range f.sighted {
		if seen.listed != f.lists && !watch.Hidden(f.listFaults, path) {
			f.Counters.Done(&seen.pending)
			f.Warnings.Clear(path)
			delete(f.sighted, path)
		}
	}
	return f.listFaults
}

func (f *follower) sight(file disk.File, active string) *sighting {
	seen := f.sighted[file.Path]
	if seen == nil {
		seen = &sighting{first: f.lists, series: rotation.Series(file.Path)}
		for _, name := range rotation.FormerNames(filepath.Base(file.Path)) {
			seen.former = append(seen.former, file.Beside(name).Path)
		}
		f.sighted[file.Path] = seen
	}
	if seen.File != file {
		seen.File, seen.still, seen.whole, seen.retry, seen.passed = file, time.Now(), nil, time.Time{}, false
	}
	seen.listed, seen.active = f.lists, active
	return seen
}

// family gives the archives of a path, or the files of a dated series.
func (f *follower) family(name string) []*sighting {
	if f.families == nil {
		f.families = map[string][]*sighting{}
		for _, seen := range f.sighted {
			for _, path := range seen.former {
				f.families[path] = append(f.families[path], seen)
			}
			if seen.series != "" {
				f.families[seen.series] = append(f.families[seen.series], seen)
			}
		}
	}
	return f.families[name]
}

// listArchives sights what rotation has made of the followed files, beside them,
// where no pattern takes it.
func (f *follower) listArchives() (faults []disk.Fault) {
	dirs := map[string]disk.Place{}
	horizons := f.horizons()
	places, shapes := map[string]string{}, map[string]string{}
	for st := range f.streams {
		dirs[filepath.Dir(st.At.Path)] = st.At.Place
		if st.At.Path != st.Path {
			places[st.At.Path], shapes[rotation.Shape(st.At.Path)] = st.Path, st.Path
		}
	}
	activeOf := func(path string) string {
		if seen := f.sighted[path]; seen != nil && seen.listed == f.lists {
			return ""
		} else if active, known := places[path]; known || f.Scanner.Excludes(path) || f.ExcludesExtension(path) {
			return active
		}
		for _, name := range rotation.FormerNames(filepath.Base(path)) {
			if former := filepath.Join(filepath.Dir(path), name); horizons[former] != 0 {
				return former
			}
		}
		if len(shapes) == 0 {
			return ""
		}
		return shapes[rotation.Shape(path)]
	}
	for dir, place := range dirs {
		files, err := place.Neighbours(func(path string) bool { return activeOf(path) != "" })
		if err != nil && !disk.Absent(err) && !watch.Hidden(f.listFaults, dir) {
			faults = append(faults, disk.Fault{Path: dir, Err: err})
		}
		for _, file := range files {
			f.sight(file, activeOf(file.Path))
		}
	}
	return faults
}

// horizons gives, for each followed path, the mtime up to which its archives are
// older than the watch.
func (f *follower) horizons() map[string]int64 {
	horizons := map[string]int64{}
	for st := range f.streams {
		if known, ok := horizons[st.Path]; !ok || st.Tail.Horizon < known {
			horizons[st.Path] = st.Tail.Horizon
		}
	}
	return horizons
}

func (f *follower) Review(ctx context.Context, start time.Time) (time.Time, error) {
	f.Queue.Unhold()
	wanted := f.reconcile(ctx, start)
	if wanted.IsZero() || f.calm.IsZero() {
		f.calm = start
	} else if f.Watcher.Once && start.Sub(f.calm) > watch.OncePatience*max(f.SettleTime, time.Second) {
		f.Log.Warn("left unfinished: files keep being rotated or compressed")
		f.Watcher.CutShort.Store(true)
		wanted = time.Time{}
	}
	wanted = watch.Earliest(wanted, f.flush(ctx, start))
	if err := f.commit(ctx, f.Scans == 0); err != nil {
		return time.Time{}, err
	}
	return wanted, ctx.Err()
}

// flush cuts what is new in all files at one time, and says when it is next needed.
func (f *follower) flush(ctx context.Context, start time.Time) (wanted time.Time) {
	due := f.flushed.Add(f.FlushInterval)
	flushing := f.Watcher.Once || !start.Before(due)
	// Newest first: what was written to a rolled file before its successor's first line
	// is then cut no later than that line.
	streams := slices.SortedFunc(maps.Keys(f.streams), func(a, b *stream) int { return b.Started.Compare(a.Started) })
	for _, st := range streams {
		if !st.Missing.IsZero() {
			continue
		}
		if st.mayHaveMore() && (flushing || !st.Tail.Complete && st.superseded()) && st.cut(ctx, start) && flushing {
			f.flushed = start
		}
		if next := st.nextCut(); !next.IsZero() {
			if !f.Watcher.Once && next.Before(due) {
				next = due
			}
			wanted = watch.Earliest(wanted, next)
		}
	}
	return wanted
}

// Proceed cuts on where a finished segment has left more that should not wait.
func (f *follower) Proceed(ctx context.Context) {
	if len(f.dirty) == 0 || f.Pace.Failures > 0 {
		return
	}
	for st := range f.dirty {
		if ctx.Err() == nil && st.Missing.IsZero() && st.mayHaveMore() && (st.behind || st.superseded()) {
			st.cut(ctx, time.Time{})
		}
		if st.Missing.IsZero() && !st.nextCut().IsZero() || st.Size == 0 && !st.Missing.IsZero() {
			f.Pace.Want(time.Now().Add(min(f.PollInterval, f.FlushInterval)))
		}
	}
	if f.commit(ctx, false) != nil {
		f.Pace.Failures = 1
		f.Pace.Want(time.Now().Add(queue.Backoff.First))
	}
}

// commit saves the streams that have changed, and only then hands out their segments.
func (f *follower) commit(ctx context.Context, begin bool) error {
	if len(f.dirty) == 0 && !begin {
		return nil
	}
	err := f.Watcher.Save(ctx, func(tx state.Tx) (err error) {
		if begin {
			err = tx.Begin(f.WatchName())
		}
		for st := range f.dirty {
			switch {
			case err != nil:
			case st.Tail.Closed && st.Offset == 0 && st.Error == "":
				err = tx.Delete(state.KeyOf(st.Version))
			default:
				err = tx.Put(st.Record)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for st := range f.dirty {
		st.resume()
	}
	clear(f.dirty)
	return nil
}
