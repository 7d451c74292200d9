package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// segment is the job of handing out a saved range of a followed file.
type segment struct {
	job    queue.Job
	stream *stream
	file   drop.File
	// record says where the file is now, and gone that it is nowhere.
	record atomic.Pointer[state.Record]
	gone   atomic.Bool

	// outcome is that of the last try, and newFault that its error had not been said before.
	outcome  drop.Outcome
	newFault bool
}

// resume queues the stream's saved segment, or tells the one under way where its file is.
func (st *stream) resume() {
	if st.Size == 0 {
		return
	}
	record, tail := st.Record, *st.Tail
	record.Tail = &tail
	if st.segment == nil {
		sg := &segment{stream: st, file: drop.File{Version: st.Version, Start: tail.Start}}
		sg.job = queue.Job{Modified: st.Modified.UnixNano(), Rank: st.Started.UnixNano(), Size: st.Size, Worker: sg}
		st.segment = sg
		st.of.Queue.Add(&sg.job)
		st.of.Counters.Wait(&st.pending, max(st.Size, st.At.Size-st.Offset))
	}
	st.segment.record.Store(&record)
	if st.Missing.IsZero() {
		st.segment.gone.Store(false)
		st.of.Queue.Hurry(&st.segment.job)
	}
}

func (sg *segment) Run(ctx context.Context) error {
	var err error
	sg.outcome, err = sg.handOver(ctx)
	sg.newFault = !errors.Is(err, drop.ErrGone) && sg.stream.of.Warn(ctx, watch.MsgWaiting, sg.file.Path, err)
	return err
}

func (sg *segment) handOver(ctx context.Context) (drop.Outcome, error) {
	f, file := sg.stream.of, sg.file
	file.Open = func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		if sg.gone.Load() {
			return nil, drop.ErrGone
		}
		return segmentOpener(*sg.record.Load(), file.Version)(ctx, offset)
	}
	if file.Size <= queue.SmallSize {
		leave := f.Reading.Enter()
		open, err := watch.InMemory(ctx, file)
		if leave(); err == nil {
			file.Open = open
		} else if !errors.Is(err, drop.ErrGone) {
			return drop.Failed, err
		}
	}
	return f.HandOver(ctx, file, &sg.stream.pending)
}

func (sg *segment) Ran(err error) queue.Verdict {
	st, f := sg.stream, sg.stream.of
	gone := errors.Is(err, drop.ErrGone)
	switch {
	case err == nil || gone:
	case errors.Is(err, watch.ErrMoved) && (st.Missing.IsZero() || time.Since(st.Missing) < watch.VanishGrace):
		f.Pace.Want(time.Now())
		return queue.AgainInTurn // it is likely to turn up, and then comes before newer files
	default:
		if sg.newFault {
			st.await(err.Error())
		}
		return watch.VerdictOn(err)
	}
	lost := gone || sg.outcome == drop.Failed && (sg.gone.Load() || st.Tail.Print.End < st.Offset+st.Size)
	switch {
	case lost:
		st.fail(fmt.Sprintf("not all of bytes %d to %d could be sent before the file was truncated or deleted", st.Offset, st.Offset+st.Size))
	case sg.outcome == drop.Failed || sg.outcome == drop.Rejected:
		f.Counters.Add(ledger.Failed, 1, st.Size)
	case st.counted:
		f.Counters.Add(f.Watcher.FinishedAs(drop.Done), 0, st.Size)
	default:
		f.Counters.Add(f.Watcher.FinishedAs(drop.Done), 1, st.Size)
		st.counted = true
	}
	if gone {
		// Nothing of the segment was taken, so what a copy holds of it is cut anew.
		st.Tail.Complete, st.behind = !st.Missing.IsZero(), true
	} else {
		st.Tail.Start, st.Offset = st.Tail.Next, st.Offset+st.Size
	}
	st.Size, st.segment = 0, nil
	st.touch()
	if !st.behind {
		st.rest()
	}
	return queue.Over
}

// Find opens a segment of the stream of r, wherever that lies now.
func Find(ctx context.Context, r state.Record, v drop.Version) (drop.Opener, error) {
	if l, err := content.OpenLog(ctx, r.At.Place); err == nil {
		holds, err := r.HeldBy(l)
		if err = errors.Join(err, l.Close()); holds || err != nil {
			return segmentOpener(r, v), err
		}
	}
	l := findLog(ctx, r, func(string) bool { return true }, func(*content.Log) bool { return true })
	if l == nil {
		return nil, drop.ErrGone
	}
	r.At, r.Packed = l.File, l.Packed
	return segmentOpener(r, v), l.Close()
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
