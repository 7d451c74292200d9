package snapshot

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/state"
)

const msgGone = "the file changed or vanished before it was finished"

// deliver hands a version over, and saves that it has ended. With no opener the version is
// nowhere to be found, and the Handler is to close its receipt. Resumed means that it was
// handed over before.
func (s *snapshots) deliver(ctx context.Context, r *state.Record, open drop.Opener, p *watch.Pending, resumed bool) error {
	vanished := open == nil
	if vanished {
		open = openGone
	}
	outcome, err := s.HandOver(ctx, s.fileOf(r, open), p)
	if err == nil && !vanished {
		s.finishHash(ctx, r)
	}
	return s.saveOutcome(ctx, r, outcome, err, vanished, resumed)
}

// finishHash is for a file that has ended without being read to its end. One that is gone keeps its XXH3.
func (s *snapshots) finishHash(ctx context.Context, r *state.Record) {
	if r.XXH3() == "" || r.Hashed != "" {
		return
	}
	if f, err := s.storage.Opener(*r)(ctx, 0); err == nil {
		defer f.Close()
		if sums, _ := content.Sum(ctx, f); sums.Match(r.Hash) {
			r.Hashed = sums.SHA256
		}
	}
}

// fileOf has the Handler tell r the SHA-256 that it lacks.
func (s *snapshots) fileOf(r *state.Record, open drop.Opener) *drop.File {
	file := &drop.File{Version: r.Version, SHA256: r.SHA256(), XXH3: r.XXH3(), Open: open}
	if file.XXH3 != "" {
		file.Hashed = func(sha256 string) { r.Hashed = sha256 }
	}
	return file
}

func (s *snapshots) saveOutcome(ctx context.Context, r *state.Record, outcome drop.Outcome, err error, vanished, resumed bool) error {
	gone := errors.Is(err, drop.ErrGone)
	if err != nil && !gone {
		isNew := s.Warn(ctx, watch.MsgWaiting, r.At.Path, err)
		if isNew && !vanished {
			r.Error = err.Error()
			_ = s.Watcher.Put(ctx, *r) // only status reads it
		}
		return err
	}
	ended := *r
	ended.State, ended.Reason, ended.Error, ended.Finished = s.Watcher.FinishedAs(outcome), "", "", time.Now()
	// The ledger of run lies beside this state, so what it knows of a version that was
	// handed over from here is about these bytes. An object in S3 may be anyone's.
	ended.Clean = !gone && (outcome == drop.Done || outcome == drop.Known && (r.Clean || resumed && s.Watcher.Store.Purpose() == state.Run))
	switch {
	case vanished && (gone || outcome == drop.Failed):
		ended.State, ended.Reason = ledger.Failed, state.Vanished
		s.Log.Warn(msgGone, "path", r.Path)
	case gone:
		ended.State, ended.Error = ledger.Failed, drop.ErrGone.Error()
		s.Log.Warn(msgGone, "path", r.Path)
	case outcome == drop.Known && !vanished && !ended.Clean && !s.AfterRead.Keeps():
		s.Log.Warn("afterRead leaves the file: it had arrived already, and nothing shows that it held the same bytes then", "path", r.At.Path)
	}
	if ended.Reason != state.Vanished { // or else it may come back, and be handed over again
		ended.Hash = cmp.Or(ended.SHA256(), ended.Hash)
	}
	counted := ended.State
	if s.Watcher.Store.Purpose() == state.Run {
		ended.State, ended.Error = state.Ended, ""
	}
	err = s.Watcher.Save(ctx, func(tx state.Tx) error {
		if ended.Missing.IsZero() && !gone {
			return tx.End(state.KeyOf(ended.Version), ended)
		}
		return tx.Put(ended)
	})
	if err != nil {
		r.Clean = ended.Clean // the next try is told no more than Known
		return err
	}
	*r = ended
	s.Counters.Add(counted, 1, r.Size)
	return nil
}
