package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapship/snapship/internal/agent"
	"github.com/snapship/snapship/internal/watch/state"
)

// watchFlags are the flags of `ship` and `run`.
type watchFlags struct {
	once, dryRun bool
	timeout      time.Duration
}

func (a *app) runCommand() *cobra.Command {
	return a.watching(&cobra.Command{
		Use:   "run",
		Short: "Watch the sources and deliver straight to the sinks",
		Example: `  snapship run -c /etc/snapship/snapship.yaml
  snapship run --once --timeout 2h    # a backfill; run it again to go on
  snapship run --dry-run`,
	}, state.Run)
}

func (a *app) shipCommand() *cobra.Command {
	return a.watching(&cobra.Command{
		Use:   "ship",
		Short: "Watch the sources and upload settled files to S3",
		Example: `  snapship ship -c /etc/snapship/snapship.yaml
  snapship ship --once --timeout 2h    # a backfill; run it again to go on
  snapship ship --dry-run`,
	}, state.Ship)
}

// watching completes command as one that watches the sources for a purpose.
func (a *app) watching(command *cobra.Command, purpose state.Purpose) *cobra.Command {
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
		return a.watch(ctx, f, purpose)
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

func (a *app) watch(ctx context.Context, f watchFlags, purpose state.Purpose) (err error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	for _, notice := range cfg.Notices {
		a.log.Info(notice)
	}
	var meter *meter
	if f.once && !f.dryRun {
		meter = a.newMeter(purpose == state.Run && printsEvents(cfg))
	}
	defer meter.stop()
	opts, err := a.agentOptions(ctx, cfg, purpose, f)
	if err != nil {
		return err
	}
	running, err := agent.Open(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()

	began := time.Now()
	meter.start(running.Figures)
	summary, err := running.Run(ctx)
	meter.stop()
	if !opts.Once || err != nil && !errors.Is(err, agent.ErrIncomplete) {
		return err
	}
	printSummary(a.Err, summary, time.Since(began), purpose, f.dryRun)
	if !summary.OK() {
		return errIncomplete
	}
	return err
}
