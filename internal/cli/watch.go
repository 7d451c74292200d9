package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/trackers"
)

// watchFlags are the flags of `ship` and `run`.
type watchFlags struct {
	once, dryRun bool
	timeout      time.Duration
}

// destination is where a watching command takes its files.
type destination struct {
	// command needs only its Handler, and what tunes the watcher to it.
	command watch.Command
	// beside, if set, runs beside the watcher; with once, after it, so as to see all that came up meanwhile.
	beside func(ctx context.Context, once bool) error
	close  func() error
}

// connector makes a destination, once the data directory is locked.
type connector func(context.Context, *config.Config, watch.Options, *state.DB) (destination, error)

// watching completes command as one that watches the sources for a purpose.
func (a *app) watching(command *cobra.Command, purpose state.Purpose, connect connector) *cobra.Command {
	var f watchFlags
	command.Args = cobra.NoArgs
	command.Flags().BoolVar(&f.once, "once", false, "take the files that are there now, then end")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "list the files that would go; send, move and record nothing")
	command.Flags().DurationVar(&f.timeout, "timeout", 0, "save the place and end after this long, such as 90s or 2h")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if f.timeout < 0 {
			return wrongCallf("--timeout cannot be negative")
		}
		ctx, stop := a.untilStopped(command.Context(), f.timeout)
		defer stop()
		return a.watch(ctx, f, purpose, connect)
	}
	return command
}

// untilStopped is done at the first SIGINT, SIGTERM or SIGHUP, or after a timeout that is
// not zero. A second SIGINT or SIGTERM ends the process at once.
func (a *app) untilStopped(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, func() {
		signal.Ignore(syscall.SIGHUP) // a closing terminal sends it twice
		stop()
	})
	a.stop = stop
	if timeout > 0 {
		time.AfterFunc(timeout, stop)
	}
	return ctx, stop
}

func (a *app) watch(ctx context.Context, f watchFlags, purpose state.Purpose, connect connector) (err error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	for _, notice := range cfg.Notices {
		a.log.Info(notice)
	}
	opts, err := cfg.Watch()
	if err != nil {
		return err
	}
	openState := state.Open
	if f.dryRun {
		openState, connect, f.once = state.Scratch, a.listInstead, true
	}
	store, err := openState(opts.DataDirectory, purpose)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	var meter *meter
	if f.once && !f.dryRun {
		meter = a.newMeter(purpose == state.Run && printsEvents(cfg))
	}
	defer meter.stop()
	to, err := connect(ctx, cfg, opts, store)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.close()) }()
	command := to.command
	command.Store, command.Log, command.Once, command.DryRun = store, a.log, f.once, f.dryRun
	watcher, err := watch.New(opts, command, trackers.New)
	if err != nil {
		return wrongCall{err}
	}
	if cfg.MetricsListen != "" && !f.dryRun {
		stop, err := serveMetrics(ctx, cfg.MetricsListen, watcher.Figures)
		if err != nil {
			return err
		}
		defer stop()
	}

	began := time.Now()
	meter.start(watcher.Figures)
	summary, err := runBeside(ctx, watcher, to, f.once)
	meter.stop()
	if !f.once || err != nil && !errors.Is(err, errIncomplete) {
		return err
	}
	fmt.Fprintln(a.Err, describe(summary, time.Since(began), purpose, f.dryRun))
	if !summary.OK() {
		return errIncomplete
	}
	return err
}

func runBeside(ctx context.Context, watcher *watch.Watcher, to destination, once bool) (watch.Summary, error) {
	if once && to.beside != nil {
		summary, err := watcher.Run(ctx)
		if err == nil {
			err = to.beside(ctx, once)
		}
		return summary, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var beside sync.WaitGroup
	var besideErr error
	if to.beside != nil {
		beside.Go(func() { besideErr = to.beside(ctx, once) })
	}
	summary, err := watcher.Run(ctx)
	if err != nil {
		cancel()
	}
	beside.Wait()
	if err != nil {
		return summary, err
	}
	return summary, besideErr
}

// listInstead is the destination of a dry run.
func (a *app) listInstead(context.Context, *config.Config, watch.Options, *state.DB) (destination, error) {
	var mu sync.Mutex
	list := func(_ context.Context, file drop.File) (watch.Outcome, error) {
		mu.Lock()
		defer mu.Unlock()
		_, err := fmt.Fprintf(a.Out, "would send %s (source %s, %s)\n", printable(file.Path), printable(file.Source), byteSize(file.Size))
		return watch.Clean, err
	}
	return destination{command: watch.Command{Handler: list}, close: func() error { return nil }}, nil
}

// describe is the last line of a run with --once.
func describe(summary watch.Summary, took time.Duration, purpose state.Purpose, dryRun bool) string {
	files, bytes := summary.Files, summary.Bytes
	verb := "delivered"
	switch {
	case dryRun:
		verb = "would be sent"
	case purpose == state.Ship:
		verb = "shipped"
	}
	sent := countOf(files[ledger.Done]+files[ledger.Shipped], "file")
	parts := []string{fmt.Sprintf("%s (%s) %s", sent, byteSize(bytes[ledger.Done]+bytes[ledger.Shipped]), verb)}
	for _, other := range []struct {
		count int64
		what  string
	}{
		{files[ledger.Skipped], "skipped"},
		{files[ledger.Failed], "failed or with rejects"},
		{files[ledger.Waiting] + files[ledger.Running], "unfinished"},
		{int64(summary.Faults), "missing or unreadable"},
	} {
		if other.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", other.count, other.what))
		}
	}
	if summary.CutShort {
		parts = append(parts, "stopped early (run it again to go on)")
	}
	return fmt.Sprintf("%s, in %s", strings.Join(parts, ", "), took.Round(time.Millisecond))
}
