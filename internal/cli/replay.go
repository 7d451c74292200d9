package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapship/snapship/internal/agent"
	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/cloud"
	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/state"
)

// replay is one call of the command.
type replay struct {
	selection
	agent.ReplayRequest
}

func (a *app) replayCommand() *cobra.Command {
	var r replay
	var failed, rejects, all bool
	command := &cobra.Command{
		Use:   "replay [GLOB] (--failed | --rejects | --all)",
		Short: "Send files, or their rejects, again",
		Long: `Send again, with the present config. A running snapship, or with --cloud the functions,
does the sending; otherwise this command does. A dismissed file is sent only if GLOB or
--state dismissed selects it, and is then no longer dismissed.

` + selectionHelp,
		Example: `  snapship replay --failed --source exports    # after fixing the config
  snapship replay --rejects 'inv-*.csv' --dry-run
  snapship replay --all --sink archive         # after adding a sink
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
	flags.BoolVar(&failed, "failed", false, "the files that failed; records that arrived are sent again only if the way of reading changed")
	flags.BoolVar(&rejects, "rejects", false, "only the rejects of files that are done")
	flags.BoolVar(&all, "all", false, "every record of the done and failed files (or of those in --state), under a new @collect.generation")
	flags.StringVar(&r.Sink, "sink", "", "send only to the sink of this `NAME`; with --all, also the files from before it was added")
	flags.BoolVar(&r.IgnoreEdge, "ignore-edge-settings", false, "with --cloud, read with the cloud's config alone, without the settings and filters that came with the objects")
	flags.BoolVar(&r.DryRun, "dry-run", false, "say what would be sent, and send nothing")
	return command
}

// narrow keeps to the files that this kind of replay is for. A dismissed file is
// one of them only if it is asked for, by a GLOB or by --state.
func (r *replay) narrow(failed, rejects, all bool) error {
	var states []ledger.State
	switch {
	case failed && !rejects && !all:
		r.What, states = ledger.ReplayFailed, []ledger.State{ledger.Failed, ledger.Dismissed}
	case rejects && !failed && !all:
		r.What, states, r.Rejected = ledger.ReplayRejects, []ledger.State{ledger.Done}, true
	case all && !failed && !rejects:
		r.What, states = ledger.ReplayAll, []ledger.State{ledger.Done, ledger.Failed, ledger.Dismissed}
	default:
		return wrongCallf("say what to send again: one of --failed, --rejects and --all")
	}
	switch named := r.Path != "" || r.Paths != nil; {
	case len(r.States) == 0:
		r.States = slices.DeleteFunc(states, func(s ledger.State) bool { return s == ledger.Dismissed && !named })
	case !all:
		r.States = slices.DeleteFunc(r.States, func(s ledger.State) bool { return !slices.Contains(states, s) })
	}
	if len(r.States) == 0 {
		return wrongCallf("--%s is for files whose state is %s", r.What, states[0])
	}
	return nil
}

func (a *app) replay(ctx context.Context, r *replay) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	r.Sources = cfg.Ingest()
	hasSink := func(s ingest.Source) bool { return slices.Contains(s.Sinks, r.Sink) }
	if r.Sink != "" && !slices.ContainsFunc(slices.Collect(maps.Values(r.Sources)), hasSink) {
		return wrongCallf("--sink %s: no source in %s sends to it", r.Sink, a.configPath)
	}
	if r.IgnoreEdge && !r.cloud {
		return wrongCallf("--ignore-edge-settings needs --cloud")
	}
	if r.cloud {
		return a.replayInCloud(ctx, r, cfg)
	}
	return a.replayHere(ctx, r, cfg)
}

func (a *app) replayInCloud(ctx context.Context, r *replay, cfg *config.Config) error {
	account, err := a.openAccount(ctx, cfg)
	if err != nil {
		return err
	}
	store, err := account.ledger()
	if err != nil {
		return err
	}
	if r.namesOnlyAHost() {
		if err := a.reinstate(ctx, store, r.Host, r.DryRun); err != nil {
			return err
		}
	}
	client := account.s3()
	requested, err := a.request(ctx, r, &catalog.Catalog{Ledger: store}, func(item ledger.Item) error { return cloud.Present(ctx, client, item) })
	if len(requested) > 0 {
		fmt.Fprintln(a.Err, "the functions start on them within a minute; `snapship status --cloud` shows the outcome")
	}
	return err
}

func (a *app) replayHere(ctx context.Context, r *replay, cfg *config.Config) error {
	access := agent.ReadWrite
	if r.DryRun {
		access = agent.ReadOnly
	}
	local, err := a.inspect(cfg, access)
	if err != nil {
		return err
	}
	defer local.Close()
	if local.Ledger == nil && local.Shipped != nil {
		return a.reship(ctx, r, cfg, local)
	}
	local.Shipped = nil
	watched, err := cfg.Watch()
	if err != nil {
		return err
	}
	requested, incomplete := a.request(ctx, r, &local.Catalog, func(item ledger.Item) error { return local.Present(ctx, watched, item) })
	if len(requested) == 0 {
		return incomplete
	}
	ctx, stop := a.untilStopped(ctx, 0, false)
	defer stop()
	err = agent.Replay(ctx, watched.DataDirectory, func() (agent.Options, error) { return a.agentOptions(ctx, cfg, state.Run, watchFlags{}) }, requested)
	if errors.Is(err, agent.ErrRunning) {
		fmt.Fprintln(a.Err, "the running snapship sends them; `snapship status` shows the outcome")
		return incomplete
	}
	return cmp.Or(err, incomplete)
}

// request asks for the replay of each selected item whose file is present, and names the others.
func (a *app) request(ctx context.Context, r *replay, files *catalog.Catalog, present func(ledger.Item) error) (requested []ledger.Item, incomplete error) {
	matched := false
	err := r.Make(ctx, files, r.Selection, present, func(item ledger.Item, err error) {
		matched = true
		name := r.describe(item)
		switch {
		case errors.Is(err, drop.ErrGone):
			fmt.Fprintf(a.Err, "cannot replay %s: it is no longer there\n", name)
			incomplete = errIncomplete
		case err != nil:
			fmt.Fprintf(a.Err, "cannot replay %s: %s\n", name, printable(err.Error()))
			incomplete = errIncomplete
		case r.DryRun:
			fmt.Fprintln(a.Out, "would replay", name)
		default:
			fmt.Fprintln(a.Err, "replaying", name)
			requested = append(requested, item)
		}
	})
	if err != nil {
		return requested, err
	}
	if !matched {
		fmt.Fprintln(a.Err, "no file matches: nothing to replay")
	}
	if !matched && r.What != ledger.ReplayRejects && !slices.Contains(r.States, ledger.Dismissed) {
		fmt.Fprintln(a.Err, "to undo a dismissal, name the file or pass --state dismissed")
	}
	return requested, incomplete
}

func (r *replay) describe(item ledger.Item) string {
	return describeItem(item, r.Sink, r.What == ledger.ReplayRejects)
}

// describeItem names a file or segment, or only its rejects. sink, if set, is named instead of the item's.
func describeItem(item ledger.Item, sink string, rejects bool) string {
	file := item.File
	name := fmt.Sprintf("%s (source %s, modified %s)", printable(file.Path), printable(file.Source), localTime(file.Modified))
	if sink != "" || item.OneOfSeveral() {
		name += " to " + printable(cmp.Or(sink, item.Sink))
	}
	switch {
	case rejects:
		return countOf(item.Checkpoint.Counts.Rejected, "rejected record") + " of " + name
	case item.Gap && file.Size == 0:
		return fmt.Sprintf("the gap at byte %d of %s", file.Offset, name)
	case file.Stream != "":
		return fmt.Sprintf("bytes %d-%d of %s", file.Offset, file.Offset+file.Size, name)
	}
	return name
}
