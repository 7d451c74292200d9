package snapshot

import (
	"context"
	"errors"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// task takes a file, as one scan saw it, from settling to afterRead.
type task struct {
	job     queue.Job
	pending watch.Pending
	of      *snapshots
	entry   *entry
	file    disk.File
	etag    string
	history
	waiting

	// temporary means that the file has the name of an unfinished one.
	temporary bool
	// known means that the version had a record before it was found, and so needs no note.
	known bool
	// outdated means that a scan has seen the file change or go while the task ran.
	outdated bool

	// record is set once the version is identified, and resumed if it was handed over before.
	// They belong to Run while it runs, and so does the note.
	record  *state.Record
	resumed bool
}

// waiting is how far a task has come on its way to the queue.
type waiting struct {
	// still is since when the file is known to have stood still, and queued since when it waits for its turn.
	still, queued time.Time
	verdict       verdict
	// uninspected means that the file could not be opened when it was judged to be complete.
	uninspected bool
	// askedEarly means that it was inspected before its settle time had passed.
	askedEarly bool
}

// history is what a task passes on to the next, while its file is still being written.
type history struct {
	found time.Time
	note  *note
	// before is the record that the path held until it changed.
	before *state.Key
	// changing means that the file changed while it was waited for.
	changing bool
	// complete means that the file has been complete.
	complete bool
	// waited means that its turn did not come at once after that.
	waited bool
}

func (t *task) version() drop.Version { return t.of.versionOf(t.file, t.etag) }

func (s *snapshots) versionOf(f disk.File, etag string) drop.Version {
	v := drop.Version{Source: s.Name, Path: f.Path, Modified: f.Time(), Size: f.Size}
	if watch.Remote(v.Path) {
		v.Revision = etag
	} else {
		v.Host = s.Watcher.Host
	}
	return v
}

// resume goes on from a record of an earlier process, which may be under another name.
func (t *task) resume(r state.Record) {
	if r.Hash != "" {
		t.record, t.resumed, t.temporary = &r, true, false
		t.of.Counters.Wait(&t.pending, r.Size)
		return
	}
	t.note = &note{key: state.KeyOf(r.Version), reason: r.Reason}
	if r.State == ledger.Waiting {
		t.found, t.complete = r.Started, r.Reason == "" && r.Error == ""
		t.waited = t.complete
	}
}

// replacedBy reports whether a file that was never read, and may have been complete, has made way
// for f. One that has only grown, before its job had to wait, is still being written.
func (t *task) replacedBy(f disk.File) bool {
	switch {
	case t.file.Size == 0 || f.Size == t.file.Size && f.Modified == t.file.Modified:
		return false
	case !t.complete:
		unsure := t.lastReason() == state.CutRecord || t.lastReason() == state.WritersUnknown
		return unsure && (f.Inode != t.file.Inode || f.Size < t.file.Size)
	case f.Inode == t.file.Inode && f.Size > t.file.Size:
		return t.waitedForTurn()
	}
	return true
}

// lastReason is why the file waited, if need be as an earlier task or process saw it.
func (t *task) lastReason() state.Reason {
	if t.still.IsZero() && t.note != nil {
		return t.note.reason
	}
	return t.verdict.reason
}

func (t *task) waitedForTurn() bool {
	return t.waited || !t.queued.IsZero() && time.Since(t.queued) > time.Second
}

func (t *task) addJob() {
	t.job = queue.Job{Modified: t.file.Modified, Path: t.file.Path, Size: t.file.Size, Worker: t}
	t.of.Queue.Add(&t.job)
}

// Run is one try to identify the file, hand it over, and carry out afterRead.
func (t *task) Run(ctx context.Context) error {
	s := t.of
	var data []byte
	var err error
	if t.record == nil {
		data, err = t.identify(ctx)
	}
	if err != nil {
		t.reportUnreadable(ctx, err)
		return err
	}
	if t.record == nil {
		return nil
	}
	if t.record.State == ledger.Waiting {
		resumed := t.resumed
		t.resumed = true
		if err := s.deliver(ctx, t.record, t.opener(data), &t.pending, resumed); err != nil {
			return err
		}
	}
	if !t.record.Clean || s.AfterRead.Keeps() {
		return nil
	}
	err = s.afterRead(ctx, t.record)
	s.Warn(ctx, "afterRead cannot act yet", t.file.Path, err)
	return err
}

// opener reads the file, or data if that is all of it.
func (t *task) opener(data []byte) drop.Opener {
	if data == nil {
		return t.of.storage.Opener(*t.record)
	}
	return watch.FromMemory(data, 0)
}

// reportUnreadable logs a new fault, and puts it in the file's receipt.
func (t *task) reportUnreadable(ctx context.Context, fault error) {
	isNew := t.of.Warn(ctx, "cannot read the file yet", t.file.Path, fault)
	if !isNew || t.note == nil {
		return
	}
	r := t.unreadRecord(ledger.Waiting, "")
	r.Error = fault.Error()
	_ = t.of.Watcher.Put(ctx, r) // only status reads it
}

func (t *task) Ran(err error) queue.Verdict {
	s, e := t.of, t.entry
	if t.record != nil {
		s.setKey(e, state.KeyOf(t.record.Version))
		e.awaitsReplay = s.awaitsReplay(*t.record)
	}
	moved := errors.Is(err, watch.ErrMoved)
	if moved || t.outdated || err == nil && t.record != nil && !t.record.Clean && t.record.Hash != "" {
		s.Queue.HoldAfter(t.file.Modified)
		s.Pace.Want(time.Now())
	}
	switch {
	case moved:
		s.restart(e, e.File, t.etag, true)
	case err != nil:
		// A file that cannot be read, such as a SAP file that ends inside a record, may yet be completed.
		t.outdated, t.complete, t.waited = false, false, false
		return watch.VerdictOn(err)
	default:
		s.Warnings.Clear(e.Path)
		t.end()
		if t.record != nil && t.record.Removed {
			s.forget(e)
		}
	}
	return queue.Over
}

func (t *task) end() {
	t.of.Counters.Done(&t.pending)
	delete(t.of.tasks, t)
	t.entry.task = nil
}

// cancel ends a task whose job may be queued.
func (t *task) cancel() {
	t.of.Queue.Cancel(&t.job)
	t.end()
}

func errorOf(reason state.Reason) error { return errors.New(reason.Text()) }
