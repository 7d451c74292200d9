package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/snapship/snapship/internal/ledger"
)

// A file version has one item for each of its sinks. The first has the version's own key,
// and follows the config if its sink is replaced. The others are extra items, keyed by sink.

// SinkFor returns the sink that item goes to today, or "" if the source has none for it.
func (s Source) SinkFor(item *ledger.Item, taken ...string) string {
	if slices.Contains(s.Sinks, item.Sink) {
		return item.Sink
	}
	for _, name := range s.Sinks {
		if !item.Extra && !slices.Contains(item.Others, name) && !slices.Contains(taken, name) {
			return name
		}
	}
	return ""
}

// Split returns a job for each sink of a version that is new, and else only job itself. It
// stores the extra items first, so that no crash can leave a sink without one.
func (w *Worker) Split(ctx context.Context, job Job) ([]Job, error) {
	sinks := w.Sources[job.sourceName()].Sinks
	if len(sinks) < 2 || job.ExtraSink != "" {
		return []Job{job}, nil
	}
	if err := w.makeComparable(ctx, &job); err != nil {
		return nil, err
	}
	first, err := w.Ledger.Get(ctx, job.ID())
	isNew := errors.Is(err, ledger.ErrNotFound)
	switch {
	case err != nil && !isNew:
		return nil, err
	case first.HasOtherContent(job.SHA256, job.XXH3) && job.Revision != job.revision():
		job.Revision = job.revision()
		return w.Split(ctx, job)
	case isNew && job.Skip != "", !isNew && (first.Sink != "" || first.Ended()):
		return []Job{job}, nil
	}
	job.Skip, job.Others = "", sinks[1:]
	jobs := []Job{job}
	for i, name := range sinks[1:] {
		job.ExtraSink, job.Others = name, slices.Concat(sinks[:i+1], sinks[i+2:])
		err := ledger.Enter(ctx, w.Ledger, *job.newItem(), "it has not been tried yet")
		if ledger.IgnoreConflict(err) != nil {
			return nil, err
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

// Lacks reports whether `replay --all --sink` is to make an item for a sink from this one.
// Each version has one item that can say so, or it would be sent twice.
func (s Source) Lacks(item *ledger.Item, sink string) bool {
	standsForVersion := !item.Extra || len(item.Others) == 0
	return standsForVersion && slices.Contains(s.Sinks, sink) && s.SinkFor(item) != sink && !slices.Contains(item.Others, sink)
}

// Replays reports whether a replay to one sink, or to all if that is "", takes item. It takes
// none whose sink has left the source. A config without the source's sinks cannot tell that.
func (s Source) Replays(item *ledger.Item, sink string) bool {
	today := s.SinkFor(item)
	if sink != "" {
		return today == sink
	}
	return today != "" || len(s.Sinks) == 0
}
