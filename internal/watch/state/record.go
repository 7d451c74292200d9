// Package state defines what a watcher remembers of each file, and the Store that keeps it.
// It may import content, disk, ledger and the leaves, and no database: config links it.
package state

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
)

// Purpose is the command that files are watched for. Each has a state of its own.
type Purpose string

// The commands that watch.
const (
	Ship Purpose = "ship"
	Run  Purpose = "run"
)

// Record is what is remembered of one file version, or of one followed file.
type Record struct {
	// Version never changes for a whole file. For a followed file it is the segment
	// under way, which is empty while there is none.
	drop.Version
	// Hash is that of the version's bytes. It is empty if they were never read. For a large
	// file it is an XXH3 until the file has ended, and Hashed then takes its place.
	Hash string
	// Hashed is the SHA-256 that goes with such an XXH3, once it is known. No Store keeps it.
	Hashed string
	// Tail is set for a followed file.
	Tail *Tail

	// At is where the file was last seen, and Packed that rotation has compressed it there.
	At     disk.File
	Packed bool
	// Missing is since when the file has not been there. Removed means that no other file can be
	// this one: afterRead took it, or it was never read.
	Missing time.Time
	Removed bool

	State ledger.State
	// Reason says why the file is waiting, failed or skipped. Error is the text of a fault
	// that has no Reason; it is only ever shown.
	Reason Reason
	Error  string
	// Clean means that exactly these bytes arrived, so that afterRead may act.
	Clean             bool
	Started, Finished time.Time
}

// SHA256 is that of a whole file, in hex. It is empty if the record does not hold it.
func (r *Record) SHA256() string {
	if !content.IsSHA256(r.Hash) {
		return r.Hashed
	}
	return r.Hash
}

// XXH3 is the record's Hash, if that is an XXH3.
func (r *Record) XXH3() string {
	if !content.IsXXH3(r.Hash) {
		return ""
	}
	return r.Hash
}

// Item is the record in the form of a receipt.
func (r Record) Item() ledger.Item {
	return ledger.Item{
		File: r.Version, SHA256: r.SHA256(), XXH3: r.XXH3(), State: r.State, Error: cmp.Or(r.Error, r.Reason.Text()),
		Started: r.Started, Finished: r.Finished,
	}
}

// Key names a Record.
type Key struct{ Source, Path, Version string }

// KeyOf is the key of the record that covers v.
func KeyOf(v drop.Version) Key {
	if v.Stream != "" {
		return Key{v.Source, v.Path, "s" + v.Stream}
	}
	return Key{v.Source, v.Path, v.Name()}
}

// Live reports whether a watcher needs the record at hand when it starts.
func (r Record) Live() bool {
	if r.Tail != nil {
		return !r.Tail.Closed
	}
	return r.Missing.IsZero() || r.State == ledger.Waiting
}

// Store keeps records durably. It is safe for concurrent use.
type Store interface {
	// Update runs change atomically, and returns once it is safe against power loss.
	// It may run change more than once; the last run counts.
	Update(ctx context.Context, change func(Tx) error) error
	// Read reads what has been committed.
	Read(ctx context.Context) Reader
	// Live yields the live records of a source.
	Live(ctx context.Context, source string) iter.Seq2[Record, error]
	// Closed yields the followed files that are no longer looked for, and whose last mtime is in the second of this one.
	Closed(ctx context.Context, source string, modified time.Time) iter.Seq2[Record, error]
	// All yields every record. If states are given, it may leave out those in other states.
	All(ctx context.Context, states ...ledger.State) iter.Seq2[Record, error]
	// Purpose is the command whose files these are.
	Purpose() Purpose
}

// Reader looks up single records. One that is not there has no State.
type Reader interface {
	Get(Key) (Record, error)
	// Stray gives a record that is missing but not removed.
	Stray(StrayQuery) (Record, error)
	// Begun reports whether a watch has ever started.
	Begun(name string) (bool, error)
}

// Tx reads and changes a Store.
type Tx interface {
	Reader
	Put(Record) error
	Delete(Key) error
	// AddUnread, SetHash and End are the three writes that nearly every snapshot needs. Each does what
	// Get and Put could, in one short statement: with small files, the state is most of the work.
	//
	// AddUnread saves the record of a file that has not been read, unless its key has one that says more.
	AddUnread(Key, Record) (added bool, err error)
	// SetHash gives such a record the hash of its file, unless that may be a Stray.
	SetHash(Key, Record) (set bool, err error)
	// End saves what the end of a hand-over changes in a record.
	End(Key, Record) error
	// EndSkipped makes a record Ended if it is still skipped. It keeps its Reason.
	EndSkipped(Key) error
	// Begin notes that a watch has started.
	Begin(name string) error
	// Prune deletes the records of a source that have been missing since before a time.
	Prune(source string, before time.Time) error
}

// StrayQuery asks for a snapshot of which a file may be the rotated form.
type StrayQuery struct {
	Source string
	// Modified is the file's mtime. One in whole seconds matches all of that second,
	// since some compressors keep no more.
	Modified int64
	// Hash and Size, if set, must be the record's.
	Hash *string
	Size *int64
	// Offset is how many such records to pass over.
	Offset int
}
