package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/transform"
)

// prepare runs within the claiming write. It gives the item its settings, and carries out
// a requested replay. It leaves both to a later claim if there is an obstacle.
func (a *attempt) prepare(item *ledger.Item) {
	if a.job.Watched {
		item.Due = time.Time{}
	}
	item.SHA256 = cmp.Or(item.SHA256, a.job.SHA256)
	a.replayed = item.Replay != ""
	a.obstacle = a.choosePlan(item)
}

func (a *attempt) choosePlan(item *ledger.Item) error {
	source, known := a.Sources[a.job.sourceName()]
	if item.Sink == "" {
		item.Others = a.job.Others
	}
	sink := source.SinkFor(item, a.job.Others...)
	item.Sink = cmp.Or(sink, item.Sink)
	switch {
	case a.job.Gap != "":
		item.Gap = true
		return faultf("%s", a.job.Gap)
	case sink == "" && len(source.Sinks) > 0:
		return fmt.Errorf("source %s no longer has the sink %s; add it again, or dismiss the file", a.job.Source, item.Sink)
	case !known || a.Sinks[sink] == nil:
		return fmt.Errorf("the config has no source %q with a sink", a.job.Source)
	case a.job.Unreadable != nil:
		return a.job.Unreadable
	case a.job.hasOtherObject(item):
		return errOtherObject
	}
	file := a.job.File
	if item.IgnoreEdge && !file.Decoded {
		file.Settings = nil
	}
	today, err := a.plans.get(file, source.Settings)
	if err != nil {
		return err
	}
	a.plan = today.forFile(a.job.File)

	stored, changed := today.Settings, item.Settings != nil && !bytes.Equal(item.Settings, today.json)
	if changed {
		stored = Settings{}
		if err := json.Unmarshal(item.Settings, &stored); err != nil {
			return fmt.Errorf("the file's stored settings: %w", err)
		}
	}
	if item.Replay != "" {
		rewind(item, &stored, today.Settings)
	}
	for _, note := range today.notes {
		addNote(item, note)
	}
	if a.plan.chain.Private() && a.job.Object.Key != "" && a.job.Host != "" {
		addNote(item, noteRawInBucket)
	}
	// Record numbers mean something only under the framing that they were counted with.
	a.plan.Decode, item.Settings = stored.Decode, today.json
	a.plan.Decode.Legacy = item.Checkpoint.Legacy
	if changed {
		kept := a.plan.Settings
		if len(item.Checkpoint.Uncounted) > 0 {
			kept.Transform = stored.Transform
		}
		item.Settings = kept.JSON()
	}
	if len(item.Checkpoint.Uncounted) == 0 {
		return nil
	}
	chain, err := transform.New(stored.Transform)
	if err == nil {
		a.storedChain = chain.For(a.job.Modified)
	}
	return err
}

// rewind sets item's checkpoint for its replay. One that starts over takes today's framing.
func rewind(item *ledger.Item, stored *Settings, today Settings) {
	old, what := item.Checkpoint, item.Replay
	// Page numbers are never reused, so that the old rejects can be read meanwhile.
	start := ledger.Checkpoint{Position: item.Start, Rejects: ledger.Pages{First: old.Rejects.Next, Next: old.Rejects.Next}}
	item.Started, item.Replay = time.Now(), ""

	switch {
	case what == ledger.ReplayRejects:
		// Rejects are known by number, so the records must be cut as they were.
		start.Counts, start.Redo, start.RedoUntil, start.Checked = old.Counts, old.Rejects, old.Position.Records, true
		start.Legacy = old.Legacy
		if today.Decode.Encoding != stored.Decode.Encoding {
			start.RedoEncoding, start.Checked = &today.Decode.Encoding, false
		}
		item.Checkpoint = start
	case what == ledger.ReplayFailed && old.Counts.Delivered > 0 && bytes.Equal(toJSON(stored.Decode), toJSON(today.Decode)):
		// The records are the same ones, so those that arrived need not go again.
	default:
		if what == ledger.ReplayAll || old.Counts.Delivered > 0 {
			item.Generation++
		}
		item.Checkpoint, item.Notes, stored.Decode = start, nil, today.Decode
	}
}

// Notes are bounded, since every checkpoint writes them again.
const (
	maxNotes    = 24
	maxNoteSize = 400
)

// addNote reports whether the note is new.
func addNote(item *ledger.Item, note string) bool {
	note = event.Clip(note, maxNoteSize)
	if len(item.Notes) >= maxNotes || slices.Contains(item.Notes, note) {
		return false
	}
	item.Notes = append(slices.Clip(item.Notes), note)
	return true
}
