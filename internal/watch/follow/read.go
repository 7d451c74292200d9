package follow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
)

// segmentOpener reads a range of the stream of r.
func segmentOpener(r state.Record, v drop.Version) drop.Opener {
	return func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		reader, err := openSegment(ctx, r, offset, v.Offset+v.Size)
		if err != nil {
			return nil, err
		}
		return reader, nil
	}
}

func openSegment(ctx context.Context, r state.Record, offset, end int64) (*segmentReader, error) {
	l, err := content.OpenLog(ctx, r.At.Place)
	if disk.Absent(err) {
		return nil, watch.ErrMoved
	} else if err != nil {
		return nil, err
	}
	reader := &segmentReader{log: l, record: r, at: offset, end: end}
	if err = reader.check(); err == nil {
		reader.content, err = l.Range(offset, math.MaxInt64)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return reader, nil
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
