package state

import (
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/content"
)

// Tail is how far a followed file has been read, and how it is recognised.
type Tail struct {
	// Start is the end of all finished segments, and Next that of the one under way. They
	// are the same while a gap is under way.
	Start event.Position `json:"start,omitzero"`
	Next  event.Position `json:"next,omitzero"`
	// Skip is how many bytes were there when the file was skipped.
	Skip int64 `json:"skip,omitzero"`
	// Seen is the greatest length at which the file was seen to hold something unsent.
	Seen int64 `json:"seen,omitzero"`
	// Overwritten is what Seen was when other bytes took the place of the unsent ones.
	Overwritten int64 `json:"overwritten,omitzero"`
	// Complete means that the file, as last seen, holds nothing beyond Next.
	Complete bool `json:"complete,omitzero"`
	// Held is set while an unfinished record follows Next.
	Held Held `json:"held,omitzero"`
	// WaitingSince is when the file last became waiting, or a segment of it was finished.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// Refused holds earlier segments that the sink refuses. Later ones go ahead of them.
	Refused []Segment `json:"refused,omitzero"`

	// Print recognises the file under any name. It is empty if the file is, or cannot be read.
	Print content.Print `json:"print,omitzero"`
	// Latest is the print of all that the file was seen to hold, if that is more. It tells
	// apart files of which only a common banner has been sent.
	Latest content.Print `json:"latest,omitzero"`
	// Birth is when the file at Record.At was created, or zero.
	Birth int64 `json:"birth,omitzero"`
	// Target is where links led from Record.Path when the file was found there.
	Target string `json:"target,omitzero"`
	// FirstModified is the mtime with which the file was found.
	FirstModified int64 `json:"born,omitzero"`
	// Rotated is set on a file that took the name of another, until all archives of that name are decided on.
	Rotated bool `json:"rotated,omitzero"`
	// Horizon is set only by version 1: archives up to this mtime are older than the source.
	Horizon int64 `json:"horizon,omitzero"`

	Role Role `json:"role,omitzero"`
	// CopyOf names the stream that a Copy repeats.
	CopyOf string `json:"copyOf,omitzero"`
	// Closed means that the file is no longer looked for.
	Closed bool `json:"closed,omitzero"`
}

// Role says why a file is tracked.
type Role string

const (
	// Followed is a file whose records are sent.
	Followed Role = ""
	// Copy is a file that repeats the start of a followed one. Rotation may yet truncate that.
	Copy Role = "copy"
	// Ignored is a file that must not be taken for an archive, such as one that is older than the source.
	Ignored Role = "ignored"
)

// Held says since when a record has been unfinished, and how long the file was then.
type Held struct {
	Since  time.Time `json:"since"`
	Length int64     `json:"length"`
}

// Segment is a range of a followed file, and the position of its first record.
type Segment struct {
	Stream   string         `json:"stream"`
	Offset   int64          `json:"offset"`
	Size     int64          `json:"size"`
	Modified time.Time      `json:"modified"`
	Start    event.Position `json:"start"`
}

// HeldBy reports whether a file holds the stream of r. It spares inflating an archive that was only renamed.
func (r Record) HeldBy(l *content.Log) (bool, error) {
	if l.Packed && r.Packed && l.Size == r.At.Size && l.Modified == r.At.Modified {
		return r.Tail.Print.HeadIn(l.Head), nil
	}
	return l.Begins(r.Tail.Print)
}

// Listed reports whether a followed file has a receipt. One that is tracked only to tell it
// from others has none, nor has one that went away before it held a record.
func (r Record) Listed() bool {
	if r.Reason == TemporaryName {
		return r.Missing.IsZero()
	}
	return r.Reason != "" || r.Error != "" || r.Tail.Role == Followed && (r.Missing.IsZero() || r.Offset+r.Size > 0)
}

// Receipted is the version in the receipt of a followed file. For run that is the segment under
// way, since the ledger has the others.
func (r Record) Receipted(purpose Purpose) drop.Version {
	v := r.Version
	if purpose == Ship || r.State == ledger.Skipped {
		v.Offset, v.Size, v.Modified = 0, r.Offset+r.Size, r.At.Time()
	}
	return v
}
