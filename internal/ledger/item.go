package ledger

import (
	"encoding/json"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
)

// State is how far a file version has come.
type State string

// The states of a receipt. Shipped is known only to the edge.
const (
	Waiting State = "waiting"
	Running State = "running"
	Shipped State = "shipped"
	Done    State = "done"
	Failed  State = "failed"
	Skipped State = "skipped"
	// Dismissed is a waiting or failed file that an operator has given up on.
	Dismissed State = "dismissed"
)

// States lists every state, from the least to the most in need of attention.
func States() []State { return []State{Skipped, Done, Shipped, Dismissed, Running, Waiting, Failed} }

// Replay is an operator's request to send something again.
type Replay string

// What a replay sends.
const (
	ReplayFailed  Replay = "failed"
	ReplayRejects Replay = "rejects"
	ReplayAll     Replay = "all"
)

// Item is the ledger's entry for one file version.
type Item struct {
	File drop.Version `json:"file"`
	// Object is set in the cloud.
	Object drop.Object `json:"object,omitzero"`
	// Start is where the first record of a followed file's segment lies.
	Start event.Position `json:"start,omitzero"`
	Stamp Stamp          `json:"stamp"`
	// FirstModified is set if the item stands for several segments. It is the oldest of their
	// mtimes, and File has the newest.
	FirstModified time.Time `json:"firstModified,omitzero"`
	// SHA256 is that of the whole file as it lay on disk, in hex. It is empty if it is not known.
	SHA256 string `json:"sha256,omitzero"`
	// XXH3 stands for the content of a large file, whose SHA256 may be known only at its end.
	XXH3 string `json:"xxh3,omitzero"`

	Sink string `json:"sink,omitzero"`
	// Extra is set on every item of a version but the first. It stays with its sink.
	Extra bool `json:"extra,omitzero"`
	// Others are the sinks that have items of their own for these bytes.
	Others []string `json:"others,omitzero"`

	State State `json:"state"`
	// Error says why the file is waiting, failed or skipped.
	Error string `json:"error,omitzero"`
	// Gone is set if the file failed by not being there.
	Gone bool `json:"gone,omitzero"`
	// Away is set by a watcher on a waiting file whose directory is gone. No ledger stores it.
	Away bool `json:"-"`
	// Archived is set if it failed because its object must first be restored.
	Archived bool `json:"archived,omitzero"`
	// Gap is set for a segment whose bytes were seen on the edge host and could not be sent.
	Gap      bool      `json:"gap,omitzero"`
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	// FirstDelivered is when the file first became done. A replay keeps it.
	FirstDelivered time.Time `json:"firstDelivered,omitzero"`
	// Notes tell people what was decided in reading the file.
	Notes []string `json:"notes,omitzero"`
	// Dismissal is set on a dismissed file, and on a done one whose rejects were accepted.
	Dismissal Dismissal `json:"dismissal,omitzero"`

	// Due is when the item next needs work; zero when it needs none.
	Due time.Time `json:"due,omitzero"`
	// Lease is until when a running item belongs to its holder. It is zero where
	// the lock on the data directory is the lease.
	Lease time.Time `json:"lease,omitzero"`
	// Tries and Crashes count attempts since the last progress.
	Tries   int `json:"tries,omitzero"`
	Crashes int `json:"crashes,omitzero"`
	// RefusedAt is when the sink last refused the file's records and took no others to compare with.
	RefusedAt time.Time `json:"refusedAt,omitzero"`

	// Settings are those of the last claim. Their framing is that of the first, and gives
	// record numbers their meaning.
	Settings   json.RawMessage `json:"settings,omitzero"`
	Generation int             `json:"generation,omitzero"`
	// IgnoreEdge is set if the last replay was to leave out the settings that came with the object.
	IgnoreEdge bool `json:"ignoreEdge,omitzero"`
	// Replay is a request that the next claim carries out.
	Replay     Replay     `json:"replay,omitzero"`
	Checkpoint Checkpoint `json:"checkpoint,omitzero"`
}

