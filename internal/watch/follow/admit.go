package follow

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/follow/rotation"
	"github.com/snapship/snapship/internal/watch/state"
)

// admission decides on the files of one scan that continue no stream.
type admission struct {
	*follower
	horizon map[string]int64
	// byName holds the sighted files by base name: rotation may copy to another directory.
	byName map[string][]*sighting
	// earlier holds the streams that were there before this scan's new ones.
	earlier []*stream
	// unsettled means that some files could not be looked at yet.
	unsettled bool
}

func (f *follower) newAdmission(unsettled bool) admission {
	a := admission{f, f.horizons(), map[string][]*sighting{}, slices.Collect(maps.Keys(f.streams)), unsettled}
	for path, seen := range f.sighted {
		a.byName[filepath.Base(path)] = append(a.byName[filepath.Base(path)], seen)
	}
	return a
}

// admit starts a stream for a file, unless that is a copy, an old archive or a known one.
func (a admission) admit(ctx context.Context, seen *sighting, l *content.Log) error {
	for st := range a.lost {
		if taken, err := a.continueInShortCopy(st, seen, l); taken || err != nil {
			return err
		}
	}
	if revived, err := a.revive(ctx, seen, l); revived || err != nil {
		return err
	}
	if seen.active != "" && l.Modified <= a.horizon[seen.active] || seen.active == "" && a.Watcher.Once && seen.first > 1 {
		seen.passed = true
		return nil
	}
	if copied, err := a.isCopy(ctx, seen, l); copied || err != nil {
		return err
	}
	// Last of all, since rotation may have gone on since the streams were checked.
	movedHere := func(st *stream) bool {
		return st != nil && st.Missing.IsZero() && agree(l.Head, st.Tail.Print.Head) &&
			(st.related(l) || rotation.RolledFrom(l.Path, st.At.Path)) && !st.inPlace(ctx)
	}
	movedFrom := func(path string) bool { return a.sighted[path] != nil && movedHere(a.sighted[path].stream) }
	if slices.ContainsFunc(a.earlier, movedHere) || slices.ContainsFunc(seen.former, movedFrom) {
		return errLater
	}
	return a.begin(seen, l)
}

// agree reports whether one of two heads begins with the other.
func agree(a, b []byte) bool {
	n := min(len(a), len(b))
	return n > 0 && bytes.Equal(a[:n], b[:n])
}

// continueInShortCopy covers copy and truncate, where lines that were written after the
// copy have been read from the original. The copy is then older than the last of them.
func (a admission) continueInShortCopy(st *stream, seen *sighting, l *content.Log) (bool, error) {
	if l.Modified > st.At.Modified || l.Modified < st.Tail.Born || !agree(l.Head, st.Tail.Print.Head) || !rotation.RolledFrom(l.Path, st.At.Path) {
		return false, nil
	}
	if a.unsettled {
		return false, errLater // a whole copy may be among those files
	}
	whole, err := l.WholePrint(math.MaxInt64)
	if err != nil || whole.End >= st.Tail.Print.End {
		return false, err
	}
	st.Tail.Print = whole
	st.settleIn(seen, l)
	return true, nil
}

// revive finds the stream of a file that was given up and has come back.
func (f *follower) revive(ctx context.Context, seen *sighting, l *content.Log) (revived bool, err error) {
	err = f.Watcher.Store.View(ctx, func(tx state.Tx) error {
		for query := (state.StrayQuery{Source: f.Name, Modified: l.Modified, Followed: true}); ; query.Offset++ {
			r, err := tx.Stray(query)
			if err != nil || r.State == "" {
				return err
			}
			if !r.Tail.Closed {
				continue
			}
			if revived, err = r.HeldBy(l); revived {
				r.Tail.Closed = false
				f.newStream(r).settleIn(seen, l)
			}
			if revived || err != nil {
				return err
			}
		}
	})
	return revived, err
}

// isCopy reports whether the file repeats the start of the one that its name is derived
// from, as it does until rotation has truncated or deleted that.
func (a admission) isCopy(ctx context.Context, seen *sighting, l *content.Log) (bool, error) {
	for _, path := range seen.former {
		for _, original := range a.byName[filepath.Base(path)] {
			if copied, err := seen.repeats(ctx, l, original); copied || err != nil {
				return copied, err
			}
		}
	}
	return false, nil
}

func (s *sighting) repeats(ctx context.Context, l *content.Log, other *sighting) (bool, error) {
	original, err := content.OpenLog(ctx, other.Place)
	if err != nil {
		return false, nil // nothing is read from it, so nothing can be repeated
	}
	defer original.Close()
	if !agree(l.Head, original.Head) {
		return false, nil
	}
	if s.whole == nil {
		whole, err := l.WholePrint(math.MaxInt64)
		if err != nil {
			return false, err
		}
		s.whole = &whole
	}
	return original.Begins(*s.whole)
}

// begin starts the stream of a new file.
func (a admission) begin(seen *sighting, l *content.Log) error {
	f := a.follower
	r := state.Record{
		Version: drop.Version{Source: f.Name, Host: f.Watcher.Host, Path: cmp.Or(seen.active, seen.Path), Stream: rand.Text()[:16]},
		Tail:    &state.Tail{Horizon: l.Modified, Born: l.Modified}, State: f.Watcher.FinishedAs(drop.Done),
	}
	if horizon, known := a.horizon[r.Path]; known {
		r.Tail.Horizon = horizon
	}
	limit := int64(content.PrintTail)
	if old := f.TooOld(l.File); len(l.Head) > 0 && (old || f.Skipping) {
		if r.State, r.Error = ledger.Skipped, watch.SkippedExisting; old {
			r.Error = watch.SkippedOld
		}
		if r.Tail.Skip = math.MaxInt64; !l.Packed {
			r.Tail.Skip, _ = l.Length() // only that of a compressed file can fail
			limit = r.Tail.Skip
		}
	}
	var err error
	if r.Tail.Print, err = l.WholePrint(limit); err != nil {
		return err
	}
	// Of streams with one mtime, that which was found first goes first.
	if r.Started = time.Now().Round(0); !r.Started.After(f.newest) {
		r.Started = f.newest.Add(1)
	}
	f.newest, r.Modified = r.Started, l.Time()
	st := f.newStream(r)
	st.settleIn(seen, l)
	if st.Tail.Complete = r.Tail.Skip > 0 || len(l.Head) == 0; r.Tail.Skip > 0 {
		f.Counters.Add(ledger.Skipped, 1, l.Size)
	}
	return nil
}
