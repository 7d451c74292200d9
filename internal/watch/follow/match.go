package follow

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/follow/rotation"
	"github.com/snapship/snapship/internal/watch/state"
)

// A file continues a lost stream only if it holds that stream's bytes. That is not enough,
// since many logs begin alike, so it also takes a clue that the file was made of the stream's.
type clue int

// The clues, from the strongest to the weakest.
const (
	// sameInode: it is the stream's file, renamed.
	sameInode clue = iota
	// sameTime: it has a related name, and the mtime that moving and compressing keep.
	sameTime
	// archiveName: it has the stream's name with a rotation mark.
	archiveName
	// samePath: it lies where the stream lay.
	samePath
	// lookalike: it has the mtime and the size of the stream's file, under any name.
	lookalike
	// similarName: it has the name of a copy, or is compressed and begins with the stream's name.
	similarName
	// repacked: it is compressed, has another archive name of the same log, and holds no more than the stream.
	repacked
	// shortCopy: it was copied before the last bytes were read, and the original was then truncated.
	shortCopy
	clues
)

// errLater means that a file is looked at again on the next scan.
var errLater = errors.New("rotation is under way")

// round is the work on one scan's files.
type round struct {
	*follower
	start time.Time
	// index is nil if no file needs a look.
	index *index
	// strict is set while a file must hold the unsent bytes of a stream too.
	strict bool
	// postponed holds the files that could not be looked at in this round.
	postponed map[*sighting]error
	// unsettled means that some of those may soon turn out to hold a lost stream.
	unsettled bool
	// wanted is when the next scan is needed; zero is never.
	wanted time.Time
}

func (r *round) want(at time.Time) { r.wanted = watch.Earliest(r.wanted, at) }

// lookAgain has newer files wait for another scan. One that runs beside a rotation can miss an archive.
func (r *round) lookAgain(modified int64) {
	r.Queue.HoldFrom(modified)
	r.want(r.start)
}

// match gives lost streams the files that continue them.
func (r *round) match(ctx context.Context) error {
	searching := r.searchAround()
	files := r.oldestFirst(func(seen *sighting) bool { return seen.free() && (searching || r.due(seen)) })
	if len(files) == 0 {
		return nil
	}
	r.index, r.postponed = newIndex(), map[*sighting]error{}
	for st := range r.streams {
		r.index.add(st)
	}
	closed, err := r.indexClosed(ctx, files)
	if err != nil || closed+len(r.lost) == 0 {
		return err
	}
	// A link may be pointed elsewhere, so the file's own name is the one to go by.
	files = slices.DeleteFunc(files, func(seen *sighting) bool {
		target := r.files[targetOf(seen.Path)]
		return target != nil && target.wanted()
	})
	for _, r.strict = range []bool{true, false} {
		for by := range clues {
			for _, seen := range files {
				if seen.free() && r.postponed[seen] == nil {
					r.matchBy(ctx, by, seen)
				}
			}
		}
	}
	return nil
}

func (r *round) due(seen *sighting) bool { return !seen.decided && !seen.retry.After(r.start) }

// searchAround sights every file beside the lost streams that are due for a search, and
// reports whether there are any.
func (r *round) searchAround() bool {
	dirs := map[string]disk.Place{}
	for st := range r.lost {
		if !st.searchDue(r.start) {
			continue
		}
		if st.searched.IsZero() {
			r.lookAgain(st.At.Modified)
		}
		st.searched = r.start
		dirs[filepath.Dir(st.At.Path)] = st.At.Place
		if st.target.Path != "" {
			dirs[filepath.Dir(st.target.Path)] = st.target
		}
	}
	for _, place := range dirs {
		// A directory that cannot be listed is the scan's to report.
		files, _ := place.Neighbours(func(path string) bool { return !r.listed(path) })
		for _, file := range files {
			r.sight(file).archiveOf = r.archiveOf(file.Path)
		}
	}
	return len(dirs) > 0
}

// oldestFirst lists files by mtime, and archives before the names that they come from.
func (r *round) oldestFirst(keep func(*sighting) bool) (files []*sighting) {
	for _, seen := range r.files {
		if seen.listed == r.lists && keep(seen) {
			files = append(files, seen)
		}
	}
	slices.SortFunc(files, func(a, b *sighting) int {
		return cmp.Or(cmp.Compare(a.Modified, b.Modified), cmp.Compare(len(b.origins), len(a.origins)), cmp.Compare(a.Path, b.Path))
	})
	return files
}

