package follow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
)

const (
	// maxSegment bounds a segment of a plain file, unless one record is longer.
	maxSegment = 32 << 20
	// abandonedAfter is the age at which a last line is taken without its end. Writers
	// that buffer stop in mid-line for hours.
	abandonedAfter = 24 * time.Hour
)

var errUnended = errors.New("its last record has no end yet; it is sent once it has, or the file rolls over, or after a day")

// mayHaveMore reports whether a cut could yield a segment.
func (st *stream) mayHaveMore() bool {
	if st.Size > 0 || st.seen == nil || time.Now().Before(st.retry) {
		return false
	}
	// A writer may go on in a file for a moment after its rename.
	justRolled := st.At.Path != st.Path && !st.Packed && st.Tail.Print.End > 0 && time.Since(st.seen.still) < st.of.InactivityTimeout
	return !st.Tail.Complete || justRolled && !st.of.Watcher.Once
}

// nextCut says when the stream needs a cut even if its file stands still; zero is never.
// It also holds back an ordered queue while a rolled file has a last record to give.
func (st *stream) nextCut() time.Time {
	f := st.of
	if st.Size > 0 || st.seen == nil || st.Tail.Complete || !st.retry.IsZero() {
		return time.Time{}
	}
	settled := st.seen.still.Add(f.SettleTime)
	switch {
	case f.Watcher.Once && st.cutAt != (disk.Stamp{}) && !st.behind && (st.waited || st.At.Stamp != st.cutAt):
		return time.Time{}
	case st.behind || st.At.Stamp != st.cutAt:
		return time.Now()
	case !st.waited:
		if st.rolled() {
			f.Queue.HoldFrom(st.At.Modified)
		}
		return settled
	}
	return time.Time{}
}

// superseded reports whether the file is an archive, whose rest must not wait behind newer files.
func (st *stream) superseded() bool { return st.succeededBy(func(*sighting) bool { return true }) }

// rolled reports whether the writer has gone on to another file.
func (st *stream) rolled() bool {
	return st.succeededBy(func(next *sighting) bool { return next.Size > 0 })
}

// succeededBy reports whether a file that comes after the stream's in its rotation is of some
// kind. A compressed file is taken to have all kinds of successors.
func (st *stream) succeededBy(kind func(*sighting) bool) bool {
	f, own := st.of, st.seen
	if st.Packed || own == nil {
		return true
	}
	succeeds := func(next *sighting) bool {
		return next != nil && next != own && next.Modified >= st.At.Modified && kind(next)
	}
	for _, path := range append([]string{st.Path}, own.former...) {
		active := f.sighted[path]
		if succeeds(active) || active != nil && active != own && slices.ContainsFunc(f.family(path), succeeds) {
			return true
		}
	}
	return slices.ContainsFunc(f.family(own.series), func(next *sighting) bool { return next.Path > own.Path && succeeds(next) })
}

// ended reports whether the last record, which the decoder holds back, will not go on.
// The file was last listed at start.
func (st *stream) ended(l *content.Log, length int64, start time.Time) bool {
	f := st.of
	st.waited = st.seen.Stamp == l.Stamp && !start.Before(st.seen.still.Add(f.SettleTime))
	if l.Packed || !st.waited {
		return l.Packed
	}
	quiet := start.Sub(st.seen.still)
	if age := time.Since(l.Time()); age > abandonedAfter || st.rolled() {
		return true
	} else if f.Watcher.Once {
		quiet = age
	}
	if quiet < f.InactivityTimeout {
		return false
	}
	if st.At.Path != st.Path {
		return true
	}
	// A block that ends with a whole line is as complete as can be known. So is the head
	// of a table, of which the decoder would like to see more.
	if !f.Decode.EndsAtNextRecord() && st.Tail.Start.Records > 0 {
		return false
	}
	whole, _ := decode.EndsRecord(l.Plain(), length, st.Path, f.Decode)
	return whole
}

