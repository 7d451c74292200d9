// Package snapshot tracks files that are read once, when they are complete.
package snapshot

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
)

// Storage is where whole files lie: a disk or a bucket.
type Storage interface {
	// List gives each file with its ETag, if it has one.
	List(ctx context.Context, visit func(f disk.File, etag string)) []disk.Fault
	Changed() bool
	Takes(path string) bool
	// Examine reads what tells a settled file from others. Its path held before until now.
	Examine(ctx context.Context, f disk.File, before state.Record) (Examined, error)
	Opener(state.Record) drop.Opener
	// Find looks for a missing version. It gives drop.ErrGone if that is nowhere, and
	// another error if it may yet come back.
	Find(ctx context.Context, r state.Record) (state.Record, error)
	// ApplyAfterRead carries out afterRead, and says where the file went.
	ApplyAfterRead(ctx context.Context, r state.Record) (disk.Place, error)
}

// snapshots keeps track of files that are read once, when they are complete.
type snapshots struct {
	*watch.Loop
	storage        Storage
	growthWarnings *watch.Warnings

	entries map[string]*entry
	tasks   map[*task]struct{}
	// lists counts the lists, of which the last had listFaults.
	lists      int32
	listFaults []disk.Fault
	began      time.Time
	// vanished are the records that are yet to be marked as missing.
	vanished []state.Key
	orphans  map[state.Key]*orphan
}

// entry is a file that is there. A tree has many, so it is small.
type entry struct {
	disk.File
	// recorded means that it has a record. The key of that follows from File, or else is alias.
	recorded bool
	listed   int32
	alias    *state.Key
	// task is nil once the file is finished.
	task *task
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

func (s *snapshots) setKey(e *entry, key state.Key) {
	if e.recorded, e.alias = true, nil; key != s.keyOf(e) {
		e.alias = new(key)
	}
}

// New tracks the files of a Loop in a Storage.
func New(s *watch.Loop, on Storage) watch.Tracker {
	return &snapshots{Loop: s, storage: on, growthWarnings: watch.NewWarnings(s.Log), entries: map[string]*entry{}, tasks: map[*task]struct{}{}, orphans: map[state.Key]*orphan{}}
}

func (s *snapshots) Load(ctx context.Context) error {
	for r, err := range s.Watcher.Store.Live(ctx, s.Name) {
		switch {
		case err != nil:
			return err
		case r.Tail != nil || watch.Remote(r.Path) != (s.Scanner == nil):
		case !r.Missing.IsZero():
			s.addOrphan(r)
		case s.entries[r.At.Path] != nil:
			s.vanished = append(s.vanished, state.KeyOf(r.Version))
		default:
			e := &entry{File: r.At}
			s.setKey(e, state.KeyOf(r.Version))
			if s.entries[e.Path] = e; s.owes(r) {
				s.begin(e, r.Revision)
				e.task.resume(r)
			}
		}
	}
	return nil
}

// owes reports whether there is more to do for a record.
func (s *snapshots) owes(r state.Record) bool {
	return r.State == ledger.Waiting || r.Clean && s.AfterRead != watch.AfterRead{} || r.Reason == state.TooOld && !s.TooOld(r.At)
}

func (s *snapshots) Changed() bool          { return s.storage.Changed() }
func (s *snapshots) Takes(path string) bool { return s.storage.Takes(path) }
func (*snapshots) Proceed(context.Context)  {}

func (s *snapshots) List(ctx context.Context) []disk.Fault {
	if s.lists++; s.lists == 1 {
		s.began = time.Now()
	}
	s.listFaults = s.storage.List(ctx, s.sight)
	return s.listFaults
}

func (s *snapshots) sight(f disk.File, etag string) {
	e := s.entries[f.Path]
	switch {
	case e == nil && (s.Watcher.Once && s.lists > 1 || !s.SelectsName(f.Path)), e != nil && e.listed == 0 && !s.SelectsName(f.Path):
		return
	case e == nil:
		e = &entry{File: f}
		s.entries[f.Path] = e
		s.begin(e, etag)
	case e.listed == s.lists:
	case e.Stamp == f.Stamp:
		e.Literal, e.Inode = f.Literal, f.Inode
	case e.task != nil && e.task.job.Running():
		e.task.outdated = true
	default:
		before := s.keyOf(e)
		if e.task != nil && before == (state.Key{}) {
			before = e.task.before
		}
		restless := s.lists > 1 && (s.Watcher.Once || e.task != nil && !e.task.queued)
		s.release(e)
		e.File = f
		s.begin(e, etag)
		e.task.before, e.task.restless = before, restless
	}
	e.listed = s.lists
}

func (s *snapshots) begin(e *entry, etag string) {
	e.task = &task{of: s, entry: e, file: e.File, etag: etag}
	s.tasks[e.task] = struct{}{}
	s.Watcher.Counters.Wait(&e.task.pending, e.Size)
}

// release parts an entry from the version that it held.
func (s *snapshots) release(e *entry) {
	if e.task != nil {
		s.Queue.Cancel(&e.task.job)
		s.end(e.task)
	}
	if e.recorded {
		s.vanished = append(s.vanished, s.keyOf(e))
	}
	e.recorded = false
}

func (s *snapshots) end(t *task) {
	s.Watcher.Counters.Done(&t.pending)
	delete(s.tasks, t)
	t.entry.task = nil
}

func (s *snapshots) Review(ctx context.Context, start time.Time) (time.Time, error) {
	for path, e := range s.entries {
		switch {
		case e.listed == s.lists || watch.Hidden(s.listFaults, path):
		case e.task != nil && e.task.job.Running():
			e.task.outdated = true
		default:
			s.release(e)
			s.Warnings.Clear(path)
			delete(s.entries, path)
		}
	}
	if err := errors.Join(s.markMissing(ctx), s.skipExisting(ctx)); err != nil {
		return time.Time{}, err
	}
	return watch.Earliest(s.startSettled(ctx, start), s.startOrphans()), nil
}

// markMissing comes before any new name is examined, which may be where a file went.
func (s *snapshots) markMissing(ctx context.Context) error {
	if len(s.vanished) == 0 {
		return nil
	}
	var unfinished []state.Record
	err := s.Watcher.Save(ctx, func(tx state.Tx) error {
		unfinished = nil
		for _, key := range s.vanished {
			r, err := tx.Get(key)
			r.Missing = time.Now()
			switch {
			case err != nil || r.State == "":
			case r.State == ledger.Waiting && r.Hash == "":
				err = tx.Delete(key)
			case r.State == ledger.Waiting:
				unfinished = append(unfinished, r)
				fallthrough
			default:
				err = tx.Put(r)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.vanished = nil
	for _, r := range unfinished {
		s.addOrphan(r)
	}
	return nil
}

// skipExisting notes the source's first start and, if asked to, what was there then.
func (s *snapshots) skipExisting(ctx context.Context) error {
	if s.Scans > 0 {
		return nil
	}
	var skipped []*task
	if s.Skipping {
		skipped = slices.Collect(maps.Keys(s.tasks))
	}
	err := s.Watcher.Save(ctx, func(tx state.Tx) error {
		for _, t := range skipped {
			if err := tx.Put(t.note(ledger.Skipped, state.Existing)); err != nil {
				return err
			}
		}
		return tx.Begin(s.WatchName())
	})
	if err != nil {
		return err
	}
	for _, t := range skipped {
		s.setKey(t.entry, state.KeyOf(t.version()))
		s.Watcher.Counters.Add(ledger.Skipped, 1, t.entry.Size)
		s.end(t)
	}
	return nil
}
