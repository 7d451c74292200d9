package snapshot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
)

var errRestless = errors.New("the file keeps changing; one that grows needs `type: file`")

// startSettled queues the files that have stood still, and says when the next may have.
func (s *snapshots) startSettled(ctx context.Context, start time.Time) (wanted time.Time) {
	undecided := s.undecided()
	var unmarked []*task
	now := time.Now()
	s.Queue.Unhold()
	for t := range s.tasks {
		if t.queued || t.entry.listed != s.lists {
			continue
		}
		// One scan may see a file that is being renamed under both names, so it takes two.
		first := t.still.IsZero()
		if first {
			t.still = now
		}
		settled := t.still.Add(s.SettleTime)
		switch {
		case s.Watcher.Once && t.restless && t.still.Sub(s.began) > watch.OncePatience*max(s.SettleTime, time.Second):
			t.held = true
			s.Warnings.Warn("left unfinished", t.file.Path, errRestless)
		case s.Scanner != nil && (first || start.Before(settled)):
			s.Queue.HoldAfter(t.file.Modified)
			// A file that is written for ever must not keep a huge tree from resting.
			if s.Watcher.Once || !t.restless {
				wanted = watch.Earliest(wanted, settled)
			}
		case undecided[t.file.Time().Unix()]:
			s.Queue.HoldAfter(t.file.Modified)
			wanted = watch.Earliest(wanted, now.Add(s.PollInterval))
		case s.marked(t.file):
			t.start()
		case !t.held:
			unmarked = append(unmarked, t)
		}
	}
	s.noteUnmarked(ctx, unmarked)
	return wanted
}

// undecided holds the mtimes, in seconds, of the versions that left their place while
// under way. A new name with such an mtime may be one of them.
func (s *snapshots) undecided() map[int64]bool {
	seconds := map[int64]bool{}
	for t := range s.tasks {
		if t.job.Running() && t.outdated {
			seconds[t.file.Time().Unix()] = true
		}
	}
	for _, o := range s.orphans {
		if o.job.Running() {
			seconds[o.record.Modified.Unix()] = true
		}
	}
	return seconds
}

func (s *snapshots) marked(f disk.File) bool {
	if s.ReadyMarker == "" {
		return true
	}
	info, err := os.Lstat(f.Path + s.ReadyMarker)
	return err == nil && !info.ModTime().Before(f.Time())
}

// noteUnmarked lets status say why these files wait.
func (s *snapshots) noteUnmarked(ctx context.Context, tasks []*task) {
	if len(tasks) == 0 {
		return
	}
	why := func(t *task) error {
		return fmt.Errorf("no readyMarker %s is there that is as new as the file", filepath.Base(t.file.Path)+s.ReadyMarker)
	}
	s.Watcher.TrySave(ctx, func(tx state.Tx) error {
		for _, t := range tasks {
			if err := t.noteWaiting(tx, why(t)); err != nil {
				return err
			}
		}
		return nil
	})
	for _, t := range tasks {
		t.held = true
		t.adopt()
		if s.Watcher.Once {
			s.Warnings.Log(slog.LevelInfo, "left waiting", t.file.Path, why(t))
		}
	}
}

// noteWaiting stores why a file that has no record yet is waiting.
func (t *task) noteWaiting(tx state.Tx, why error) error {
	note := t.note(ledger.Waiting, "")
	note.Error = why.Error()
	r, err := tx.Get(state.KeyOf(note.Version))
	if err != nil || r.Hash != "" || r.State == ledger.Skipped {
		return err
	}
	t.key = state.KeyOf(note.Version)
	return tx.Put(note)
}