// cut makes a segment of the next whole records, and reports whether there were any.
func (st *stream) cut(ctx context.Context, start time.Time) bool {
	f := st.of
	if f.Watcher.Once && st.cutAt != (disk.Stamp{}) && !st.behind && st.At.Stamp != st.cutAt {
		return false // a single pass does not chase a writer
	}
	l, err := content.OpenLog(ctx, st.At.Place)
	if err == nil {
		err = errors.Join(st.cutIn(l, start), l.Close())
	}
	switch {
	case errors.Is(err, watch.ErrMoved) || disk.Absent(err):
		f.Queue.HoldFrom(st.At.Modified)
		f.Pace.Want(time.Now())
	case err != nil:
		st.fault(ctx, err)
	case st.Size > 0:
		st.retry = time.Time{}
		st.await("")
	case st.Tail.Complete || !st.waited || !f.Watcher.Once && time.Since(st.seen.still) < f.InactivityTimeout:
		st.retry = time.Time{}
		st.rest()
	default:
		f.Counters.Wait(&st.pending, max(0, st.At.Size-st.Offset))
		if f.Warnings.Log(slog.LevelInfo, "the end of the file is held back", st.At.Path, errUnended) {
			st.await(errUnended.Error())
		}
	}
	return st.Size > 0
}

func (st *stream) cutIn(l *content.Log, start time.Time) error {
	tail := *st.Tail
	if holds, err := st.HeldBy(l); err != nil || !holds {
		return cmp.Or(err, watch.ErrMoved)
	}
	length, err := l.Length()
	if err != nil {
		return err
	}
	waited := st.waited
	final := st.ended(l, length, start)
	if !final && !st.behind && l.Stamp == st.cutAt && waited == st.waited {
		return nil
	}
	if tail.Skip > 0 && length > tail.Skip {
		if tail.Start, err = st.scan(l, tail.Start, tail.Skip, false); err != nil {
			return err
		}
		tail.Skip = 0
	}
	from := max(tail.Start.Offset, tail.Skip)
	tail.Next = tail.Start
	end := from
	for window := int64(maxSegment); end < length && tail.Next.Offset == from; window *= 2 {
		if end = min(length, from+window); l.Packed {
			end = length // it can only be read from its start
		}
		if tail.Next, err = st.scan(l, tail.Start, end, final && end == length); err != nil {
			return err
		}
	}
	size := max(0, tail.Next.Offset-from)
	if size > 0 {
		if tail.Print, err = l.Print(tail.Next.Offset); err != nil {
			return err
		}
		// What was read counts only if the file was not truncated meanwhile.
		if holds, err := l.Begins(st.Tail.Print); err != nil || !holds || tail.Print.End == 0 {
			return cmp.Or(err, watch.ErrMoved)
		}
		st.Offset, st.Size, st.Modified = from, size, l.Time()
	}
	tail.Complete = from+size >= length
	if !tail.Complete && end == length && (st.waited || final) {
		// What is left may be no record at all, but a header or blank lines.
		rest, err := st.scan(l, tail.Next, length, true)
		tail.Complete = err == nil && rest.Records == tail.Next.Records
	}
	if tail.Complete != st.Tail.Complete {
		st.touch()
	}
	st.Tail, st.At, st.cutAt, st.behind = &tail, l.File, l.Stamp, end < length
	return nil
}

// scan decodes up to end, and gives the position after the last whole record. If final is
// set, the last record is whole as it is.
func (st *stream) scan(l *content.Log, from event.Position, end int64, final bool) (event.Position, error) {
	open := func(offset int64) (io.ReadCloser, error) { return l.Range(offset, end) }
	reader, err := decode.Open(decode.Input{Name: st.Path, Size: end, Open: open, Growing: !final}, st.of.Decode, from)
	if err != nil {
		return from, err
	}
	defer reader.Close()
	for err == nil {
		_, err = reader.Next()
	}
	next := reader.Position()
	switch progress := next.Offset > from.Offset; {
	case next.Records > from.Records && !progress:
		return from, errors.New("a file of this kind cannot be followed; use `type: file_snapshot`")
	case !errors.Is(err, io.EOF) && (!errors.As(err, new(*decode.Fault)) || next.Records == 0 || !progress && !final):
		return from, err
	case final && next.Records > 0:
		next.Offset = end // the Handler meets the same fault, and gives the receipt
	}
	return next, nil
}
