package agent

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
)

// outputs are the files that sinks write, which no source may read back.
func (o Options) outputs() (paths []string) {
	for _, opts := range o.Sinks {
		if opts.Output != "" {
			paths = append(paths, opts.Output)
		}
	}
	return paths
}

func (p *pipeline) deliver(ctx context.Context, job *ingest.Job) (ingest.Result, error) {
	result, err := p.worker.Deliver(ctx, job)
	p.totals.addResult(result)
	p.merger.add(result.Item)
	if result.Arrived {
		p.history.add(result.Item)
	}
	return result, err
}

// enterSkipped gives each file its item, unless it has one. That names its sink, for a replay.
func (p *pipeline) enterSkipped(ctx context.Context, items []ledger.Item) error {
	var writes errgroup.Group // side by side, they share commits
	for _, item := range items {
		route, _ := p.routes.named(item.File.Source)
		item.Sink = route.Sink
		writes.Go(func() error { return ledger.IgnoreConflict(ledger.Put(ctx, p.items, p.routes.asItem(item))) })
	}
	return writes.Wait()
}

// deliverFile is the handler of `run`.
func (p *pipeline) deliverFile(ctx context.Context, file *drop.File) (drop.Outcome, error) {
	job := p.routes.job(file)
	result, err := p.deliver(ctx, job)
	if err == nil && !result.Worked && (result.Item.Gone || result.Item.LeftOut()) {
		result, err = p.deliverReturned(ctx, job, result)
	}
	return result.Outcome, cmp.Or(err, result.Err())
}

// deliverReturned sends a version that had failed by being gone, or was left out. The watcher
// offers such a version only when it has come back.
func (p *pipeline) deliverReturned(ctx context.Context, job *ingest.Job, failed ingest.Result) (ingest.Result, error) {
	if _, err := ledger.RequestReplay(ctx, p.items, *failed.Item, ledger.ReplayFailed); err != nil {
		return failed, err
	}
	return p.deliver(ctx, job)
}
