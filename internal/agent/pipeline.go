package agent

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/sqlite"
	"github.com/snapship/snapship/internal/ship"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/trackers"
)

// pipeline is the watcher and its destination, for one version of the options.
type pipeline struct {
	*process
	opts    Options
	watcher *watch.Watcher
	routes  routes
	// moved has the present names of each source and host.
	moved map[ledger.Origin]ledger.Origin
	// items is the ledger of `run`, or that of what `ship` holds back. It is nil in a dry run.
	items *sqlite.Store
	// worker and merger are set if files go to sinks, and shipper if they go to S3.
	worker  *ingest.Worker
	merger  *merger
	shipper *ship.Shipper
	// close may be called more than once.
	close func() error
}

// ledgerPath is where a command keeps its items. `ship` has one only for a file that it did not
// ship whole: a dismissed one, or a decoded one that failed or has rejects.
func ledgerPath(dataDirectory string, purpose state.Purpose) string {
	if purpose == state.Ship {
		return filepath.Join(dataDirectory, "ledger-ship.db")
	}
	return filepath.Join(dataDirectory, "ledger.db")
}

// openPipeline opens the destination. The pipeline has no watcher yet.
func (pr *process) openPipeline(opts Options) (*pipeline, error) {
	p := &pipeline{process: pr, opts: opts, close: func() error { return nil }}
	if opts.DryRun != nil {
		return p, nil
	}
	sinks, err := sink.NewAll(opts.Sinks)
	if err != nil {
		return nil, OptionError{err}
	}
	if p.items, err = sqlite.Open(ledgerPath(opts.Watch.DataDirectory, opts.Purpose)); err != nil {
		return nil, err
	}
	if opts.Purpose == state.Ship {
		p.shipper = opts.newShipper(p.items)
	} else {
		p.worker = &ingest.Worker{Ledger: p.items, Sources: opts.Sources, Sinks: sinks, Secrets: opts.Secrets, Log: opts.Log, Exclusive: true}
		p.merger = newMerger(p.items, opts)
	}
	p.close = sync.OnceValue(func() error {
		for _, s := range sinks {
			s.Close()
		}
		return p.items.Close()
	})
	return p, nil
}

// openWatcher stores the config's routes only once the watcher has accepted that config.
func (p *pipeline) openWatcher(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx) // a stop is no fault
	plan, err := p.planRoutes(ctx)
	if err != nil {
		return err
	}
	if p.watcher, err = watch.New(plan.watch, p.command(), trackers.New); err != nil {
		return OptionError{err}
	}
	p.routes, p.moved = plan.Routes, plan.moved
	return p.applyRoutes(ctx, plan)
}

// smallFilesPerWorker sets both the memory that a backlog of small files takes, and its rate to a distant sink.
const smallFilesPerWorker = 96

// command tells the watcher where its files go.
func (p *pipeline) command() watch.Command {
	c := watch.Command{Store: p.store, Log: p.opts.Log, Once: p.opts.Once, KeepTrying: p.opts.KeepTrying, Dismissed: p.dismissed, Delivered: p.delivered}
	switch {
	case p.worker != nil:
		c.Handler, c.Skipped, c.Ignore = p.deliverFile, p.enterSkipped, p.opts.outputs()
		c.SmallFiles = watch.DefaultSmallFiles
		for _, s := range p.opts.Sinks {
			c.SmallFiles = max(c.SmallFiles, smallFilesPerWorker*s.Workers)
		}
	case p.shipper != nil:
		c.Handler, c.SmallFiles = p.upload, smallUploads
	default:
		c.Handler, c.DryRun, c.Dismissed, c.Delivered = p.listOneAtATime(), true, nil, nil
	}
	return c
}

func (p *pipeline) dismissed(ctx context.Context, v drop.Version) bool {
	item, err := p.items.Get(ctx, p.routes.itemID(v))
	return err == nil && item.State == ledger.Dismissed
}

func (p *pipeline) delivered(ctx context.Context, v drop.Version, hash string) bool {
	item, err := p.items.Get(ctx, p.routes.itemID(v))
	return err == nil && item.Clean() && (item.SHA256 == hash || item.XXH3 == hash)
}

// listOneAtATime is the handler of a dry run.
func (p *pipeline) listOneAtATime() watch.Handler {
	var mu sync.Mutex
	return func(_ context.Context, file *drop.File) (drop.Outcome, error) {
		mu.Lock()
		defer mu.Unlock()
		return drop.Done, p.opts.DryRun(p.routes.job(file).File)
	}
}

// run watches until ctx is done or, with Once, until there is no more to do.
func (p *pipeline) run(ctx context.Context) (watch.Summary, error) {
	if p.opts.DryRun != nil {
		return p.watcher.Run(ctx)
	}
	for from, to := range p.moved {
		p.history.rename(from, to)
	}
	p.history.begin(p.origins())
	var beside sync.WaitGroup
	defer beside.Wait()
	besideCtx, stop := context.WithCancel(ctx)
	defer stop()
	beside.Go(func() { p.monitor(besideCtx) })
	if p.opts.Once {
		return p.runOnce(ctx)
	}
	if p.worker != nil {
		beside.Go(func() { p.serveReplays(besideCtx) })
		beside.Go(func() { p.merger.keepMerging(besideCtx) })
	} else {
		beside.Go(func() { p.keepBeating(besideCtx) })
	}
	return p.watcher.Run(ctx)
}

func (p *pipeline) runOnce(ctx context.Context) (watch.Summary, error) {
	files, err := p.watcher.Run(ctx)
	switch {
	case err != nil || ctx.Err() != nil:
	case p.worker != nil:
		// Replays come last, so that those requested during the pass are sent too. There is no later chance.
		err = p.replayDue(ctx, time.Now().AddDate(1, 0, 0))
		p.merger.mergeAll(ctx)
	default:
		p.beat(ctx)
	}
	p.logOverdue(map[string]bool{})
	return files, err
}

// origins are the sources that are watched: `ship` leaves those in buckets to the functions.
func (p *pipeline) origins() (origins []ledger.Origin) {
	for _, loop := range p.watcher.Loops {
		route, _ := p.routes.named(loop.Name)
		origin := ledger.Origin{Source: route.Source, Host: p.opts.Watch.Host}
		if _, configured := p.opts.Expected[origin.Source]; configured && !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins
}
