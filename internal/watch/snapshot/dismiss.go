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
		if err := s.saveDismissed(ctx, r, t); err != nil {
			return err
		}
		s.setKey(t.entry, state.KeyOf(r.Version))
		s.Queue.Cancel(&t.job)
		s.end(t)
	}
	for _, o := range s.orphans {
		if o.job.Running() || !s.Watcher.Dismissed(ctx, o.record.Version) {
			continue
		}
		if err := s.saveDismissed(ctx, o.record, nil); err != nil {
			return err
		}
		s.Queue.Cancel(&o.job)
		o.end()
	}
	return nil
}

// saveDismissed saves r in place of the note of t, which is nil for an orphan.
func (s *snapshots) saveDismissed(ctx context.Context, r state.Record, t *task) error {
	r.State, r.Reason, r.Finished = ledger.Dismissed, "", time.Now()
	err := s.Watcher.Save(ctx, func(tx state.Tx) error {
		if t != nil {
			if err := t.deleteOldNote(tx, state.KeyOf(r.Version)); err != nil {
				return err
			}
		}
		return tx.Put(r)
	})
	if err == nil {
		s.Counters.Add(ledger.Dismissed, 1, r.Size)
	}
	return err
}
