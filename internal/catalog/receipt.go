package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/ledger"
)

// Receipt is what a user is told about one file version, or one followed file.
type Receipt struct {
	Source   string       `json:"source"`
	Host     string       `json:"host"`
	Path     string       `json:"path"`
	Modified time.Time    `json:"modified"`
	Size     int64        `json:"size"`
	Sink     string       `json:"sink"`
	State    ledger.State `json:"state"`
	ledger.Counts
	Started  *time.Time `json:"started"`
	Finished *time.Time `json:"finished"`
	Error    string     `json:"error"`
}

// Receipts sums up items, oldest file first. The segments of a followed file become
// one receipt. A missing segment is reported as a gap.
func Receipts(items []ledger.Item) []Receipt {
	type stream struct{ source, host, id string }
	streams := map[stream][]ledger.Item{}
	var receipts []Receipt
	for _, item := range items {
		if file := item.File; file.Stream != "" {
			key := stream{file.Source, file.Host, file.Stream}
			streams[key] = append(streams[key], item)
		} else {
			receipts = append(receipts, receiptOf(item))
		}
	}
	for _, segments := range streams {
		receipts = append(receipts, join(segments))
	}
	slices.SortFunc(receipts, func(a, b Receipt) int {
		return cmp.Or(a.Modified.Compare(b.Modified), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Host, b.Host))
	})
	return receipts
}

func receiptOf(i ledger.Item) Receipt {
	return Receipt{
		Source: i.File.Source, Host: i.File.Host, Path: i.File.Path,
		Modified: i.File.Modified.UTC(), Size: i.File.Offset + i.File.Size,
		Sink: i.Sink, State: i.State, Counts: i.Checkpoint.Counts,
		Started: optional(i.Started), Finished: optional(i.Finished), Error: i.Error,
	}
}

func optional(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	t = t.UTC()
	return &t
}

// join gives a followed file the counts of all its segments, and the state of the worst.
func join(segments []ledger.Item) Receipt {
	slices.SortFunc(segments, func(a, b ledger.Item) int { return cmp.Compare(a.File.Offset, b.File.Offset) })
	gravity := func(s ledger.State) int { return slices.Index(ledger.States(), s) }

	joined := receiptOf(segments[len(segments)-1])
	joined.Counts, joined.Started = ledger.Counts{}, optional(segments[0].Started)
	var gaps []string
	end := segments[0].File.Offset
	for _, segment := range segments {
		if segment.File.Offset > end {
			gaps = append(gaps, fmt.Sprintf("%d-%d", end, segment.File.Offset))
		}
		end = segment.File.Offset + segment.File.Size
		joined.Counts = joined.Plus(segment.Checkpoint.Counts)
		if gravity(segment.State) > gravity(joined.State) {
			joined.State, joined.Error = segment.State, segment.Error
		}
	}
	if len(gaps) > 0 {
		if joined.State != ledger.Failed {
			joined.State = ledger.Waiting
		}
		joined.Error = strings.TrimSuffix("bytes "+strings.Join(gaps, ", ")+" have not arrived; "+joined.Error, "; ")
	}
	if joined.State == ledger.Waiting || joined.State == ledger.Running {
		joined.Finished = nil
	}
	return joined
}
