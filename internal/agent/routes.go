package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/state/statedb"
	"github.com/snapship/snapship/internal/watch/trackers"
)

// routes say what each name in the watcher's state stands for. `run` watches a source once
// for each of its sinks, so that each has its own queue and its own place in every followed
// file. One route goes by the source's name and makes the first items; the others make extra items.
type routes []state.Route

func (rs routes) of(source string) routes {
	return slices.DeleteFunc(slices.Clone(rs), func(r state.Route) bool { return r.Source != source })
}

func (rs routes) sinks() (names []string) {
	for _, r := range rs {
		names = append(names, r.Sink)
	}
	return names
}

// named returns a route, and the sinks of its source's other routes.
func (rs routes) named(name string) (route state.Route, others []string) {
	i := slices.IndexFunc(rs, func(r state.Route) bool { return r.Name == name })
	if i < 0 {
		return state.Route{Name: name, Source: name}, nil
	}
	for _, r := range rs {
		if r.Source == rs[i].Source && r.Name != name {
			others = append(others, r.Sink)
		}
	}
	return rs[i], others
}

func isExtra(r state.Route) bool { return r.Name != r.Source }

// serve reports whether one of a source's routes takes an item of that source to a sink.
func (rs routes) serve(item ledger.Item) bool {
	return slices.ContainsFunc(rs, func(r state.Route) bool { return isExtra(r) == item.Extra && (!item.Extra || r.Sink == item.Sink) })
}

// asItem turns what the watcher knows under a route's name into the item that the ledger would have.
func (rs routes) asItem(item ledger.Item) ledger.Item {
	if r, others := rs.named(item.File.Source); isExtra(r) || len(others) > 0 {
		item.File.Source, item.Sink, item.Extra, item.Others = r.Source, r.Sink, isExtra(r), others
	}
	return item
}

// itemID names the item of a version that the watcher knows under a route's name.
func (rs routes) itemID(v drop.Version) drop.ID {
	item := rs.asItem(ledger.Item{File: v})
	return item.ID()
}

// job returns the job for a file that the watcher has handed over under a route's name.
func (rs routes) job(file *drop.File) *ingest.Job {
	route, others := rs.named(file.Source)
	job := &ingest.Job{File: *file, Others: others, Watched: true}
	if isExtra(route) {
		job.Source, job.ExtraSink = route.Source, route.Sink
	}
	return job
}

// find opens an item's file with the help of any route of its source: the item's own may
// have come or gone since.
func (rs routes) find(ctx context.Context, finder *trackers.Finder, opts watch.Options, store *statedb.DB, v drop.Version) (drop.Opener, error) {
	open, err := finder.Find(ctx, opts, store, v)
	for _, route := range rs.of(v.Source) {
		if isExtra(route) && errors.Is(err, drop.ErrGone) {
			v.Source = route.Name
			open, err = finder.Find(ctx, opts, store, v)
		}
	}
	return open, err
}
