package ship

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
)

// edge returns nil for a source whose files are shipped as they are.
func (s *Shipper) edge(source string) (*ingest.Edge, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.edges[source]; ok {
		return known, nil
	}
	configured, ok := s.opts.Sources[source]
	if !ok && s.opts.Sources != nil {
		return nil, fmt.Errorf("the config has no source %q, so it is not known what may leave this host", source)
	}
	made, err := ingest.NewEdge(configured.Settings, s.opts.Secrets)
	if err == nil {
		s.edges[source] = made
	}
	return made, err
}

// shipDecoded uploads a file's finished records. held is what is remembered of it, if this is a
// replay, and records the number that it must have, or -1.
func (s *Shipper) shipDecoded(ctx context.Context, edge *ingest.Edge, file drop.File, held ledger.Item, records int64) (drop.Outcome, error) {
	if file.XXH3 != "" { // the function never sees the file's own bytes, so the label must have their SHA-256
		if err := file.HashFirst(ctx); err != nil {
			return drop.Waiting, err
		}
	}
	out, report := edge.Decode(file, records)
	outcome, err := s.ship(ctx, out)
	if err != nil || file.Gap != "" {
		return outcome, err
	}
	held.SHA256, held.XXH3 = file.SHA256, file.XXH3
	held.File, held.Start, held.Settings = file.Version, file.Start, s.opts.Sources[file.Source].Framing()
	held.Dismissal = ledger.Dismissal{}
	held.State, held.Error, held.Checkpoint.Counts, held.Finished = ledger.Done, "", report.Counts, time.Now()
	held.Checkpoint.Counts.Delivered = 0 // which only the cloud can tell
	switch {
	case report.Fault != "":
		outcome, held.State, held.Error = drop.Failed, ledger.Failed, report.Fault
	case report.Counts.Rejected > 0:
		outcome, held.Error = drop.Rejected, fmt.Sprintf("rejects stay on this host; the first is at line %d: %s", report.Reject.Line, report.Reject.Reason)
	case held.Stamp == ledger.Stamp{}:
		return outcome, nil
	}
	if err := s.hold(ctx, held); err != nil {
		return drop.Waiting, fmt.Errorf("noting what was held back: %w", err)
	}
	return outcome, nil
}

// hold stores item in place of any earlier one.
func (s *Shipper) hold(ctx context.Context, item ledger.Item) error {
	if s.opts.Held == nil {
		return nil
	}
	earlier, err := s.opts.Held.Get(ctx, item.ID())
	if err != nil && !errors.Is(err, ledger.ErrNotFound) {
		return err
	}
	item.Stamp = earlier.Stamp
	return ledger.Put(ctx, s.opts.Held, item)
}

// Replay ships a file again of which something was held back. The function then sends what is missing.
func (s *Shipper) Replay(ctx context.Context, file drop.File, held ledger.Item, what ledger.Replay) (drop.Outcome, error) {
	edge, err := s.edge(file.Source)
	if err != nil {
		return drop.Waiting, err
	}
	if err := file.HashFirst(ctx); err != nil {
		return drop.Waiting, err
	}
	if edge == nil && held.State == ledger.Dismissed {
		outcome, err := s.Ship(ctx, file)
		if err != nil {
			return outcome, err
		}
		return outcome, s.hold(ctx, ledger.Item{
			File: held.File, SHA256: file.SHA256, XXH3: file.XXH3, State: ledger.Done, Started: held.Started, Finished: time.Now(),
		})
	}
	if edge == nil {
		return drop.Waiting, errors.New("its source no longer removes anything; change the file's mtime to ship it as it is")
	}
	records := int64(-1)
	if what != ledger.ReplayAll && held.State == ledger.Done {
		if !bytes.Equal(held.Settings, s.opts.Sources[file.Source].Framing()) {
			return drop.Waiting, ingest.ErrOtherRecords
		}
		records = held.Checkpoint.Counts.Read
	}
	file.Pass, file.Resend = time.Now().UnixMilli(), what == ledger.ReplayAll
	return s.shipDecoded(ctx, edge, file, held, records)
}
