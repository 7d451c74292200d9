package follow

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// A record is rejected only once its sink has taken another, so later segments go ahead of refused ones.
const (
	// promptlyPassed is how many of a stream's are passed at once. Each further one is tried twice as
	// often as the last, so that maxRefused cover days in which a log has only bad lines.
	promptlyPassed = 8
	maxRefused     = 20
)

// segment is the job of handing over a saved range of a followed file.
type segment struct {
	drop.Version
	Start   event.Position
	job     queue.Job
	stream  *stream
	pending *watch.Pending
	// record says where the file is now, and gone that the bytes are nowhere.
	record atomic.Pointer[state.Record]
	gone   atomic.Bool

	// These are about the last try. newFault means that its error had not been said before.
	outcome         drop.Outcome
	asGap, newFault bool
	short           int64
}

// current is the segment under way.
func (st *stream) current() state.Segment {
	return state.Segment{Stream: st.Stream, Offset: st.Offset, Size: st.Size, Modified: st.Modified, Start: st.Tail.Start}
}

func (st *stream) segments() []*segment {
	if st.segment == nil {
		return st.refused
	}
	return append(slices.Clip(st.refused), st.segment)
}

// resume queues the stream's saved segments, and tells those under way where its file is.
func (st *stream) resume() {
	if st.Size > 0 && st.segment == nil {
		st.segment = st.enqueue(st.current(), &st.pending)
		st.of.Counters.Wait(&st.pending, st.Size+st.unsent())
		if st.gapUnderWay() {
			st.segment.Start.Offset = st.Offset
		}
	}
	for _, saved := range st.Tail.Refused[len(st.refused):] {
		sg := st.enqueue(saved, new(watch.Pending))
		st.of.Counters.Wait(sg.pending, saved.Size)
		st.refused = append(st.refused, sg)
	}
	for _, sg := range st.segments() {
		record, tail := st.Record, *st.Tail
		record.Tail = &tail
		sg.record.Store(&record)
		if sg == st.segment && st.gapUnderWay() {
			sg.gone.Store(true)
		} else if !st.isLost() {
			sg.gone.Store(false)
			st.of.Queue.EndPause(&sg.job)
		}
	}
}

func (st *stream) enqueue(saved state.Segment, pending *watch.Pending) *segment {
	sg := &segment{Version: st.Version, Start: saved.Start, stream: st, pending: pending}
	sg.Stream, sg.Offset, sg.Size, sg.Modified = saved.Stream, saved.Offset, saved.Size, saved.Modified
	sg.job = queue.Job{Modified: saved.Modified.UnixNano(), Rank: st.Started.UnixNano(), Size: saved.Size, Worker: sg}
	st.of.Queue.Add(&sg.job)
	return sg
}

func (sg *segment) Run(ctx context.Context) error {
	var err error
	sg.outcome, err = sg.handOver(ctx)
	sg.newFault = false
	if !errors.Is(err, drop.ErrGone) {
		sg.newFault = sg.stream.of.Warn(ctx, watch.MsgWaiting, sg.Path, err)
	}
	return err
}

func (sg *segment) handOver(ctx context.Context) (drop.Outcome, error) {
	f, file := sg.stream.of, drop.File{Version: sg.Version, Start: sg.Start}
	// A copy that rotation made may end inside the segment. In run some of that may have
	// arrived, so it keeps its name. An upload is all or nothing, and is cut anew.
	held := sg.record.Load().Tail.Print.End
	sg.asGap = sg.gone.Load() || held <= file.Offset
	if f.Watcher.Store.Purpose() == state.Run && !sg.asGap {
		file.Short = max(0, file.Offset+file.Size-held)
	}
	sg.short = file.Short
	end := file.Offset + file.Size - file.Short
	file.Open = func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		return openSegment(ctx, *sg.record.Load(), offset, end)
	}
	if sg.asGap {
		file.Gap = gapReason(file.Version)
	} else if file.Size <= queue.SmallSize {
		leave := f.Reading.Enter()
		open, err := watch.InMemory(ctx, file)
		leave()
		if err == nil {
			file.Open = open
		} else if !errors.Is(err, drop.ErrGone) {
			return drop.Waiting, err
		}
	}
	return f.HandOver(ctx, &file, sg.pending)
}

func (sg *segment) Ran(err error) queue.Verdict {
	st, f := sg.stream, sg.stream.of
	current := sg == st.segment
	switch {
	case err == nil:
		sg.count()
		sg.finish()
	case errors.Is(err, drop.ErrGone) && current:
		// Nothing of it was taken. What a short copy holds of it is cut anew, and the rest is a gap.
		st.Tail.Seen = max(st.Tail.Seen, st.Offset+st.Size)
		st.Size, st.segment, st.Tail.Complete, st.behind = 0, nil, false, true
		st.save()
	case errors.Is(err, watch.ErrMoved) && (!st.isLost() || time.Since(st.Missing) < watch.VanishGrace):
		f.Pace.Want(time.Now())
		return queue.AgainInTurn // it is likely to turn up, and then comes before newer files
	case sg.outcome == drop.Refused && !current:
		return queue.Again
	case sg.outcome == drop.Refused && sg.mayBePassed():
		st.Tail.Refused = append(st.Tail.Refused, st.current())
		sg.finish() // the commit queues it again
	default:
		if sg.newFault && current {
			st.wait("", err.Error())
		}
		return watch.VerdictOn(err)
	}
	return queue.Over
}

func (sg *segment) mayBePassed() bool {
	passed := len(sg.stream.refused)
	return passed < promptlyPassed || passed < maxRefused && sg.job.Failures() >= 1<<(passed-promptlyPassed)
}

// count enters a finished segment in the figures. A stream that is sent counts as one file.
func (sg *segment) count() {
	st := sg.stream
	ended := st.of.Watcher.FinishedAs(sg.outcome)
	sent := ended == ledger.Done || ended == ledger.Shipped
	// The ledger of run knows if a segment was delivered before its file went. A bucket does not tell.
	arrivedBefore := st.of.Watcher.Store.Purpose() == state.Run && (sg.outcome == drop.Known || sg.outcome == drop.Rejected)
	switch {
	case sg.asGap && !arrivedBefore:
		st.noteGap(sg.Version)
	case sent && st.counted:
		st.of.Counters.Add(ended, 0, sg.Size)
	default:
		st.of.Counters.Add(ended, 1, sg.Size)
		st.counted = st.counted || sent
	}
}

// finish moves the stream past the segment.
func (sg *segment) finish() {
	st := sg.stream
	st.save()
	if i := slices.Index(st.refused, sg); i >= 0 {
		st.refused = slices.Delete(st.refused, i, i+1)
		st.Tail.Refused = slices.Delete(slices.Clone(st.Tail.Refused), i, i+1)
		st.of.Counters.Done(sg.pending)
		return
	}
	if !st.gapUnderWay() {
		st.Tail.Start, st.Offset = st.Tail.Next, st.Offset+st.Size
	}
	if sg.short > 0 && sg.outcome.Final() {
		st.Tail.Seen, st.Offset = max(st.Tail.Seen, st.Offset), st.Offset-sg.short
		st.Tail.Complete, st.behind = false, true // the next cut makes the gap
	}
	st.Size, st.segment = 0, nil
	st.Tail.WaitingSince = time.Now()
	if !st.behind {
		st.idle()
	}
}
