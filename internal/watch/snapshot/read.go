package snapshot

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
)

// Find opens the version of a record, wherever it lies now.
func Find(ctx context.Context, r state.Record) (drop.Opener, error) {
	r, err := findWhole(ctx, r)
	return wholeOpener(r), err
}

// wholeOpener reads a whole file's version from where its record says it is.
func wholeOpener(r state.Record) drop.Opener {
	return func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		f, now, err := openAt(r.At.Place)
		if err != nil {
			return nil, err
		}
		reader := &wholeReader{ctx: ctx, file: f, record: r}
		if err = reader.check(now.Stamp); errors.Is(err, drop.ErrGone) {
			err = watch.ErrMoved // another file has its name
		}
		if err == nil {
			reader.content, err = content.At(f, r.Packed, offset)
		}
		if err != nil {
			return nil, errors.Join(err, f.Close())
		}
		return reader, nil
	}
}

// wholeReader checks after each read that the file is still the version.
type wholeReader struct {
	ctx     context.Context
	file    *os.File
	content io.ReadCloser
	record  state.Record
}

func (r *wholeReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, readErr := r.content.Read(p)
	info, err := r.file.Stat()
	if err == nil {
		err = r.check(disk.StampOf(info))
	}
	if err != nil {
		return 0, err
	}
	return n, readErr
}

// check looks at the content if only ctime has moved, as it does for a rename or chmod.
func (r *wholeReader) check(now disk.Stamp) error {
	was := r.record.At.Stamp
	if now == was {
		return nil
	}
	if now.Size != was.Size || now.Modified != was.Modified {
		return drop.ErrGone
	}
	if err := verify(r.ctx, r.file, r.record); err != nil {
		return err
	}
	r.record.At.Stamp = now
	return nil
}

func (r *wholeReader) Close() error { return errors.Join(r.content.Close(), r.file.Close()) }

// verify gives drop.ErrGone unless f holds the record's bytes. Of a skipped file, no more
// than mtime and size is known.
func verify(ctx context.Context, f *os.File, r state.Record) error {
	if r.Hash == "" {
		return nil
	}
	sums, err := content.SumFile(ctx, f, r.Packed)
	if errors.Is(err, content.ErrDamaged) || err == nil && !sums.Match(r.Hash) {
		return drop.ErrGone
	}
	return err
}

// findWhole looks for a version where it was last seen, and beside that.
func findWhole(ctx context.Context, r state.Record) (state.Record, error) {
	if found, err := foundAt(ctx, r, r.At.Place); !errors.Is(err, drop.ErrGone) {
		return found, err
	}
	files, err := r.At.Neighbours(func(string) bool { return true })
	if err != nil && !disk.Absent(err) {
		return r, err
	}
	for _, f := range files {
		if r.Hash == "" || f.Time().Unix() != r.Modified.Unix() {
			continue
		}
		if found, err := foundAt(ctx, r, f.Place); !errors.Is(err, drop.ErrGone) {
			return found, err
		}
	}
	return r, drop.ErrGone
}

func foundAt(ctx context.Context, r state.Record, place disk.Place) (state.Record, error) {
	f, now, err := place.Open()
	if disk.Absent(err) {
		return r, drop.ErrGone
	} else if err != nil {
		return r, err
	}
	defer f.Close()
	r.At, r.Packed, err = now, false, drop.ErrGone
	if now.Time().Unix() != r.Modified.Unix() {
		return r, err
	}
	if now.Size == r.Size {
		err = verify(ctx, f, r)
	}
	if errors.Is(err, drop.ErrGone) && content.Packed(f) {
		r.Packed = true
		err = verify(ctx, f, r)
	}
	return r, err
}
