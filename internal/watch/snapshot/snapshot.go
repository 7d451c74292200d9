// Package snapshot tracks files that are read once, when they are complete. It owns when that
// is (complete.go), the receipt of a file that is not yet read (note.go) or is skipped (skip.go),
// how many thousand wait (backlog.go), which version a file is (identify.go), and what becomes of
// one that goes missing (missing.go, orphan.go). It may import watch and the packages below that,
// but not follow or objects.
package snapshot

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
)

// Storage is where whole files lie: a disk or a bucket.
type Storage interface {
	// List gives each file with its ETag, if it has one.
	List(ctx context.Context, visit func(f disk.File, etag string)) []disk.Fault
	// Takes is that of a watch.Tracker.
	Takes(path string) bool
	// Examine reads what tells a complete file from others.
	Examine(ctx context.Context, f disk.File, hints Hints) (Examined, error)
	Opener(state.Record) drop.Opener
	// Find looks for a missing version. It gives drop.ErrGone if that is nowhere.
	Find(ctx context.Context, r state.Record) (state.Record, error)
	// AfterRead carries out a plan, and says where the file went. It gives watch.ErrMoved if
	// the version is no longer there.
	AfterRead(ctx context.Context, r state.Record, plan afterread.Plan) (disk.Place, error)
}

// snapshots is the watch.Tracker of one source's whole files.
type snapshots struct {
	*watch.Loop
	storage Storage
	// notices are said once, however the file goes on.
	notices    *watch.Warnings
	keptNotice sync.Once

	entries map[string]*entry
	tasks   map[*task]struct{}
	// backlog holds the compacted entries that are queued, oldest first.
	backlog []*entry
	// lists counts the lists, of which the first was at began. The last was at listedAt, and had listFaults.
	lists           int32
	began, listedAt time.Time
	listFaults      []disk.Fault
	// missing and missingUnread have left their paths, which is yet to be saved.
	missing       []state.Key
	missingUnread []unreadFile
	orphans       map[state.Key]*orphan
	// skipped are yet to be entered in the ledger.
	skipped []state.Key
	// writersUnknown is set once the system could not tell whether a file had a writer.
	writersUnknown atomic.Bool
	// askedOperator is when Command.Dismissed and Command.Delivered were last asked.
	askedOperator time.Time
}

// entry is a file that is there. A tree has many, so it is small.
type entry struct {
	disk.File
	// recorded means that it has a record. The key of that follows from File, or else is alias.
	recorded bool
	// awaitsReplay means that afterRead has left it for now.
	awaitsReplay bool
	listed       int32
	alias        *state.Key
	// An unfinished file has a task, or else what is left of a compacted one.
	task      *task
	compacted unique.Handle[compacted]
}

// New tracks the files of a Loop in a Storage.
func New(l *watch.Loop, storage Storage) watch.Tracker {
	return &snapshots{
		Loop: l, storage: storage, notices: watch.NewWarnings(l.Log),
		entries: map[string]*entry{}, tasks: map[*task]struct{}{}, orphans: map[state.Key]*orphan{},
	}
}

// keyOf is the key of an entry's record, or zero.
func (s *snapshots) keyOf(e *entry) state.Key {
	switch {
	case !e.recorded:
		return state.Key{}
	case e.alias != nil:
		return *e.alias
	}
	return state.KeyOf(drop.Version{Source: s.Name, Path: e.Path, Modified: e.Time(), Size: e.Size})
}

// setKey makes a record the entry's. If that was an orphan's, the file has come back.
func (s *snapshots) setKey(e *entry, key state.Key) {
	e.recorded, e.alias = true, nil
	if key != s.keyOf(e) {
		e.alias = new(key)
	}
	if o := s.orphans[key]; o != nil && !o.job.Running() {
		o.cancel()
	}
}

func (s *snapshots) Load(ctx context.Context) error {
	for r, err := range s.Watcher.Store.Live(ctx, s.Name) {
		if r.Clean && s.Scanner != nil && !s.AfterRead.Keeps() {
			s.Warn(ctx, "afterRead was interrupted", r.At.Path, afterread.Restore(r.At))
		}
		switch {
		case err != nil:
			return err
		case r.Tail != nil || watch.Remote(r.Path) != (s.Scanner == nil):
		case !r.Missing.IsZero():
			s.addOrphan(r)
		case s.entries[r.At.Path] != nil:
			s.missing = append(s.missing, state.KeyOf(r.Version))
		default:
			e := &entry{File: r.At, awaitsReplay: s.awaitsReplay(r)}
			s.entries[e.Path] = e
			s.setKey(e, state.KeyOf(r.Version))
			if s.unfinished(r) {
				t := s.begin(e, r.Revision, history{})
				t.resume(r)
				if t.complete {
					s.compact(t)
				}
			} else if r.State == ledger.Skipped && r.Reason != state.TooOld {
				s.skipped = append(s.skipped, state.KeyOf(r.Version))
			}
		}
	}
	return nil
}