// Dismissal is an operator's decision to give up on a file, or on its rejects.
type Dismissal struct {
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// ID is the item's key in a Store.
func (i *Item) ID() drop.ID {
	id := i.File.ID()
	if i.Extra {
		id.Version += "@" + i.Sink
	}
	return id
}

// ExtraFor returns a new item that takes i's version to another sink.
func (i *Item) ExtraFor(sink string) *Item {
	return &Item{
		File: i.File, Object: i.Object, Start: i.Start, SHA256: i.SHA256, XXH3: i.XXH3, Gap: i.Gap, IgnoreEdge: i.IgnoreEdge,
		Checkpoint: Checkpoint{Position: i.Start}, Sink: sink, Extra: true, Others: append([]string{i.Sink}, i.Others...),
	}
}

// OneOfSeveral reports whether the item's source has had more than one sink, so that messages should name it.
func (i *Item) OneOfSeveral() bool { return i.Extra || len(i.Others) > 0 }

// HasOtherContent reports whether the item is known to be for other bytes than those with these hashes, which may be empty.
func (i *Item) HasOtherContent(sha256, xxh3 string) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(sha256, i.SHA256) || differ(xxh3, i.XXH3)
}

// Clean reports whether the file is done with no rejects.
func (i *Item) Clean() bool { return i.State == Done && i.Checkpoint.Counts.Rejected == 0 }

// OpenRejects reports whether the file has rejects that nobody has accepted.
func (i *Item) OpenRejects() bool { return i.Checkpoint.Counts.Rejected > 0 && i.Dismissal.At.IsZero() }

// LeftOut reports whether the watcher of `run` has skipped the file without reading it. If that
// watcher offers the file after all, as it does if the file comes back, the item gives way.
func (i *Item) LeftOut() bool { return i.State == Skipped && i.Settings == nil && i.Object.Key == "" }

// Ended reports whether only a replay would send anything more.
func (i *Item) Ended() bool { return i.State != Waiting && i.State != Running }

// Stamp names one write of an item. Token changes whenever the item changes
// hands, and Serial rises with every write.
type Stamp struct {
	Token  string `json:"token"`
	Serial int64  `json:"serial"`
}

// Checkpoint is all that a later claim needs to go on without loss or repeat.
type Checkpoint struct {
	// Position is the place up to which every record is accounted for.
	Position event.Position `json:"position,omitzero"`
	// Settled holds the records beyond Position that are accounted for too.
	Settled event.Ranges `json:"settled,omitzero"`
	// Legacy says that these record numbers are from format 1, whose reader cut some files otherwise.
	Legacy bool `json:"legacy,omitzero"`
	// Uncounted holds those of Settled among which only the sink's answers were counted, as
	// format 1 did. The item's stored filters tell what became of the others.
	Uncounted event.Ranges `json:"uncounted,omitzero"`
	Counts    Counts       `json:"counts,omitzero"`
	Rejects   Pages        `json:"rejects,omitzero"`
	// Found lists the fields that filters have met, for as long as they have kept no record.
	Found []string `json:"found,omitzero"`
	// Hash is how far the SHA-256 of a file that came without one has been computed.
	Hash PartialHash `json:"hash,omitzero"`

	// Checking is how far the check of allOrNothing, or of RedoEncoding, has come, and Checked that it passed.
	Checking event.Position `json:"checking,omitzero"`
	Checked  bool           `json:"checked,omitzero"`

	// Redo holds the rejects that a replay is sending again. All other records
	// up to number RedoUntil are accounted for already.
	Redo      Pages `json:"redo,omitzero"`
	RedoUntil int64 `json:"redoUntil,omitzero"`
	// RedoEncoding, if set, is the encoding with which the rejects are read this time.
	RedoEncoding *string `json:"redoEncoding,omitzero"`
}

// PartialHash is the state of a SHA-256 after the first Size bytes.
type PartialHash struct {
	Size  int64  `json:"size"`
	State []byte `json:"state"`
}

// Counts are records by outcome. For a finished file, Delivered, Filtered and Rejected add up to Read.
type Counts struct {
	Read      int64 `json:"read"`
	Delivered int64 `json:"delivered"`
	Filtered  int64 `json:"filtered"`
	Rejected  int64 `json:"rejected"`
	// Marked counts those of the delivered events that carry @collect.error.
	Marked int64 `json:"marked"`
}

// Plus returns the sum of c and d.
func (c Counts) Plus(d Counts) Counts {
	return Counts{c.Read + d.Read, c.Delivered + d.Delivered, c.Filtered + d.Filtered, c.Rejected + d.Rejected, c.Marked + d.Marked}
}

// Pages are the pages of rejects numbered from First up to, but without, Next.
type Pages struct {
	First int `json:"first,omitzero"`
	Next  int `json:"next,omitzero"`
	// Samples counts the rejects in them that kept their sample.
	Samples int `json:"samples,omitzero"`
}
