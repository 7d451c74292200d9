package snapshot

import (
	"context"

	"github.com/snapship/snapship/internal/watch/state"
)

// awaitsReplay reports whether afterRead leaves a file because it failed, has rejects or was dismissed.
func (s *snapshots) awaitsReplay(r state.Record) bool {
	return !s.AfterRead.Keeps() && !r.Clean && !s.unfinished(r) && r.SHA256() != ""
}

// resumeReplayed has afterRead act on the files that a replay has completed.
func (s *snapshots) resumeReplayed(ctx context.Context) error {
	if s.Watcher.Delivered == nil {
		return nil
	}
	for _, e := range s.entries {
		if !e.awaitsReplay || e.task != nil || !e.recorded {
			continue
		}
		r, err := s.Watcher.Get(ctx, s.keyOf(e))
		if err != nil {
			return err
		}
		if !s.awaitsReplay(r) || !s.Watcher.Delivered(ctx, r.Version, r.SHA256()) {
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
