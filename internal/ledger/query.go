package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/drop"
)

// Query selects items. A zero field selects all.
type Query struct {
	// Path is one exact path.
	Path         string
	Source, Host string
	States       []State
	// Since <= mtime < Until. A merged item matches if any of its segments may.
	Since, Until time.Time
	// DueBy selects the items that need work at this time.
	DueBy time.Time
	// Rejected selects the items that have rejects.
	Rejected bool
	// Segments selects the items of followed files.
	Segments bool
}

// Matches reports whether q selects item.
func (q Query) Matches(item Item) bool {
	return q.selects(item.File) &&
		(q.Until.IsZero() || cmp.Or(item.FirstModified, item.File.Modified).Before(q.Until)) &&
		(len(q.States) == 0 || slices.Contains(q.States, item.State)) &&
		(q.DueBy.IsZero() || !item.Due.IsZero() && !item.Due.After(q.DueBy)) &&
		(!q.Rejected || item.Checkpoint.Counts.Rejected > 0)
}

func (q Query) selects(v drop.Version) bool {
	return (!q.Segments || v.Stream != "") &&
		(q.Path == "" || q.Path == v.Path) &&
		(q.Source == "" || q.Source == v.Source) &&
		(q.Host == "" || q.Host == v.Host) &&
		(q.Since.IsZero() || !v.Modified.Before(q.Since))
}

// OldestFirst orders items by mtime, then by path and place in the file.
func OldestFirst(a, b Item) int {
	return cmp.Or(a.File.Modified.Compare(b.File.Modified), cmp.Compare(a.File.Path, b.File.Path), cmp.Compare(a.File.Offset, b.File.Offset))
}
