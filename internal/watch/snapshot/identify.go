package snapshot

import (
	"context"
	"errors"
	"time"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// Hints say what else is to be found out about a file, and what need not be.
type Hints struct {
	// Before, unless nil, is what the file's path held until now.
	Before *state.Record
	// MayBeRotated reports whether the file may be what became of a missing one. Only then does it matter what is under its compression.
	MayBeRotated func() (bool, error)
	// Quick leaves the SHA-256 to the Handler, which computes it while it sends the file.
	Quick bool
}

// Examined is what reading a file has shown.
type Examined struct {
	// Hash is what the record is to hold. Sums match the same bytes in any record.
	Hash string
	Sums content.Sums
	// Packed means compressed. Unpacked, unless zero, are the sums of what is under the compression.
	Packed   bool
	Unpacked content.Sums
	// Data is all of a small file.
	Data []byte
	// Grew means that the file begins with all that its path held before.
	Grew bool
	// Open means that a process has the file open for writing.
	Open bool
}

var errGrew = errors.New("all of it is sent again; raise settleTime if it was still being written, or use `type: file` to follow it")

// errMayBeKnown says that only its SHA-256 can tell a file from those that are missing.
var errMayBeKnown = errors.New("the file may be known under another name")

// identify decides which version the file is, and saves that before anyone is given it.
// It leaves the task without a record if another path stands for the same version.
func (t *task) identify(ctx context.Context) (data []byte, err error) {
	s := t.of
	old := s.TooOldAt(t.file, t.found)
	// Sources and sinks that share a file also share one pass for its SHA-256.
	quick := t.note != nil && !old && t.file.Size > queue.MediumSize && s.Scanner != nil && len(s.otherReaders(t.file.Path)) == 0
	data, err = t.identifyAs(ctx, old, quick)
	if errors.Is(err, errMayBeKnown) {
		return t.identifyAs(ctx, old, false)
	}
	return data, err
}

func (t *task) identifyAs(ctx context.Context, old, quick bool) (data []byte, err error) {
	s := t.of
	e, err := t.examine(ctx, old, quick)
	quick = quick && e.Sums.SHA256 == ""
	if err != nil {
		return nil, err
	}
	var r state.Record
	var fresh bool
	err = s.Watcher.Save(ctx, func(tx state.Tx) (err error) {
		if t.note != nil && !old { // most files end here
			r = t.unreadRecord(ledger.Waiting, "")
			r.Hash = e.Hash
			fresh, err = tx.SetHash(t.note.key, r)
			if fresh || quick || err != nil {
				return err
			}
		}
		r, err = t.recognise(tx, e)
		fresh = s.unread(r)
		switch {
		case err != nil || r.State != "" && r.Missing.IsZero() && r.At.Path != t.file.Path:
			return err
		case fresh && old:
			r = state.Record{Version: r.Version, State: ledger.Skipped, Reason: state.TooOld, Started: t.found}
		case fresh:
			r = state.Record{Version: r.Version, Hash: e.Hash, State: ledger.Waiting, Started: t.found}
		case r.Reason == state.Vanished:
			r.State, r.Reason = ledger.Waiting, ""
		}
		r.At, r.Missing, r.Removed = t.file, time.Time{}, false
		return tx.Put(r)
	})
	switch {
	case err != nil || r.At.Path != t.file.Path:
		return nil, err
	case quick && !fresh:
		return nil, errMayBeKnown
	case fresh && !old:
		r.Hashed = e.Sums.SHA256
	}
	t.record, t.note, t.resumed = &r, nil, !fresh
	switch {
	case fresh && old:
		s.countSkipped(r)
	case fresh && e.Grew:
		s.notices.Warn("the file has grown since it was read", r.Path, errGrew)
	case r.State != ledger.Waiting:
		s.Log.Debug("the file is not sent again", "path", t.file.Path, "knownAs", r.Path, "state", r.State)
	}
	if r.Packed {
		return nil, nil
	}
	return e.Data, nil
}

// examine reads the file, unless the state shows that nothing would come of it.
func (t *task) examine(ctx context.Context, old, quick bool) (e Examined, err error) {
	s := t.of
	var hash string
	if t.note == nil && (old || t.file.Size > queue.SmallSize) {
		var unchanged bool
		if hash, unchanged, err = t.storedHash(ctx); err != nil || unchanged {
			return Examined{Hash: hash}, err
		}
	}
	before, err := t.recordBefore(ctx)
	if err != nil {
		return e, err
	}
	mayBeRotated := func() (bool, error) { return t.mayBeRotated(ctx) }
	if old && hash == "" {
		if rotated, err := mayBeRotated(); err != nil || !rotated {
			return e, err
		}
	}
	e, err = s.storage.Examine(ctx, t.file, Hints{Before: before, MayBeRotated: mayBeRotated, Quick: quick})
	if err == nil && (e.Open || t.uninspected) && !old && !t.abandoned(time.Now()) {
		err = watch.ErrMoved // a writer came while the file was queued, or none was looked for
	}
	return e, err
}

// storedHash is that in the record of the file's name. Unchanged means that the file is finished, and was only out of sight for a while.
func (t *task) storedHash(ctx context.Context) (hash string, unchanged bool, err error) {
	own, err := t.of.Watcher.Get(ctx, state.KeyOf(t.version()))
	return own.Hash, own.Hash != "" && own.At.Stamp == t.file.Stamp && !t.of.unfinished(own), err
}

// recordBefore is that of what the path held until it changed, or nil.
func (t *task) recordBefore(ctx context.Context) (*state.Record, error) {
	if t.before == nil {
		return nil, nil
	}
	r, err := t.of.Watcher.Get(ctx, *t.before)
	return &r, err
}

// mayBeRotated reports whether a file with this one's mtime is missing.
func (t *task) mayBeRotated(ctx context.Context) (bool, error) {
	stray, err := t.of.Watcher.Store.Read(ctx).Stray(t.strayQuery())
	return stray.State != "", err
}

// recognise finds the file's record: that of its own name, or else that of a file
// that rotation has renamed or compressed. A new file's has only its Version.
func (t *task) recognise(tx state.Tx, e Examined) (state.Record, error) {
	v := t.version()
	var own state.Record
	var err error
	if t.note == nil {
		own, err = tx.Get(state.KeyOf(v))
	}
	if err == nil && own.Hash != "" && own.Hash != e.Hash && !e.Sums.Match(own.Hash) {
		v.Revision = e.Sums.XXH3
		own, err = tx.Get(state.KeyOf(v))
	}
	if own.State == "" {
		own.Version = v
	}
	own.Packed = false
	unread := t.of.unread(own)
	if err != nil || watch.Remote(v.Path) || !unread && (!own.Missing.IsZero() || own.At.Path == v.Path) {
		return own, err
	}
	stray, err := t.stray(tx, e)
	switch {
	case err != nil || stray.State == "":
		return own, err
	case t.of.unread(stray): // maxAge has been raised since it was skipped
		return own, tx.Delete(state.KeyOf(stray.Version))
	case unread:
		err = tx.Delete(state.KeyOf(own.Version))
	}
	return stray, err
}

// stray finds the missing record that the file is, by its bytes or by those under its compression.
func (t *task) stray(tx state.Tx, e Examined) (state.Record, error) {
	query := t.strayQuery()
	if r, err := tx.Stray(query); err != nil || r.State == "" {
		return r, err
	}
	for _, sums := range []content.Sums{e.Sums, e.Unpacked} {
		for _, hash := range []string{sums.SHA256, sums.XXH3} {
			if hash == "" {
				continue
			}
			query.Hash = &hash
			if r, err := tx.Stray(query); err != nil || r.State != "" {
				r.Packed = sums == e.Unpacked
				return r, err
			}
		}
	}
	// A skipped file was never read, and is known by its mtime and size.
	query.Hash = new("")
	if !e.Packed {
		query.Size = &t.file.Size
	}
	return tx.Stray(query)
}

func (t *task) strayQuery() state.StrayQuery {
	return state.StrayQuery{Source: t.of.Name, Modified: t.file.Modified}
}
