package snapshot

import (
	"context"
	"errors"
	"time"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/queue"
	"github.com/snapship/snapship/internal/watch/state"
)

// Examined is what reading a file has shown.
type Examined struct {
	Hash string
	// Unpacked gives the hash of what is under the compression. It is nil for a plain file.
	Unpacked func() (string, error)
	// Data is all of a small file.
	Data []byte
	// Grew means that the file begins with all that its path held before.
	Grew bool
}

var errGrew = errors.New("all of it is sent again; raise settleTime if it was still being written, or use `type: file` to follow it")

// identify decides which version the file is, and saves that before anyone is given it.
// It leaves the task without a record if another path stands for the same version.
func (t *task) identify(ctx context.Context) (data []byte, err error) {
	s := t.of
	old := s.TooOld(t.file)
	var own, before, stray state.Record
	if old || t.file.Size > queue.SmallSize || t.before != (state.Key{}) {
		err = s.Watcher.Store.View(ctx, func(tx state.Tx) (err error) {
			own, err = tx.Get(state.KeyOf(t.version()))
			if err == nil && t.before != (state.Key{}) {
				before, err = tx.Get(t.before)
			}
			if err == nil && old {
				stray, err = tx.Stray(t.strayQuery())
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}

	var c Examined
	var unpacked string
	switch {
	case own.Hash != "" && own.At.Stamp == t.file.Stamp && !s.owes(own):
		c.Hash = own.Hash // it was out of sight for a while
	case old && own.Hash == "" && stray.State == "":
	default:
		if c, err = s.storage.Examine(ctx, t.file, before); err != nil {
			return nil, err
		}
		if unpacked, err = t.unpackedHash(ctx, c); err != nil {
			return nil, err
		}
	}

	var r state.Record
	var fresh bool
	err = s.Watcher.Save(ctx, func(tx state.Tx) (err error) {
		if r, err = t.recognise(tx, c, unpacked); err != nil || r.State != "" && r.Missing.IsZero() && r.At.Path != t.file.Path {
			return err
		}
		if fresh = r.State == "" || r.Hash == "" && s.owes(r); fresh {
			r = state.Record{Version: r.Version, Hash: c.Hash, State: ledger.Waiting, Started: time.Now()}
			if old {
				r.State, r.Reason = ledger.Skipped, state.TooOld
			}
		}
		if r.State == ledger.Failed && !r.Missing.IsZero() && r.Reason == state.Vanished {
			r.State, r.Reason = ledger.Waiting, ""
		}
		r.At, r.Missing, r.Removed = t.file, time.Time{}, false
		return tx.Put(r)
	})
	if err != nil || r.At.Path != t.file.Path {
		return nil, err
	}
	t.record, t.key, t.resumed = &r, state.KeyOf(r.Version), !fresh
	if fresh && old {
		s.Watcher.Counters.Add(ledger.Skipped, 1, r.Size)
	} else if fresh && c.Grew {
		s.growthWarnings.Warn("the file has grown since it was read", r.Path, errGrew)
	}
	if r.Packed {
		return nil, nil
	}
	return c.Data, nil
}

// unpackedHash inflates a compressed file only if it may be a missing one.
func (t *task) unpackedHash(ctx context.Context, c Examined) (string, error) {
	if c.Unpacked == nil {
		return "", nil
	}
	var stray state.Record
	err := t.of.Watcher.Store.View(ctx, func(tx state.Tx) (err error) {
		stray, err = tx.Stray(t.strayQuery())
		return err
	})
	if err != nil || stray.State == "" {
		return "", err
	}
	return c.Unpacked()
}

// recognise finds the file's record: that of its own name, or else that of a file
// that rotation has renamed or compressed. A new file's has only its Version.
func (t *task) recognise(tx state.Tx, c Examined, unpacked string) (state.Record, error) {
	v := t.version()
	// Most files end here, after one question.
	if recalled, err := tx.Recalls(v); err != nil || !recalled {
		return state.Record{Version: v}, err
	}
	own, err := tx.Get(state.KeyOf(v))
	if err == nil && own.Hash != "" && own.Hash != c.Hash {
		v.Revision = c.Hash
		own, err = tx.Get(state.KeyOf(v))
	}
	if own.State == "" {
		own.Version = v
	}
	unread := own.State == "" || own.State == ledger.Waiting && own.Hash == ""
	if err != nil || watch.Remote(v.Path) || !unread && (!own.Missing.IsZero() || own.At.Path == v.Path) {
		own.Packed = false
		return own, err
	}

	stray, err := t.stray(tx, c, unpacked)
	switch {
	case err != nil || stray.State == "":
		return own, err
	case unread && own.State != "":
		err = tx.Delete(state.KeyOf(own.Version))
	}
	return stray, err
}

func (t *task) stray(tx state.Tx, c Examined, unpacked string) (state.Record, error) {
	query := t.strayQuery()
	for _, hash := range []string{c.Hash, unpacked} {
		if query.Hash = &hash; hash == "" {
			continue
		}
		if r, err := tx.Stray(query); err != nil || r.State != "" {
			r.Packed = hash == unpacked
			return r, err
		}
	}
	// A skipped file was never read, and is known by its mtime and size.
	if query.Hash = new(""); c.Unpacked == nil {
		query.Size = &t.file.Size
	}
	return tx.Stray(query)
}

func (t *task) strayQuery() state.StrayQuery {
	return state.StrayQuery{Source: t.of.Name, Modified: t.file.Modified}
}
