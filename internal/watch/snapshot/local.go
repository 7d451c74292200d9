package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// local is the Storage of local files.
type local struct{ *watch.Loop }

// Local is the Storage of a Loop's local files.
func Local(l *watch.Loop) Storage { return local{l} }

func (d local) List(_ context.Context, visit func(disk.File, string)) []disk.Fault {
	return d.Scanner.Scan(func(f disk.File) { visit(f, "") })
}

func (d local) Changed() bool { return d.Scanner.Changed() }

func (d local) Takes(path string) bool { return d.Scanner.Takes(path) }

// Examine hashes a file before it is handed out, so that its version is known by
// content from the first moment, whatever then happens to its name.
func (d local) Examine(ctx context.Context, file disk.File, before state.Record) (Examined, error) {
	if file.Size <= queue.SmallSize {
		defer d.Reading.Enter()()
	}
	f, err := openAsSeen(file)
	if err != nil {
		return Examined{}, err
	}
	defer f.Close()

	head := make([]byte, min(file.Size, queue.SmallSize))
	if _, err := io.ReadFull(f, head); err != nil {
		return Examined{}, unlessMoved(f, file, err)
	}
	var c Examined
	if decode.Compressed(head) {
		c.Unpacked = func() (string, error) { return d.unpackedHash(ctx, file) }
	} else if unit, cut := d.endsInRecord(f, file); cut {
		return c, fmt.Errorf("its size, %d, is no multiple of recordBytes, %d", file.Size, unit)
	}
	if file.Size <= queue.SmallSize {
		c.Data, c.Hash = head, content.HashBytes(head)
	} else {
		c.Hash, err = content.Hash(ctx, io.NewSectionReader(f, 0, file.Size))
	}
	if err == nil && before.Hash != "" && before.Path == file.Path && 0 < before.Size && before.Size < file.Size {
		var prefix string
		prefix, err = content.Hash(ctx, io.NewSectionReader(f, 0, before.Size))
		c.Grew = prefix == before.Hash
	}
	return c, unlessMoved(f, file, err)
}

// endsInRecord reports whether a SAP file ends inside a record, and how long those are.
// A tar of such files does not, nor one in another format, which the Handler fails by name.
func (d local) endsInRecord(f *os.File, file disk.File) (unit int64, cut bool) {
	if unit = d.Decode.RecordSize(file.Path); unit == 1 || file.Size == 0 {
		return unit, false
	}
	open := func(offset int64) (io.ReadCloser, error) { return content.At(f, false, offset) }
	reader, err := decode.Open(decode.Input{Name: file.Path, Size: file.Size, Open: open, Growing: true}, d.Decode, event.Position{})
	if err != nil {
		return unit, false
	}
	defer reader.Close()
	first, err := reader.Next()
	if err != nil {
		return unit, file.Size < unit && errors.Is(err, io.EOF)
	}
	unit = reader.Resolved().RecordSize(file.Path)
	return unit, first.Member == "" && (file.Size-reader.Position().Offset)%unit != 0
}

// unpackedHash is empty for a damaged file, which is then a new one for the Handler to fail.
func (d local) unpackedHash(ctx context.Context, file disk.File) (string, error) {
	if file.Size <= queue.SmallSize {
		defer d.Reading.Enter()()
	}
	f, err := openAsSeen(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash, err := content.HashFile(ctx, f, true)
	if errors.Is(err, content.ErrDamaged) {
		err = nil
	}
	return hash, unlessMoved(f, file, err)
}

func openAsSeen(file disk.File) (*os.File, error) {
	f, now, err := file.Open()
	switch {
	case disk.Absent(err):
		return nil, watch.ErrMoved
	case err == nil && now.Stamp != file.Stamp:
		return nil, errors.Join(watch.ErrMoved, f.Close())
	}
	return f, err
}

// unlessMoved gives err, or errMoved if f is no longer as the scan saw it.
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
	found, err := findWhole(ctx, r)
	if errors.Is(err, drop.ErrGone) && watch.MayReturn(r) {
		err = errOutage
	}
	return found, err
}

var errOutage = errors.New(watch.Away)
