package snapshot

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/unpack"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// local is the Storage of local files.
type local struct {
	*watch.Loop
	// moving bounds the descriptors of afterRead.
	moving watch.Semaphore
}

// Local is the Storage of a Loop's local files.
func Local(l *watch.Loop) Storage { return local{l, make(watch.Semaphore, 8)} }

func (d local) List(_ context.Context, visit func(disk.File, string)) []disk.Fault {
	return d.Scanner.Scan(func(f disk.File) { visit(f, "") })
}

func (d local) Takes(path string) bool { return d.Scanner.Takes(path) }

// Examine hashes a file before it is handed out, so that its version is known by
// content from the first moment, whatever then happens to its name.
func (d local) Examine(ctx context.Context, file disk.File, hints Hints) (Examined, error) {
	if file.Size <= queue.SmallSize {
		defer d.Reading.Enter()()
	}
	f, now, err := openAt(file.Place)
	if err != nil {
		return Examined{}, err
	}
	defer f.Close()
	if now.Stamp != file.Stamp {
		return Examined{}, watch.ErrMoved
	}

	head := make([]byte, min(file.Size, queue.SmallSize))
	if _, err := io.ReadFull(f, head); err != nil {
		return Examined{}, unlessMoved(f, file, err)
	}
	e := Examined{Open: disk.WritersOf(f) == disk.HasWriter, Packed: unpack.Compressed(head)}
	var whole io.ReaderAt = f
	if file.Size <= queue.SmallSize {
		e.Data, whole = head, bytes.NewReader(head)
	}
	if !e.Packed {
		if _, err := decode.EndsRecord(whole, file.Size, file.Path, d.Decode); err != nil {
			return e, unlessMoved(f, file, err) // such as a SAP file that ends inside a record
		}
	}
	switch {
	case e.Data != nil:
		e.Sums = content.SumBytes(e.Data)
	case hints.Quick && !unpack.Incompressible(head): // no Handler could hash that on the way
		e.Sums, err = content.QuickSum(ctx, io.NewSectionReader(f, 0, file.Size))
	default:
		e.Sums, err = d.Watcher.Sums.Get(d.Name, file, func() (content.Sums, error) {
			sums, err := content.Sum(ctx, io.NewSectionReader(f, 0, file.Size))
			return sums, unlessMoved(f, file, err)
		})
	}
	if before := hints.Before; err == nil && before != nil && before.Hash != "" && before.Path == file.Path && 0 < before.Size && before.Size < file.Size {
		var prefix content.Sums
		prefix, err = content.Sum(ctx, io.NewSectionReader(whole, 0, before.Size))
		e.Grew = prefix.Match(before.Hash)
	}
	if err == nil && e.Packed {
		e.Unpacked, err = unpackedSums(ctx, whole, hints.MayBeRotated)
	}
	e.Hash = e.Sums.SHA256
	if file.Size > queue.MediumSize {
		e.Hash = e.Sums.XXH3
	}
	return e, unlessMoved(f, file, err)
}

// unpackedSums are empty for a damaged file, which is then a new one for the Handler to fail.
func unpackedSums(ctx context.Context, f io.ReaderAt, mayBeRotated func() (bool, error)) (content.Sums, error) {
	if rotated, err := mayBeRotated(); err != nil || !rotated {
		return content.Sums{}, err
	}
	sums, err := content.SumFile(ctx, f, true)
	if errors.Is(err, content.ErrDamaged) {
		err = nil
	}
	return sums, err
}

// openAt gives watch.ErrMoved if no file is at the place.
func openAt(place disk.Place) (*os.File, disk.File, error) {
	f, now, err := place.Open()
	if disk.Absent(err) {
		err = watch.ErrMoved
	}
	return f, now, err
}

// unlessMoved gives err, or watch.ErrMoved if f is no longer as the scan saw it.
func unlessMoved(f *os.File, file disk.File, err error) error {
	info, statErr := f.Stat()
	if statErr == nil && disk.StampOf(info) != file.Stamp {
		return watch.ErrMoved
	}
	return errors.Join(err, statErr)
}

func (local) Opener(r state.Record) drop.Opener { return wholeOpener(r) }

func (d local) Find(ctx context.Context, r state.Record) (state.Record, error) {
	if !d.StillSelects(r) {
		return r, drop.ErrGone
	}
	return findWhole(ctx, r)
}

func (d local) AfterRead(ctx context.Context, r state.Record, plan afterread.Plan) (disk.Place, error) {
	defer d.moving.Enter()()
	f, now, err := openAt(r.At.Place)
	if err != nil {
		return r.At.Place, err
	}
	defer f.Close()
	// Times can lie, so the content is checked again.
	now.Stamp = r.At.Stamp
	place, err := plan.Apply(ctx, f, now, func() error { return verify(ctx, f, r) })
	if errors.Is(err, afterread.ErrChanged) || errors.Is(err, drop.ErrGone) || errors.Is(err, fs.ErrNotExist) && !exists(now.Path) {
		return place, watch.ErrMoved
	} else if err != nil {
		return place, err
	}
	for _, marker := range plan.Markers {
		if err := os.Remove(marker); err != nil && !errors.Is(err, fs.ErrNotExist) {
			d.Log.Warn("cannot delete the readyMarker", "path", marker, "error", err)
		}
	}
	return place, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
