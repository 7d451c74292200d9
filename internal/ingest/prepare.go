package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/transform"
)

const noteEarlierFraming = "the file is read with the mode and encoding of its first try; a replay of the whole file uses the present ones"

// prepare runs within the claiming write. It gives the item its settings, and carries out
// a requested replay. It leaves both to a later claim if there is an obstacle.
func (a *attempt) prepare(item *ledger.Item) {
	if a.job.Watched {
		item.Due = time.Time{}
	}
	item.SHA256, item.XXH3 = cmp.Or(item.SHA256, a.job.SHA256), cmp.Or(item.XXH3, a.job.XXH3)
	a.replayed = item.Replay != ""
	if item.Sink == "" || a.job.Watched { // a watcher gives a waiting file to the sinks of today
		item.Others = a.job.Others
	}
	source := a.Sources[a.job.sourceName()]
	a.parser, a.ordered = source.Parser, source.Ordered
	sink := source.SinkFor(item, a.job.Others...)
	item.Sink, item.Gap = cmp.Or(sink, item.Sink), item.Gap || a.job.Gap != ""
	a.obstacle = a.findObstacle(item, &source, sink)
	if a.obstacle == nil {
		a.obstacle = a.choosePlan(item, &source)
	}
}

func (a *attempt) findObstacle(item *ledger.Item, source *Source, sink string) error {
	switch {
	case a.job.Gap != "":
		return faultf("%s", a.job.Gap)
	case sink == "" && len(source.Sinks) > 0:
		return fmt.Errorf("source %s no longer has the sink %s; add it again, or dismiss the file", a.job.Source, item.Sink)
	case a.Sinks[sink] == nil:
		return fmt.Errorf("the config has no source %q with a sink", a.job.Source)
	case a.job.Unreadable != nil:
		return a.job.Unreadable
	case a.job.hasOtherObject(item):
		return errOtherObject
	}
	return nil
}

// choosePlan takes today's settings, as far as the item's past allows.
func (a *attempt) choosePlan(item *ledger.Item, source *Source) error {
	edge := a.job.Settings
	if item.IgnoreEdge && !a.job.Decoded {
		edge = nil
	}
	today, err := a.plans.get(a.job.Source, edge, &source.Settings)
	if err != nil {
		return err
	}
	a.plan = today.forFile(&a.job.File)
	if item.Settings != nil || item.Replay != "" {
		err = a.joinStored(item, today)
	} else {
		item.Settings = today.json
	}
	a.plan.Decode.Legacy = item.Checkpoint.Legacy
	for _, note := range today.notes {
		addNote(item, note)
	}
	if a.plan.chain.Private() && a.job.Object.Key != "" && a.job.Host != "" {
		addNote(item, noteRawInBucket)
	}
	return err
}

// joinStored joins today's steps with the framing that the item has stored.
func (a *attempt) joinStored(item *ledger.Item, today *plan) error {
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
	// Record numbers mean something only under the framing that they were counted with.
	if changed && item.Checkpoint.RedoUntil == 0 && !stored.readsLike(today.Settings) {
		addNote(item, noteEarlierFraming)
	}
	a.plan.Decode, item.Settings = stored.Decode, today.json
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