// unfinished reports whether there is more to do for a record.
func (s *snapshots) unfinished(r state.Record) bool {
	return r.State == ledger.Waiting || r.Clean && !s.AfterRead.Keeps() || s.unread(r)
}

// unread reports whether a record leaves its file still to be read. That is so for no record at all.
func (s *snapshots) unread(r state.Record) bool {
	return r.Hash == "" && r.State != ledger.Dismissed && r.Reason != state.Existing && (r.Reason != state.TooOld || !s.TooOld(r.At))
}

func (s *snapshots) Takes(path string) bool { return s.storage.Takes(path) }

func (s *snapshots) List(ctx context.Context) []disk.Fault {
	s.lists++
	s.listedAt = time.Now()
	if s.lists == 1 {
		s.began = s.listedAt
	}
	s.listFaults = s.storage.List(ctx, s.see)
	return s.listFaults
}

// see takes in one file of a list.
func (s *snapshots) see(f disk.File, etag string) {
	e := s.entries[f.Path]
	if e != nil && e.Stamp != f.Stamp {
		s.expand(e)
	}
	switch {
	case e == nil && s.Watcher.Once && s.lists > 1, (e == nil || e.listed == 0) && !s.SelectsName(f.Path):
		return
	case e == nil:
		e = &entry{File: f}
		s.entries[f.Path] = e
		s.compact(s.begin(e, etag, history{found: s.listedAt}))
	case e.listed == s.lists:
	case e.Stamp == f.Stamp:
		e.Literal, e.Inode = f.Literal, f.Inode
		if e.listed == 0 && e.task == nil && !e.isCompacted() {
			s.Log.Debug("the file is not sent again; `snapship status` says how it ended", "path", f.Path)
		}
	case e.task != nil && e.task.job.Running():
		e.task.outdated = true
	default:
		s.restart(e, f, etag, s.lists > 1 && (s.Watcher.Once || e.task != nil && e.task.queued.IsZero()))
	}
	e.listed = s.lists
}

// begin gives an entry a task.
func (s *snapshots) begin(e *entry, etag string, h history) *task {
	t := &task{of: s, entry: e, file: e.File, etag: etag, history: h, temporary: s.Temporary(e.Path)}
	if t.found.IsZero() {
		t.found = time.Now()
	}
	e.task, s.tasks[t] = t, struct{}{}
	if !t.temporary {
		s.Counters.Wait(&t.pending, e.Size)
	}
	return t
}

// restart begins anew with an entry whose path now holds f. A file that is still being written
// keeps its receipt. One that was complete has been replaced, and is missing.
func (s *snapshots) restart(e *entry, f disk.File, etag string, changing bool) {
	t, key := e.task, s.keyOf(e)
	var h history
	if e.recorded {
		h.before = &key
	}
	if t != nil && t.record == nil && !t.replacedBy(f) {
		h = t.history
		unchanged := f.Size == e.Size && f.Modified == e.Modified
		h.complete, h.waited = h.complete && unchanged, t.waitedForTurn() && unchanged
		if h.note != nil && f.Stamp != e.Stamp {
			h.note.stale = true
		}
		t.cancel()
	} else {
		s.release(e)
	}
	e.File, h.changing = f, changing
	if e.recorded {
		s.setKey(e, key)
	}
	s.begin(e, etag, h)
}

// release parts an entry from the version that it held.
func (s *snapshots) release(e *entry) {
	t := s.expand(e)
	switch {
	case !e.recorded:
	case t != nil && t.record == nil && t.note != nil && !t.temporary:
		s.missingUnread = append(s.missingUnread, t.asMissing())
	default:
		s.missing = append(s.missing, s.keyOf(e))
	}
	e.recorded = false
	if t != nil {
		t.cancel()
	}
}

func (s *snapshots) forget(e *entry) {
	s.Warnings.Clear(e.Path)
	s.notices.Clear(e.Path)
	delete(s.entries, e.Path)
}

func (s *snapshots) Review(ctx context.Context, start time.Time) (time.Time, error) {
	for path, e := range s.entries {
		switch {
		case e.listed == s.lists || watch.Hidden(s.listFaults, path):
		case e.task != nil && e.task.job.Running():
			e.task.outdated = true
		default:
			s.release(e)
			s.forget(e)
		}
	}
	// What is missing is saved before any new name is examined, which may be where a file went.
	if err := s.saveMissing(ctx); err != nil {
		return time.Time{}, err
	}
	if err := errors.Join(s.skipExisting(ctx), s.followOperator(ctx)); err != nil {
		return time.Time{}, err
	}
	wanted, err := s.startComplete(ctx, start)
	if len(s.missingUnread) > 0 {
		wanted = start
	}
	return event.Earliest(wanted, s.startOrphans()), err
}
