package follow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
)

// Find opens a segment of the stream of r, wherever that lies now.
func Find(ctx context.Context, r state.Record, v drop.Version) (drop.Opener, error) {
	if l, err := content.OpenLog(ctx, r.At.Place); err == nil {
		holds, err := r.HeldBy(l)
		if err = errors.Join(err, l.Close()); holds || err != nil {
			return segmentOpener(r, v), err
		}
	}
	l := findLog(ctx, r)
	if l == nil {
		return nil, drop.ErrGone
	}
	r.At, r.Packed = l.File, l.Packed
	return segmentOpener(r, v), l.Close()
}

// findLog opens the oldest file that holds a stream, beside where that was last seen.
func findLog(ctx context.Context, r state.Record) *content.Log {
	files, _ := r.At.Neighbours(func(string) bool { return true })
	slices.SortStableFunc(files, func(a, b disk.File) int { return cmp.Compare(a.Modified, b.Modified) })
	for _, file := range files {
		if file.Time().Unix() < r.At.Time().Unix() {
			continue
		}
		if l, err := content.OpenLog(ctx, file.Place); err == nil {
			if holds, _ := r.HeldBy(l); holds {
				return l
			}
			_ = l.Close()
		}
	}
	return nil
}

// segmentOpener reads a range of the stream of r.
func segmentOpener(r state.Record, v drop.Version) drop.Opener {
	return func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		l, err := content.OpenLog(ctx, r.At.Place)
		if disk.Absent(err) {
			return nil, watch.ErrMoved
		} else if err != nil {
			return nil, err
		}
		reader := &segmentReader{log: l, record: r, at: offset, end: v.Offset + v.Size}
		if err = reader.check(); err == nil {
			reader.content, err = l.Range(offset, reader.end)
		}
		if err != nil {
			return nil, errors.Join(err, l.Close())
		}
		return reader, nil
	}
}

// segmentReader checks after each read that the file has not been truncated.
type segmentReader struct {
	log     *content.Log
	content io.ReadCloser
	record  state.Record
	at, end int64
}

func (r *segmentReader) Read(p []byte) (int, error) {
	// A copy that rotation made may end inside the segment.
	held := min(r.end, r.record.Tail.Print.End)
	switch {
	case r.at >= r.end:
		return 0, io.EOF
	case r.at >= held:
		return 0, drop.ErrGone
	}
	n, err := r.content.Read(p[:min(int64(len(p)), held-r.at)])
	if !r.log.Packed {
		err = cmp.Or(r.check(), err)
	}
	if errors.Is(err, io.EOF) && r.at+int64(n) < held {
		err = watch.ErrMoved
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	r.at += int64(n)
	return n, nil
}

func (r *segmentReader) check() error {
	holds, err := r.record.HeldBy(r.log)
	if err == nil && !holds {
		return watch.ErrMoved
	}
	return err
}

func (r *segmentReader) Close() error { return errors.Join(r.content.Close(), r.log.Close()) }
