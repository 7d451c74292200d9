package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/follow/rotation"
	"github.com/snapship/snapship/internal/watch/state"
)

// stream is one followed file, through all its names.
type stream struct {
	state.Record
	of      *follower
	seen    *sighting
	pending watch.Pending

	// segment is the job of the segment under way.
	segment *segment
	// cutAt is how the file stood at the last cut, and behind that this left whole records.
	cutAt  disk.Stamp
	behind bool
	// waited means that the file had settled at the last cut.
	waited bool
	// retry is when to cut again after an error.
	retry time.Time
	// sought means that the file was looked for since it was lost, and counted that it is in the figures.
	sought, counted bool
}

func (f *follower) newStream(r state.Record) *stream {
	st := &stream{Record: r, of: f}
	f.streams[st] = struct{}{}
	if !r.Missing.IsZero() {
		f.lost[st] = struct{}{}
	}
	return st
}

// touch has the record saved.
func (st *stream) touch() { st.of.dirty[st] = struct{}{} }

// check makes sure that the stream's place still holds it.
func (st *stream) check(ctx context.Context) {
	seen := st.of.sighted[st.At.Path]
	switch {
	case seen == nil || seen.stream != nil && seen.stream != st || seen.Inode != st.At.Inode:
		st.lose()
	case seen.Stamp == st.At.Stamp:
		st.seen, seen.stream = seen, st
	default:
		l, err := content.OpenLog(ctx, seen.Place)
		var holds bool
		if err == nil {
			defer l.Close()
			holds, err = st.HeldBy(l)
		}
		switch {
		// A file that was written without growing may be a new one that begins alike.
		// The stream then goes to the oldest file that holds it, which may be this one.
		case holds && l.Modified != st.At.Modified && l.Size <= st.At.Size:
			st.lose()
		case holds:
			st.seen, seen.stream = seen, st
			st.moveTo(l)
		case err == nil || disk.Absent(err) || errors.Is(err, content.ErrDamaged):
			st.lose()
		default:
			st.seen, seen.stream = seen, st
			st.fault(ctx, err)
		}
	}
}

func (st *stream) inPlace(ctx context.Context) bool {
	l, err := content.OpenLog(ctx, st.At.Place)
	if err != nil {
		return !disk.Absent(err)
	}
	defer l.Close()
	holds, err := st.HeldBy(l)
	return holds || err != nil
}

func (st *stream) lose() {
	if st.seen != nil && st.seen.stream == st {
		st.seen.stream = nil
	}
	st.seen, st.Missing, st.sought = nil, time.Now(), false
	st.of.lost[st] = struct{}{}
	st.touch()
}

func (st *stream) settleIn(seen *sighting, l *content.Log) {
	st.seen, seen.stream, st.Missing = seen, st, time.Time{}
	delete(st.of.lost, st)
	st.moveTo(l)
	st.touch()
}

func (st *stream) moveTo(l *content.Log) {
	if l.Size != st.At.Size || l.Modified != st.At.Modified {
		st.Tail.Complete = false
	}
	st.At, st.Packed = l.File, l.Packed
}

// related reports whether rotation could have made this file of the stream. Another
// file that merely begins alike is no continuation.
func (st *stream) related(l *content.Log) bool {
	moved := st.At.Path != st.Path
	switch age := cmp.Compare(l.Time().Unix(), st.At.Time().Unix()); {
	case l.Path == st.At.Path && !moved:
		return true
	case age < 0 || st.Packed && age > 0:
		return false
	case moved && age > 0 && l.Size == st.At.Size:
		return false // an archive does not change without growing
	}
	return l.Inode == st.At.Inode || l.Modified == st.At.Modified || l.Packed || l.Path == st.At.Path ||
		rotation.RolledFrom(l.Path, st.Path) || moved && rotation.Shape(l.Path) == rotation.Shape(st.At.Path)
}

// seek looks for a lost stream among its neighbours that no pattern takes.
func (st *stream) seek(ctx context.Context) bool {
	f := st.of
	unsighted := func(path string) bool { return f.sighted[path] == nil }
	l := findLog(ctx, st.Record, unsighted, func(l *content.Log) bool { return st.related(l) && !f.beingPacked(l) })
	if l == nil {
		return false
	}
	defer l.Close()
	st.settleIn(f.sight(l.File, st.Path), l)
	return true
}

// findLog opens the oldest suitable file that holds a stream, in the directory where that was last seen.
func findLog(ctx context.Context, r state.Record, named func(path string) bool, suitable func(*content.Log) bool) *content.Log {
	if r.Tail.Print.End == 0 {
		return nil
	}
	// A directory that cannot be listed is the scan's to report.
	files, _ := r.At.Neighbours(named)
	slices.SortStableFunc(files, func(a, b disk.File) int { return cmp.Compare(a.Modified, b.Modified) })
	for _, file := range files {
		if file.Time().Unix() < r.At.Time().Unix() {
			continue
		}
		if l, err := content.OpenLog(ctx, file.Place); err == nil {
			if suitable(l) {
				if holds, _ := r.HeldBy(l); holds {
					return l
				}
			}
			_ = l.Close()
		}
	}
	return nil
}

// giveUp closes a stream that had time to turn up, and otherwise says when to ask again.
func (st *stream) giveUp(ctx context.Context) (wanted time.Time) {
	f := st.of
	if due := st.Missing.Add(watch.VanishGrace); !f.Watcher.Once && time.Now().Before(due) {
		return due
	}
	replaced := f.sighted[st.At.Path] != nil
	if st.Size > 0 {
		if st.segment != nil && !st.segment.gone.Load() && (replaced || !watch.MayReturn(st.Record)) && !st.seek(ctx) {
			st.segment.gone.Store(true)
		}
		return wanted
	}
	// While its name is free, the file may come back with more in it.
	if !replaced && (time.Since(st.Missing) < watch.OutageGrace || st.At.Path == st.Path && watch.EmptyDir(st.At.Path)) || st.seek(ctx) {
		return wanted
	}
	st.Tail.Closed = true
	if unread := !st.Tail.Complete && st.Tail.Print.End > 0; unread {
		st.fail(fmt.Sprintf("the file vanished with what it held after byte %d, and no archive of it is there", st.Offset))
	}
	f.Counters.Done(&st.pending)
	delete(f.streams, st)
	delete(f.lost, st)
	st.touch()
	return wanted
}

func (st *stream) fail(why string) {
	st.State, st.Error = ledger.Failed, why
	st.of.Log.Warn(why, "path", st.Path)
	st.of.Counters.Add(ledger.Failed, 1, 0)
}

// fault leaves the stream waiting until its file can be read.
func (st *stream) fault(ctx context.Context, err error) {
	st.retry = st.seen.nextTry()
	st.of.Counters.Wait(&st.pending, max(0, st.At.Size-st.Offset))
	if st.of.Warn(ctx, "cannot read the file yet", st.At.Path, err) {
		st.await(err.Error())
	}
}

// await notes why the stream waits. That of a failed one stays, as it tells of a gap.
func (st *stream) await(why string) {
	if st.State != ledger.Failed {
		st.State, st.Error = ledger.Waiting, why
	}
	st.touch()
}

// rest notes that nothing of the stream is waiting.
func (st *stream) rest() {
	st.of.Counters.Done(&st.pending)
	st.of.Warnings.Clear(st.Path)
	st.of.Warnings.Clear(st.At.Path)
	if st.State == ledger.Waiting {
		st.State, st.Error, st.Finished = st.of.Watcher.FinishedAs(drop.Done), "", time.Now()
		st.touch()
	}
}
