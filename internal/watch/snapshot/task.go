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
	// before is the record that the path held until it changed.
	before state.Key

	// still is since when the file is known to have stood still.
	still time.Time
	// A restless file changed while it was waited for, and a held one waits for more than time.
	restless, held bool
	queued         bool
	// outdated means that a scan has seen the file change or go while the task ran.
	outdated bool

	// These belong to Run while it runs.
	key    state.Key
	record *state.Record
	// resumed means that the record was handed out before.
	resumed bool
}

func (t *task) version() drop.Version {
	v := drop.Version{Source: t.of.Name, Path: t.file.Path, Modified: t.file.Time(), Size: t.file.Size}
	if watch.Remote(v.Path) {
		v.Revision = t.etag
	} else {
		v.Host = t.of.Watcher.Host
	}
	return v
}

// note is a record of the file that was made without reading it.
func (t *task) note(in ledger.State, why state.Reason) state.Record {
	return state.Record{Version: t.version(), At: t.file, State: in, Reason: why, Started: time.Now()}
}

// resume goes on with a version that was identified, perhaps under another name.
func (t *task) resume(r state.Record) {
	if r.Hash != "" && r.State != ledger.Skipped {
		t.record, t.key, t.resumed = &r, state.KeyOf(r.Version), true
	}
}

func (t *task) start() {
	t.queued, t.held = true, false
	t.job = queue.Job{Modified: t.file.Modified, Path: t.file.Path, Size: t.file.Size, Worker: t}
	t.of.Queue.Add(&t.job)
}

func (t *task) Run(ctx context.Context) error {
	s := t.of
	var data []byte
	if t.record == nil {
		var err error
		if data, err = t.identify(ctx); err != nil {
			if s.Warn(ctx, "cannot read the file yet", t.file.Path, err) {
				s.Watcher.TrySave(ctx, func(tx state.Tx) error { return t.noteWaiting(tx, err) })
			}
			return err
		}
		if t.record == nil {
			return nil
		}
	}
	if t.record.State == ledger.Waiting {
		open := s.storage.Opener(*t.record)
		if data != nil {
			open = watch.FromMemory(data, 0)
		}
		resumed := t.resumed
		t.resumed = true
		if err := s.deliver(ctx, t.record, open, &t.pending, resumed); err != nil {
			return err
		}
	}
	if !t.record.Clean || s.AfterRead == (watch.AfterRead{}) {
		return nil
	}
	err := s.ApplyAfterRead(ctx, t.record)
	s.Warn(ctx, "afterRead cannot act yet", t.file.Path, err)
	return err
}

func (t *task) Ran(err error) queue.Verdict {
	s, e := t.of, t.entry
	t.adopt()
	if t.outdated || err == nil && t.record != nil && t.record.State == ledger.Failed {
		s.Queue.HoldAfter(t.file.Modified)
		s.Pace.Want(time.Now())
	}
	switch {
	case errors.Is(err, watch.ErrMoved):
		s.release(e)
		s.begin(e, t.etag)
		e.task.before, e.task.restless = t.before, true
		s.Queue.HoldAfter(t.file.Modified)
		s.Pace.Want(time.Now())
	case err != nil:
		t.outdated = false
		return watch.VerdictOn(err)
	default:
		s.Warnings.Clear(e.Path)
		s.end(t)
		if t.record != nil && t.record.Removed {
			delete(s.entries, e.Path)
		}
	}
	return queue.Over
}

// adopt makes the record that the task has written the entry's.
func (t *task) adopt() {
	if t.key == (state.Key{}) {
		return
	}
	t.of.setKey(t.entry, t.key)
	if o := t.of.orphans[t.key]; o != nil && !o.job.Running() {
		t.of.Queue.Cancel(&o.job)
		o.end()
	}
}

// deliver hands a version out, and saves how that ended.
func (s *snapshots) deliver(ctx context.Context, r *state.Record, open drop.Opener, t *watch.Pending, resumed bool) error {
	outcome, err := s.HandOver(ctx, drop.File{Version: r.Version, Open: open}, t)
	ended := *r
	ended.State, ended.Reason, ended.Error, ended.Finished = s.Watcher.FinishedAs(outcome), "", "", time.Now()
	// The ledger of run lies beside this state, so what it knows of a version that was
	// handed out from here is about these bytes. An object in S3 may be anyone's.
	ended.Clean = err == nil && (outcome == watch.Clean || outcome == watch.Known && (r.Clean || resumed && s.Watcher.Store.Purpose() == state.Run))
	switch {
	case errors.Is(err, drop.ErrGone):
		ended.State, ended.Error = ledger.Failed, drop.ErrGone.Error()
		s.Log.Warn("the file changed or vanished before it was finished", "path", r.Path)
	case err != nil:
		if s.Warn(ctx, watch.MsgWaiting, r.At.Path, err) {
			r.Error = err.Error()
			s.Watcher.TrySave(ctx, func(tx state.Tx) error { return tx.Put(*r) })
		}
		return err
	case outcome == watch.Known && !ended.Clean && s.AfterRead != watch.AfterRead{}:
		s.Log.Warn("afterRead leaves the file: it had arrived already, and nothing shows that it held the same bytes then", "path", r.At.Path)
	}
	if err := s.Watcher.Put(ctx, ended); err != nil {
		r.Clean = ended.Clean // the next try is told no more than Known
		return err
	}
	*r = ended
	s.Watcher.Counters.Add(r.State, 1, r.Size)
	return nil
}
