package follow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
)

// errLater means that a file is looked at again on the next scan.
var errLater = errors.New("rotation is under way")

// reconcile pairs files with streams, and says when it needs the next scan.
func (f *follower) reconcile(ctx context.Context, start time.Time) (wanted time.Time) {
	for st := range f.streams {
		if st.Missing.IsZero() && !watch.Hidden(f.listFaults, st.At.Path) {
			st.check(ctx)
		}
	}
	// A scan that runs beside a rotation can miss an archive. So wherever a stream has
	// come or gone, newer files wait for a second look.
	lookAgain := func(modified int64) {
		f.Queue.HoldFrom(modified)
		wanted = start
	}
	strangers, settled := f.continueLost(ctx, start)
	unsettled := !settled.IsZero()
	for st := range f.lost {
		if !st.sought {
			st.sought = true
			lookAgain(st.At.Modified)
			st.seek(ctx)
		}
	}
	if len(strangers) > 0 {
		round := f.newAdmission(unsettled)
		for _, seen := range strangers {
			err := f.look(ctx, seen, func(l *content.Log) error {
				// Once more, since a copy or an archive may have filled up meanwhile.
				if err := f.continueIn(seen, l, start, unsettled); err != nil || seen.stream != nil {
					return err
				}
				return round.admit(ctx, seen, l)
			})
			if errors.Is(err, errLater) {
				wanted = watch.Earliest(wanted, start.Add(f.PollInterval))
			} else if seen.stream != nil {
				lookAgain(seen.Modified)
			}
		}
	}
	for st := range f.lost {
		if !unsettled {
			wanted = watch.Earliest(wanted, st.giveUp(ctx))
		}
	}
	return watch.Earliest(wanted, settled)
}

// continueLost finds lost streams in the unclaimed files. It gives the other files and,
// if some cannot be looked at yet, when the first of those will have settled.
func (f *follower) continueLost(ctx context.Context, start time.Time) (strangers []*sighting, next time.Time) {
	// Oldest first, since a lost stream goes on in the oldest file that begins like it.
	for _, seen := range f.unclaimed() {
		err := f.look(ctx, seen, func(l *content.Log) error { return f.continueIn(seen, l, start, !next.IsZero()) })
		if errors.Is(err, errLater) {
			next = watch.Earliest(next, seen.still.Add(f.SettleTime))
		} else if err == nil && seen.stream == nil {
			strangers = append(strangers, seen)
		}
	}
	return strangers, next
}

// beingPacked reports whether a compressor may be at work on the file. As its last step,
// that sets the mtime back.
func (f *follower) beingPacked(l *content.Log) bool {
	return l.Packed && time.Since(l.Time()).Abs() < f.SettleTime
}

// unclaimed lists the files that no stream has, oldest first and archives before active names.
func (f *follower) unclaimed() (files []*sighting) {
	for _, seen := range f.sighted {
		if seen.stream == nil && seen.listed == f.lists && !seen.retry.After(time.Now()) && !seen.passed {
			files = append(files, seen)
		}
	}
	slices.SortFunc(files, func(a, b *sighting) int {
		return cmp.Or(cmp.Compare(a.Modified, b.Modified), cmp.Compare(len(b.former), len(a.former)), cmp.Compare(a.Path, b.Path))
	})
	return files
}

// look opens an unclaimed file. It gives errLater if that should be done again soon.
// After any other error, which it says, the file is left alone for a while.
func (f *follower) look(ctx context.Context, seen *sighting, at func(*content.Log) error) error {
	l, err := content.OpenLog(ctx, seen.Place)
	if err == nil {
		err = errors.Join(at(l), l.Close())
	}
	switch {
	case err == nil:
		f.Counters.Done(&seen.pending)
	case errors.Is(err, errLater), disk.Absent(err), errors.Is(err, content.ErrDamaged) && time.Since(seen.still) < f.SettleTime:
		f.Queue.HoldFrom(seen.Modified)
		return errLater
	case seen.active == "" || seen.Modified > f.horizons()[seen.active]:
		f.Warn(ctx, "cannot read the file yet", seen.Path, err)
		f.Counters.Wait(&seen.pending, seen.Size)
		fallthrough
	default:
		seen.retry = seen.nextTry()
	}
	return err
}

// continueIn gives the file to the lost stream of which it holds the most. That has to
// wait while an older file is unsettled, which may have the better claim.
func (f *follower) continueIn(seen *sighting, l *content.Log, start time.Time, unsettled bool) error {
	if f.beingPacked(l) && (start.Before(seen.still.Add(f.SettleTime)) || l.Stamp != seen.Stamp) && !f.Skipping {
		return errLater
	}
	var best *stream
	for st := range f.lost {
		if !agree(l.Head, st.Tail.Print.Head) || !st.related(l) {
			continue
		}
		if best != nil && cmp.Or(cmp.Compare(st.Tail.Print.End, best.Tail.Print.End), cmp.Compare(st.At.Modified, best.At.Modified)) <= 0 {
			continue
		}
		if holds, err := st.HeldBy(l); err != nil {
			return err
		} else if holds {
			best = st
		}
	}
	if best != nil && unsettled && seen.Path == best.At.Path {
		return errLater
	} else if best != nil {
		best.settleIn(seen, l)
	}
	return nil
}
