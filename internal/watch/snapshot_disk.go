package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/tree"
)

// disk is the shelf of local files.
type disk struct{ *source }

func (d disk) list(_ context.Context, visit func(tree.File, string)) []tree.Fault {
	return d.scanner.Scan(func(f tree.File) { visit(f, "") })
}

func (d disk) stirred() bool { return d.scanner.Stirred() }

func (d disk) takes(path string) bool { return d.scanner.Takes(path) }

// examine hashes a file before it is handed out, so that its version is known by
// content from the first moment, whatever then happens to its name.
func (d disk) examine(ctx context.Context, file tree.File, before Record) (findings, error) {
	if file.Size <= queue.SmallSize {
		defer d.reading.enter()()
	}
	f, err := openAsSeen(file)
	if err != nil {
		return findings{}, err
	}
	defer f.Close()

	head := make([]byte, min(file.Size, queue.SmallSize))
	if _, err := io.ReadFull(f, head); err != nil {
		return findings{}, unlessMoved(f, file, err)
	}
	var c findings
	if decode.Compressed(head) {
		c.unpacked = func() (string, error) { return d.unpackedHash(ctx, file) }
	} else if unit, cut := d.endsInRecord(f, file); cut {
		return c, fmt.Errorf("its size, %d, is no multiple of recordBytes, %d", file.Size, unit)
	}
	if file.Size <= queue.SmallSize {
		c.data, c.hash = head, content.HashBytes(head)
	} else {
		c.hash, err = content.Hash(ctx, io.NewSectionReader(f, 0, file.Size))
	}
	if err == nil && before.Hash != "" && before.Path == file.Path && 0 < before.Size && before.Size < file.Size {
		var prefix string
		prefix, err = content.Hash(ctx, io.NewSectionReader(f, 0, before.Size))
		c.grew = prefix == before.Hash
	}
	return c, unlessMoved(f, file, err)
}

// endsInRecord reports whether a SAP file ends inside a record, and how long those are.
// A tar of such files does not, nor one in another format, which the Handler fails by name.
func (d disk) endsInRecord(f *os.File, file tree.File) (unit int64, cut bool) {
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
func (d disk) unpackedHash(ctx context.Context, file tree.File) (string, error) {
	if file.Size <= queue.SmallSize {
		defer d.reading.enter()()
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

func openAsSeen(file tree.File) (*os.File, error) {
	f, now, err := file.Open()
	switch {
	case tree.Absent(err):
		return nil, errMoved
	case err == nil && now.Stamp != file.Stamp:
		return nil, errors.Join(errMoved, f.Close())
	}
	return f, err
}

// unlessMoved gives err, or errMoved if f is no longer as the scan saw it.
func unlessMoved(f *os.File, file tree.File, err error) error {
	info, statErr := f.Stat()
	if statErr == nil && tree.StampOf(info) != file.Stamp {
		return errMoved
	}
	return errors.Join(err, statErr)
}

func (disk) opener(r Record) drop.Opener { return wholeOpener(r) }

func (d disk) find(ctx context.Context, r Record) (Record, error) {
	if !d.stillAsksFor(r) {
		return r, drop.ErrGone
	}
	found, err := findWhole(ctx, r)
	if errors.Is(err, drop.ErrGone) && mayReturn(r) {
		err = errOutage
	}
	return found, err
}

// Away is the reason in the receipt of a file that waits for its file system.
const Away = "its directory is empty or missing, as on a share that is down"

var errOutage = errors.New(Away)

// mayReturn reports whether a missing file's absence could be that of its file system.
func mayReturn(r Record) bool {
	return time.Since(r.Missing) < outageGrace && emptyDir(r.At.Path)
}

// emptyDir reports whether the directory of path shows nothing.
func emptyDir(path string) bool {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return true
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) == 0
}
