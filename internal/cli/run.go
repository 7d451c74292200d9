package cli

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/sqlite"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
)

func (a *app) runCommand() *cobra.Command {
	return a.watching(&cobra.Command{
		Use:   "run",
		Short: "Watch the sources and deliver straight to the sinks",
		Example: `  snapship run -c /etc/snapship/snapship.yaml
  snapship run --once --timeout 2h    # a backfill; run it again to go on
  snapship run --dry-run`,
	}, state.Run, func(_ context.Context, cfg *config.Config, opts watch.Options, store *state.DB) (destination, error) {
		l, err := a.openLocal(cfg, opts, store)
		if err != nil {
			return destination{}, err
		}
		return destination{watch.Command{Handler: l.handle, Ignore: l.outputs}, l.serveReplays, l.close}, nil
	})
}

// local delivers on this machine. Its maker holds the lock on the data directory.
type local struct {
	worker  *ingest.Worker
	ledger  *sqlite.Store
	opts    watch.Options
	state   *state.DB
	log     *slog.Logger
	outputs []string
}

func ledgerPath(dataDirectory string) string { return filepath.Join(dataDirectory, "ledger.db") }

func (a *app) openLocal(cfg *config.Config, opts watch.Options, store *state.DB) (*local, error) {
	sinks, outputs, err := a.openSinks(cfg)
	if err != nil {
		return nil, err
	}
	// To die of a closed stdout or stderr would be a hard kill, and repeat batches.
	signal.Ignore(syscall.SIGPIPE)
	items, err := sqlite.Open(ledgerPath(opts.DataDirectory))
	if err != nil {
		return nil, err
	}
	worker := &ingest.Worker{Ledger: items, Sources: cfg.Ingest(), Sinks: sinks, Log: a.log, Exclusive: true}
	return &local{worker, items, opts, store, a.log, outputs}, nil
}

// openSinks also returns the files that sinks write, which no source may read back.
func (a *app) openSinks(cfg *config.Config) (sinks map[string]*sink.Sink, outputs []string, err error) {
	all, err := cfg.Sinks(a.secrets(cfg))
	if err != nil {
		return nil, nil, err
	}
	sinks = map[string]*sink.Sink{}
	for name, opts := range all {
		opts.Stdout = eventOutput{a}
		made, err := sink.New(opts)
		if err != nil {
			return nil, nil, wrongCallf("%s: %w", a.configPath, err)
		}
		sinks[name] = made
		if opts.Type == sink.File {
			outputs = append(outputs, opts.Path)
		}
	}
	return sinks, outputs, nil
}

// eventOutput is stdout for sinks. It stops the command once its reader has gone.
type eventOutput struct{ *app }

func (o eventOutput) Write(p []byte) (int, error) {
	n, err := o.Out.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		o.outClosed.Store(true)
		o.stop()
	}
	return n, err
}

func printsEvents(cfg *config.Config) bool {
	all, _ := cfg.Sinks(nil) // an error comes again when the sinks are opened
	return slices.ContainsFunc(slices.Collect(maps.Values(all)), func(o sink.Options) bool { return o.Type == sink.Stdout })
}

func (l *local) close() error {
	for _, s := range l.worker.Sinks {
		s.Close()
	}
	return l.ledger.Close()
}

func (l *local) handle(ctx context.Context, file drop.File) (watch.Outcome, error) {
	job := ingest.Job{File: file, Watched: true}
	result, err := l.worker.Deliver(ctx, job)
	if err == nil && !result.Worked && result.Item.Gone {
		// The watcher offers such a version again only when it has come back.
		if _, err = ledger.RequestReplay(ctx, l.ledger, *result.Item, ledger.ReplayFailed); err == nil {
			result, err = l.worker.Deliver(ctx, job)
		}
	}
	return outcomeOf(result, err)
}

func outcomeOf(result ingest.Result, err error) (watch.Outcome, error) {
	switch {
	case err != nil:
		return watch.Flawed, err
	case result.Outcome == ingest.Wait || result.Outcome == ingest.More:
		return watch.Flawed, errors.New(result.Item.Error)
	case result.Outcome == ingest.Failed || result.Item.Checkpoint.Counts.Rejected > 0:
		return watch.Flawed, nil
	case !result.Worked:
		return watch.Known, nil
	}
	return watch.Clean, nil
}