// indexClosed adds the closed streams that have the mtime of a new file, which may have come back.
func (r *round) indexClosed(ctx context.Context, files []*sighting) (count int, err error) {
	asked := map[int64]bool{}
	for _, seen := range files {
		second := seen.Time().Unix()
		if asked[second] || !r.admissible(seen) {
			continue
		}
		asked[second] = true
		for record, err := range r.Watcher.Store.Closed(ctx, r.Name, seen.Time()) {
			if err != nil {
				return 0, err
			}
			r.index.add(&stream{Record: record, of: r.follower})
			count++
		}
	}
	return count, nil
}

// matchBy gives a file to the best of the lost streams to which a clue points.
func (r *round) matchBy(ctx context.Context, by clue, seen *sighting) {
	candidates := r.mayTake(by, seen, r.pointedTo(by, seen))
	if len(candidates) == 0 && (by != lookalike || !r.admissible(seen)) {
		return
	}
	var best *stream
	err := withLog(ctx, seen.Place, func(l *content.Log) (err error) {
		if by == lookalike {
			candidates, err = r.index.lookalikes(l)
			candidates = r.mayTake(by, seen, candidates)
		}
		if err == nil && len(candidates) > 0 {
			best, err = r.continueIn(by, seen, l, candidates)
		}
		return err
	})
	if i := slices.IndexFunc(candidates, (*stream).unread); best == nil && i >= 0 && seen.stream == nil && !disk.Absent(err) {
		// Of a file that was never read, no more than its inode and its mtime are known.
		candidates[i].moveTo(seen)
		candidates[i].At = seen.File
	} else if err != nil && (len(candidates) > 0 || r.admissible(seen)) {
		r.postpone(seen, err)
		if errors.Is(r.postponed[seen], errLater) {
			for _, st := range candidates {
				st.searched = time.Time{} // only a search lists a file under another name
			}
		}
	}
}

// pointedTo gives the streams, lost or not, to which a clue points.
func (r *round) pointedTo(by clue, seen *sighting) []*stream {
	switch by {
	case sameInode:
		return r.index.byInode[seen.Inode]
	case sameTime:
		return slices.Concat(r.index.byPath[seen.Path], r.originals(seen, rotation.Rotated, rotation.Numbered, rotation.Copied), r.index.siblings(seen))
	case archiveName:
		return r.originals(seen, rotation.Rotated, rotation.Numbered)
	case samePath:
		return r.index.byPath[seen.Path]
	case similarName:
		return slices.Concat(r.originals(seen, rotation.Copied), r.index.namesakes(seen.Path))
	case repacked:
		return r.index.siblings(seen)
	case shortCopy:
		return r.originals(seen, rotation.Rotated, rotation.Numbered, rotation.Copied)
	}
	return nil
}

// mayTake keeps the streams for which a clue counts, the one with the best claim first.
func (r *round) mayTake(by clue, seen *sighting, streams []*stream) (kept []*stream) {
	for _, st := range streams {
		if st.isLost() && !st.discarded && r.tries(by, st) && st.mayTake(by, seen) {
			kept = append(kept, st)
		}
	}
	slices.SortFunc(kept, func(a, b *stream) int {
		return cmp.Or(cmp.Compare(a.Tail.Role, b.Tail.Role), cmp.Compare(b.Tail.Print.End, a.Tail.Print.End), cmp.Compare(b.At.Modified, a.At.Modified))
	})
	return kept
}

// tries reports whether a clue is tried for a stream now. A file that holds only a part of
// what was seen comes last.
func (r *round) tries(by clue, st *stream) bool {
	if by == shortCopy {
		return !r.strict
	}
	return r.strict || st.Tail.Latest.End > st.Tail.Print.End
}

// mayTake applies the conditions of a clue for which the file need not be read.
func (st *stream) mayTake(by clue, seen *sighting) bool {
	// Some compressors keep no more of an mtime than its seconds.
	unchanged := seen.Modified == st.At.Modified || seen.Modified == st.At.Time().Unix()*int64(time.Second)
	switch {
	case !st.sends() && seen.stream != nil, st.Tail.Role == state.Ignored && seen.wanted():
		return false
	case st.unread():
		return st.At.Size > 0 && (by == sameInode && seen.Size >= st.At.Size || by == sameTime && unchanged)
	case by == sameTime || by == lookalike || st.Tail.Closed:
		return unchanged
	case by == sameInode:
		// A file that was truncated and written again keeps its inode. Its copy has the better claim.
		return seen.Path != st.At.Path || unchanged
	case seen.old:
		return false
	case by == samePath:
		return seen.Path == st.At.Path
	case by == repacked:
		return rotation.Uncompressed(seen.Path) != seen.Path
	case by == shortCopy:
		return st.sends() && !st.Packed && st.of.files[st.At.Path] != nil && st.mayBeCopiedTo(seen)
	}
	return true
}

