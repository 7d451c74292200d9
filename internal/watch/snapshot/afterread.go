package snapshot

import (
	"context"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
)

// reader is a source that takes a file, and the path under which it does.
type reader struct {
	*watch.Loop
	path string
}

// afterRead acts on a clean file, if this is the last source to finish it. The record is saved
// as clean before, and as removed after, so that a start after a crash knows what is still owed.
func (s *snapshots) afterRead(ctx context.Context, r *state.Record) error {
	others := s.otherReaders(r.At.Path)
	if i := slices.IndexFunc(others, func(other reader) bool { return other.AfterRead.Keeps() }); i >= 0 {
		s.keptNotice.Do(func() {
			s.Log.Warn("afterRead leaves the files that another source reads and keeps", "other", others[i].Name, "path", r.At.Path)
		})
		return nil
	}
	var plan afterread.Plan
	plan.Add(s.AfterRead, r.At.Place, s.ReadyMarker)
	for _, other := range others {
		theirs, err := other.recordOf(ctx, *r)
		switch {
		case err != nil:
			return err
		case theirs.Clean && s.sameBytes(ctx, theirs, *r):
			plan.Add(other.AfterRead, theirs.At.Place, other.ReadyMarker)
		case !other.skips(theirs):
			s.Log.Debug("afterRead waits for another source", "path", r.At.Path, "other", other.Name)
			return nil
		}
	}
	place, err := s.storage.AfterRead(ctx, *r, plan)
	if err != nil {
		return err
	}
	r.At.Place, r.Missing, r.Removed = place, time.Now(), true
	return s.Watcher.Put(ctx, *r)
}

// sameBytes reads the file if only one of the records has its SHA-256.
func (s *snapshots) sameBytes(ctx context.Context, a, b state.Record) bool {
	if a.Hash == b.Hash {
		return true
	}
	s.finishHash(ctx, &a)
	s.finishHash(ctx, &b)
	return a.SHA256() != "" && a.SHA256() == b.SHA256()
}

// otherReaders finds the other sources that take the file at path, also through a link.
func (s *snapshots) otherReaders(path string) (readers []reader) {
	if len(s.Watcher.Loops) == 1 {
		return nil
	}
	resolved := path
	if s.Scanner != nil {
		resolved = disk.Resolve(path)
	}
	for _, other := range s.Watcher.Loops {
		paths := []string{path}
		if other.Scanner != nil {
			paths = append(paths, other.Scanner.Aliases(resolved)...)
		}
		i := slices.IndexFunc(paths, func(path string) bool { return other.Selects(path) && (other.Follow || !other.Temporary(path)) })
		if i >= 0 && other != s.Loop {
			readers = append(readers, reader{other, paths[i]})
		}
	}
	return readers
}

// recordOf is this source's record of the version that another source has as r.
func (o reader) recordOf(ctx context.Context, r state.Record) (state.Record, error) {
	v := r.Version
	v.Source = o.Name
	if o.path != r.At.Path {
		v.Path = o.path
	}
	return o.Watcher.Get(ctx, state.KeyOf(v))
}

// skips reports whether the source has decided, or is going to decide, not to read a file.
func (o reader) skips(r state.Record) bool {
	return r.Reason == state.Existing || r.State != "" && r.Hash == "" && o.TooOldAt(r.At, r.Started)
}
