package snapshot

import (
	"context"
	"errors"
	"time"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/state"
)

const operatorPoll = 10 * time.Second

// followOperator looks now and then for what `dismiss` and `replay` have done.
func (s *snapshots) followOperator(ctx context.Context) error {
	if time.Since(s.askedOperator) < operatorPoll {
		return nil
	}
	s.askedOperator = time.Now()
	return errors.Join(s.endDismissed(ctx), s.resumeReplayed(ctx))
}

// endDismissed ends the files that an operator has given up on, and that the Handler will not
// hear of: those that are not complete, cannot be read, or wait for their file system.
func (s *snapshots) endDismissed(ctx context.Context) error {
	if s.Watcher.Dismissed == nil {
		return nil
	}
	s.expandWhere(func(e *entry) bool {
		c := e.compacted.Value()
		return c.noted && !c.history.complete && s.Watcher.Dismissed(ctx, s.versionOf(e.File, ""))
	})
	for t := range s.tasks {
		if t.job.Running() || t.complete || t.temporary || t.record == nil && t.note == nil {
			continue
		}
		r := t.unreadRecord(ledger.Waiting, "")
		if t.record != nil {
			r = *t.record
		}
		if r.State != ledger.Waiting || !s.Watcher.Dismissed(ctx, r.Version) {
			continue
		}
		if err := s.saveDismissed(ctx, r, t.note); err != nil {
			return err
		}
		s.setKey(t.entry, state.KeyOf(r.Version))
		t.cancel()
	}
	for _, o := range s.orphans {
		if o.job.Running() || !s.Watcher.Dismissed(ctx, o.record.Version) {
			continue
		}
		if err := s.saveDismissed(ctx, o.record, nil); err != nil {
			return err
		}
		o.cancel()
	}
	return nil
}

// saveDismissed saves r in place of a note, which may be nil.
func (s *snapshots) saveDismissed(ctx context.Context, r state.Record, last *note) error {
	r.State, r.Reason, r.Finished = ledger.Dismissed, "", time.Now()
	err := s.Watcher.Save(ctx, func(tx state.Tx) error {
		if err := last.deleteUnlessAt(tx, state.KeyOf(r.Version)); err != nil {
			return err
		}
		return tx.Put(r)
	})
	if err == nil {
		s.Counters.Add(ledger.Dismissed, 1, r.Size)
	}
	return err
}

// awaitsReplay reports whether afterRead leaves a file because it failed, has rejects or was dismissed.
func (s *snapshots) awaitsReplay(r state.Record) bool {
	return !s.AfterRead.Keeps() && !r.Clean && !s.unfinished(r) && (r.SHA256() != "" || r.XXH3() != "")
}

// resumeReplayed has afterRead act on the files that a replay has completed.
func (s *snapshots) resumeReplayed(ctx context.Context) error {
	if s.Watcher.Delivered == nil {
		return nil
	}
	for _, e := range s.entries {
		if !e.awaitsReplay || e.task != nil || e.isCompacted() || !e.recorded {
			continue
		}
		r, err := s.Watcher.Get(ctx, s.keyOf(e))
		if err != nil {
			return err
		}
		if !s.awaitsReplay(r) || !s.Watcher.Delivered(ctx, r.Version, r.Hash) {
			continue
		}
		r.Clean = true
		if err := s.Watcher.Put(ctx, r); err != nil {
			return err
		}
		e.awaitsReplay = false
		s.begin(e, r.Revision, history{}).resume(r)
	}
	return nil
}
