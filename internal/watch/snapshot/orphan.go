package snapshot

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// orphan is a version that was handed out, never finished, and is no longer where it was.
type orphan struct {
	job     queue.Job
	pending watch.Pending
	of      *snapshots
	record  state.Record
}

func (s *snapshots) addOrphan(r state.Record) {
	if key := state.KeyOf(r.Version); s.orphans[key] == nil {
		s.orphans[key] = &orphan{of: s, record: r}
		s.Watcher.Counters.Wait(&s.orphans[key].pending, r.Size)
	}
}

// startOrphans queues the orphans that had time to turn up, and says when the next has.
func (s *snapshots) startOrphans() (wanted time.Time) {
	if len(s.orphans) == 0 {
		return wanted
	}
	unexamined := map[int64]bool{}
	for t := range s.tasks {
		if !t.held && !t.job.Failed() {
			unexamined[t.file.Time().Unix()] = true
		}
	}
	for _, o := range s.orphans {
		switch due := o.record.Missing.Add(watch.VanishGrace); {
		case o.job.Worker != nil:
		case !s.Watcher.Once && time.Now().Before(due):
			wanted = watch.Earliest(wanted, due)
		case unexamined[o.record.Modified.Unix()]:
			wanted = watch.Earliest(wanted, time.Now().Add(s.PollInterval))
		default:
			o.job = queue.Job{Modified: o.record.At.Modified, Path: o.record.Path, Size: o.record.Size, Worker: o}
			s.Queue.Add(&o.job)
		}
	}
	return wanted
}

// Run finishes the version from wherever it lies, or else lets the Handler close it.
func (o *orphan) Run(ctx context.Context) error {
	s := o.of
	var r state.Record
	err := s.Watcher.Store.View(ctx, func(tx state.Tx) (err error) {
		r, err = tx.Get(state.KeyOf(o.record.Version))
		return err
	})
	if err != nil || r.State != ledger.Waiting || r.Missing.IsZero() {
		return err
	}
	found, err := s.storage.Find(ctx, r)
	switch {
	case err == nil:
		return s.deliver(ctx, &found, s.storage.Opener(found), &o.pending, true)
	case !errors.Is(err, drop.ErrGone):
		s.Warn(ctx, "an unfinished file is waited for", r.At.Path, err)
		return err
	}
	outcome, err := s.HandOver(ctx, drop.File{Version: r.Version, Open: gone}, &o.pending)
	switch {
	case errors.Is(err, drop.ErrGone) || err == nil && outcome == watch.Flawed:
		r.State, r.Reason, r.Error = ledger.Failed, state.Vanished, ""
		s.Log.Warn("the file changed or vanished before it was finished", "path", r.Path)
	case err == nil:
		r.State, r.Error = s.Watcher.FinishedAs(outcome), ""
	default:
		s.Warn(ctx, watch.MsgWaiting, r.At.Path, err)
		return err
	}
	r.Finished = time.Now()
	if err = s.Watcher.Put(ctx, r); err == nil {
		s.Watcher.Counters.Add(r.State, 1, r.Size)
	}
	return err
}

func (o *orphan) Ran(err error) queue.Verdict {
	if err == nil {
		o.end()
	}
	return watch.VerdictOn(err)
}

func (o *orphan) end() {
	o.of.Watcher.Counters.Done(&o.pending)
	delete(o.of.orphans, state.KeyOf(o.record.Version))
}

func gone(context.Context, int64) (io.ReadCloser, error) { return nil, drop.ErrGone }
