// Package agent is snapship running on a host. It locks the data directory, joins the
// watcher to the sinks (`run`) or to S3 (`ship`), carries out replays and serves metrics.
// It may import every package but config and cli. It links SQLite, so the functions
// must not import it.
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/trackers"
)

// Options say what an Agent watches, and where the files go.
type Options struct {
	Watch watch.Options
	// Purpose chooses between Delivery and Upload.
	Purpose  state.Purpose
	Delivery Delivery
	Upload   Upload

	// Once takes the files that are there at the start, and then ends.
	Once bool
	// DryRun, if set, gets the files instead, one at a time. Nothing is moved or recorded.
	DryRun func(drop.File) error
	// MetricsListen is the address of the Prometheus endpoint, or empty.
	MetricsListen string
	Log           *slog.Logger
}

// OptionError is a fault in the Options, which another try would not mend.
type OptionError struct{ error }

// ErrRunning means that another process is using the data directory.
var ErrRunning = state.ErrLocked

// Agent watches the sources of one host.
type Agent struct {
	opts    Options
	watcher *watch.Watcher
	// deliverer is nil unless files go to sinks.
	deliverer *deliverer
	totals    *totals
	closers   []func() error
}

// Open locks the data directory until Close. It reads no source yet.
func Open(ctx context.Context, opts Options) (*Agent, error) {
	a := &Agent{opts: opts, totals: newTotals()}
	if err := a.open(ctx); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Agent) open(ctx context.Context) error {
	opts, openState := a.opts, state.Open
	if opts.DryRun != nil {
		openState = state.Scratch
	}
	store, err := openState(opts.Watch.DataDirectory, opts.Purpose)
	if err != nil {
		return err
	}
	a.closers = append(a.closers, store.Close)

	command := watch.Command{Store: store, Log: opts.Log, Once: opts.Once}
	switch {
	case opts.DryRun != nil:
		command.Handler, command.DryRun = oneAtATime(opts.DryRun), true
	case opts.Purpose == state.Ship:
		command.Handler, command.SmallFiles = opts.Upload.handler(opts.Log), smallUploads
	default:
		if a.deliverer, err = newDeliverer(opts, store, a.totals); err != nil {
			return err
		}
		a.closers = append(a.closers, a.deliverer.close)
		command.Handler, command.Ignore = a.deliverer.handle, opts.Delivery.outputs()
	}
	command.Handler = a.totals.countingGaps(command.Handler)
	if a.watcher, err = watch.New(opts.Watch, command, trackers.New); err != nil {
		return OptionError{err}
	}
	if opts.MetricsListen == "" {
		return nil
	}
	stop, err := serveMetrics(ctx, opts.MetricsListen, a.Figures)
	if err == nil {
		a.closers = append(a.closers, stop)
	}
	return err
}

func oneAtATime(list func(drop.File) error) watch.Handler {
	var mu sync.Mutex
	return func(_ context.Context, file drop.File) (drop.Outcome, error) {
		mu.Lock()
		defer mu.Unlock()
		return drop.Done, list(file)
	}
}

// Run works until ctx is done or, with Once, until there is no more to do.
func (a *Agent) Run(ctx context.Context) (Summary, error) {
	files, err := a.watch(ctx)
	return a.totals.summary(files), err
}

func (a *Agent) watch(ctx context.Context) (watch.Summary, error) {
	if a.deliverer == nil {
		return a.watcher.Run(ctx)
	}
	if a.opts.Once {
		// Replays come last, so that those requested during the pass are sent too.
		summary, err := a.watcher.Run(ctx)
		if err == nil {
			err = a.deliverer.serveReplays(ctx, true)
		}
		return summary, err
	}
	ctx, cancel := context.WithCancel(ctx)
	replays := make(chan error)
	go func() { replays <- a.deliverer.serveReplays(ctx, false) }()
	summary, err := a.watcher.Run(ctx)
	cancel()
	return summary, cmp.Or(err, <-replays)
}

// Figures say how the work stands. They may be asked for at any time.
func (a *Agent) Figures() watch.Figures { return a.watcher.Figures() }

// Close closes the sinks and the state, and gives up the lock.
func (a *Agent) Close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
