package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	functions "github.com/snapship/snapship/internal/cloud"
	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/trackers"
)

// replay is one call of the command.
type replay struct {
	selection
	what   ledger.Replay
	dryRun bool
}

func (a *app) replayCommand() *cobra.Command {
	var r replay
	var failed, rejects, all bool
	command := &cobra.Command{
		Use:   "replay [GLOB] (--failed | --rejects | --all)",
		Short: "Send files, or their rejected records, again",
		Long: `Send again, with the present config. A running snapship, or with --cloud the functions,
does the sending; otherwise this command does.

` + selectionHelp,
		Example: `  snapship replay --failed --source exports    # after fixing the config
  snapship replay --rejects 'inv-*.csv' --dry-run
  snapship replay --all --cloud --since 2026-03-01 --until 2026-03-02`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := r.parse(args); err != nil {
				return err
			}
			if err := r.narrow(failed, rejects, all); err != nil {
				return err
			}
			return a.replay(command.Context(), &r)
		},
	}
	flags := command.Flags()
	r.addFlags(flags)
	flags.BoolVar(&failed, "failed", false, "the files that failed; records that arrived go again only if the way of reading changed")
	flags.BoolVar(&rejects, "rejects", false, "only the rejected records of files that are done")
	flags.BoolVar(&all, "all", false, "every record of the done and failed files (or of those in --state), under a new @collect.generation")
	flags.BoolVar(&r.dryRun, "dry-run", false, "say what would go, and send nothing")
	return command
}

// narrow keeps to the files that this kind of replay is for.
func (r *replay) narrow(failed, rejects, all bool) error {
	var only ledger.State
	switch {
	case failed && !rejects && !all:
		r.what, only = ledger.ReplayFailed, ledger.Failed
	case rejects && !failed && !all:
		r.what, only, r.Rejected = ledger.ReplayRejects, ledger.Done, true
	case all && !failed && !rejects:
		if r.what = ledger.ReplayAll; len(r.States) == 0 {
			r.States = []ledger.State{ledger.Done, ledger.Failed}
		}
		return nil
	default:
		return wrongCallf("say what to send again: one of --failed, --rejects and --all")
	}
	if len(r.States) > 0 && !slices.Contains(r.States, only) {
		return wrongCallf("--%s is for files whose state is %s", r.what, only)
	}
	r.States = []ledger.State{only}
	return nil
}

func (a *app) replay(ctx context.Context, r *replay) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	books, err := a.openBooks(ctx, cfg, r.cloud, !r.dryRun)
	if err != nil {
		return err
	}
	defer books.Close()
	if books.ledger == nil && books.ship != nil {
		return wrongCallf("this host ships its files, so the cloud sends them again: pass --cloud")
	}
	books.ship = nil
	items, err := books.items(ctx, &r.selection)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		fmt.Fprintln(a.Err, "no file matches: nothing to replay")
		return nil
	}
	if r.cloud {
		client := books.cloud.s3()
		requested, err := a.request(ctx, r, books.ledger, items, func(item ledger.Item) error { return functions.Present(ctx, client, item) })
		if len(requested) > 0 {
			fmt.Fprintln(a.Err, "the functions start on them within a minute; `snapship status --cloud` shows the outcome")
		}
		return err
	}
	return a.replayHere(ctx, r, cfg, books, items)
}

func (a *app) replayHere(ctx context.Context, r *replay, cfg *config.Config, books books, items []ledger.Item) error {
	opts, err := cfg.Watch()
	if err != nil {
		return err
	}
	requested, incomplete := a.request(ctx, r, books.ledger, items, func(item ledger.Item) error {
		_, err := trackers.Find(ctx, opts, books.run, item.File)
		return err
	})
	if len(requested) == 0 {
		return incomplete
	}
	store, err := state.Open(opts.DataDirectory, state.Run)
	if errors.Is(err, state.ErrLocked) {
		fmt.Fprintln(a.Err, "the running snapship sends them; `snapship status` shows the outcome")
		return incomplete
	} else if err != nil {
		return err
	}
	defer store.Close()
	local, err := a.openLocal(cfg, opts, store)
	if err != nil {
		return err
	}
	ctx, stop := a.untilStopped(ctx, 0)
	defer stop()
	return cmp.Or(local.resend(ctx, requested), local.close(), incomplete)
}

// request asks for the replay of each item whose file is present, and names the others.
func (a *app) request(ctx context.Context, r *replay, store ledger.Store, items []ledger.Item, present func(ledger.Item) error) (requested []ledger.Item, incomplete error) {
	slices.SortFunc(items, ledger.OldestFirst)
	for _, item := range items {
		name := r.describe(item)
		err := present(item)
		if err == nil && !r.dryRun {
			item, err = ledger.RequestReplay(ctx, store, item, r.what)
		}
		switch {
		case errors.Is(err, drop.ErrGone):
			fmt.Fprintf(a.Err, "cannot replay %s: it is no longer there\n", name)
			incomplete = errIncomplete
		case err != nil:
			fmt.Fprintf(a.Err, "cannot replay %s: %s\n", name, printable(err.Error()))
			incomplete = errIncomplete
		case r.dryRun:
			fmt.Fprintln(a.Out, "would replay", name)
		default:
			fmt.Fprintln(a.Err, "replaying", name)
			requested = append(requested, item)
		}
	}
	return requested, incomplete
}

func (r *replay) describe(item ledger.Item) string {
	file := item.File
	name := fmt.Sprintf("%s (source %s, modified %s)", printable(file.Path), printable(file.Source), localTime(file.Modified))
	switch {
	case r.what == ledger.ReplayRejects:
		return countOf(item.Checkpoint.Counts.Rejected, "rejected record") + " of " + name
	case file.Stream != "":
		return fmt.Sprintf("bytes %d-%d of %s", file.Offset, file.Offset+file.Size, name)
	}
	return name
}