// mayBeCopiedTo reports whether a file that is shorter than the stream was copied from it.
// Only the head can be compared, so it must have been seen as a copy, or be as new as the stream.
func (st *stream) mayBeCopiedTo(seen *sighting) bool {
	if seen.stream != nil {
		return seen.stream.Tail.Role == state.Copy && seen.stream.Started.Before(st.Missing)
	}
	return seen.Modified <= st.At.Modified && seen.Modified >= max(st.Tail.FirstModified, st.At.Modified-int64(watch.VanishGrace))
}

// continueIn gives the file to the first of the candidates that it holds.
func (r *round) continueIn(by clue, seen *sighting, l *content.Log, candidates []*stream) (*stream, error) {
	if r.beingPacked(seen, l) {
		return nil, errLater
	}
	for _, st := range candidates {
		holds, err := st.continuesIn(by, r.strict, seen, l)
		switch {
		case err != nil:
			return nil, err
		case !holds:
			continue
		case (by >= samePath || !r.strict) && r.unsettled:
			return nil, errLater // a file that is not ready may have the better claim
		case by == shortCopy:
			if st.Tail.Print, err = l.WholePrint(math.MaxInt64); err != nil {
				return nil, err
			}
		}
		if !r.strict && l.Inode == st.At.Inode {
			st.Tail.Overwritten, st.Tail.Seen = st.Tail.Seen, 0
		}
		if !r.strict {
			st.Tail.Latest, st.Tail.Complete = content.Print{}, false
		}
		grown := st.Tail.Role == state.Copy && !l.Packed && l.Size > st.At.Size
		st.moveTo(seen)
		if grown {
			seen.decided = false
			return st, nil
		}
		return st, st.update(l)
	}
	return nil, nil
}

// continuesIn applies the conditions of a clue for which the file must be read.
func (st *stream) continuesIn(by clue, strict bool, seen *sighting, l *content.Log) (bool, error) {
	switch {
	case !st.Tail.Print.Agrees(l.Head):
		return false, nil
	case by == sameInode && !st.bornAs(l):
		return false, nil
	case by == similarName && !st.copiedAs(seen) && (!l.Packed || st.of.hasOtherOrigin(seen, st)):
		return false, nil
	case by == shortCopy:
		length, err := l.Length()
		return length < st.Tail.Print.End, err
	case by == sameInode || by == sameTime:
	case st.Packed && l.Size != st.At.Size:
		return false, nil // nothing is added to a compressed file
	case !st.Packed && (!st.sends() || by == repacked):
		if length, err := l.Length(); err != nil || length != max(st.Tail.Print.End, st.Tail.Latest.End) {
			return false, err
		}
	}
	if strict {
		return st.heldWhole(l)
	}
	// Unsent bytes are missing from a copy that was made before them, or from the file itself.
	length, err := l.Length()
	itself := l.Inode == st.At.Inode && st.bornAs(l)
	if err != nil || !itself && (length >= st.Tail.Latest.End || by == samePath || !st.mayBeCopiedTo(seen)) {
		return false, err
	}
	return st.HeldBy(l)
}

func (st *stream) copiedAs(seen *sighting) bool {
	return slices.ContainsFunc(st.paths(), func(path string) bool {
		return slices.Contains(seen.origins, rotation.Origin{Path: path, Mark: rotation.Copied})
	})
}

// hasOtherOrigin reports whether a file has the name of an archive of another file than the stream's.
func (f *follower) hasOtherOrigin(seen *sighting, st *stream) bool {
	return slices.ContainsFunc(seen.origins, func(origin rotation.Origin) bool {
		_, err := os.Lstat(origin.Path)
		return err == nil && !slices.Contains(st.paths(), origin.Path)
	})
}

// agree reports whether one of two heads begins with the other.
func agree(a, b []byte) bool {
	n := min(len(a), len(b))
	return n > 0 && bytes.Equal(a[:n], b[:n])
}

// beingPacked reports whether a compressor may be at work on the file. As its last step,
// that sets the mtime back.
func (r *round) beingPacked(seen *sighting, l *content.Log) bool {
	recent := time.Since(l.Time()).Abs() < r.SettleTime
	settled := !r.start.Before(seen.still.Add(r.SettleTime)) && l.Stamp == seen.Stamp
	return (l.Packed || rotation.Uncompressed(l.Path) != l.Path) && recent && !settled && !r.Skipping && !seen.old
}

// postpone leaves a file for a later scan.
func (r *round) postpone(seen *sighting, err error) {
	if disk.Absent(err) || errors.Is(err, content.ErrDamaged) && time.Since(seen.still) < r.SettleTime {
		err = errLater
	}
	r.postponed[seen] = err
	if !errors.Is(err, errLater) {
		seen.retry = seen.nextTry()
		return
	}
	seen.decided, r.unsettled = false, true
	r.Queue.HoldFrom(seen.Modified)
	r.want(r.start.Add(r.PollInterval))
}
