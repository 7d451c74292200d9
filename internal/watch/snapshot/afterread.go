package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
)

// ApplyAfterRead carries out afterRead. The record is saved as clean before, and as removed
// after, so that a start after a crash knows what is still owed.
func (s *snapshots) ApplyAfterRead(ctx context.Context, r *state.Record) error {
	if other, err := s.otherReader(ctx, *r); err != nil {
		return err
	} else if other != nil && other.AfterRead != (watch.AfterRead{}) {
		return nil // the last to finish acts
	} else if other != nil {
		return fmt.Errorf("source %s has not finished the file", other.Name)
	}
	place, err := s.storage.ApplyAfterRead(ctx, *r)
	if err != nil {
		return err
	}
	r.At.Place, r.Missing, r.Removed = place, time.Now(), true
	return s.Watcher.Put(ctx, *r)
}

// otherReader finds a source that takes the same file and still needs it.
func (s *snapshots) otherReader(ctx context.Context, r state.Record) (*watch.Loop, error) {
	for _, other := range s.Watcher.Loops {
		if other == s.Loop || !other.Selects(r.At.Path) {
			continue
		}
		var theirs state.Record
		err := s.Watcher.Store.View(ctx, func(tx state.Tx) (err error) {
			v := r.Version
			v.Source = other.Name
			theirs, err = tx.Get(state.KeyOf(v))
			return err
		})
		if err != nil || theirs.State != ledger.Skipped && (!theirs.Clean || theirs.Hash != r.Hash) {
			return other, err
		}
	}
	return nil, nil
}

func (d local) ApplyAfterRead(ctx context.Context, r state.Record) (disk.Place, error) {
	defer d.AfterReads.Enter()()
	f, now, err := r.At.Open()
	if disk.Absent(err) {
		return r.At.Place, watch.ErrMoved
	} else if err != nil {
		return r.At.Place, err
	}
	defer f.Close()
	// Times can lie, so the content is checked again, and then that the name is still this file's.
	if err = verify(ctx, f, r); errors.Is(err, drop.ErrGone) || now.Size != r.At.Size || now.Modified != r.At.Modified {
		return r.At.Place, watch.ErrMoved
	} else if err != nil {
		return r.At.Place, err
	}
	place := r.At.Place
	if d.AfterRead.MoveTo != "" {
		place, err = d.archive(ctx, f, now)
	}
	if err == nil {
		err = disk.Remove(f, now)
	}
	if errors.Is(err, disk.ErrChanged) {
		return place, watch.ErrMoved
	} else if err != nil || d.ReadyMarker == "" {
		return place, err
	}
	if err := os.Remove(r.At.Path + d.ReadyMarker); err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.Log.Warn("cannot delete the readyMarker", "path", r.At.Path+d.ReadyMarker, "error", err)
	}
	return place, nil
}

// archive puts a file in the moveTo directory, under the first name that is free or
// holds the same already, as it does after a crash.
func (d local) archive(ctx context.Context, f *os.File, file disk.File) (disk.Place, error) {
	dir, err := filepath.Abs(d.AfterRead.MoveTo)
	if err == nil {
		err = os.MkdirAll(dir, 0o750)
	}
	for try := 0; err == nil; try++ {
		path := filepath.Join(dir, ArchiveName(filepath.Base(file.Path), file.Time(), try))
		place := disk.Place{Path: path, Literal: len(dir)}
		if err = disk.Duplicate(f, file, path); !errors.Is(err, fs.ErrExist) {
			return place, err
		}
		same := state.Record{Version: drop.Version{Modified: file.Time(), Size: file.Size}}
		if same.Hash, err = content.HashFile(ctx, f, false); err == nil {
			if same, missed := foundAt(ctx, same, place); missed == nil && !same.Packed {
				return place, nil
			}
		}
	}
	return disk.Place{}, err
}

// ArchiveName is a file's own name at first, and then that with its mtime before the extension.
func ArchiveName(name string, modified time.Time, try int) string {
	if try == 0 {
		return name
	}
	mark := modified.UTC().Format("-20060102T150405Z")
	if try > 1 {
		mark += fmt.Sprintf("-%d", try)
	}
	ext := filepath.Ext(name)
	return name[:len(name)-len(ext)] + mark + ext
}
