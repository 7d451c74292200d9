package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/snapship/snapship/internal/agent"
	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch/state"
)

// reship is replay on an edge host, for the files of which `ship` has held something back.
func (a *app) reship(ctx context.Context, r *replay, cfg *config.Config, local *agent.State) (incomplete error) {
	if r.Sink != "" {
		return wrongCallf("an edge host ships each file once for all sinks: --sink needs --cloud")
	}
	opts, err := a.agentOptions(ctx, cfg, state.Ship, watchFlags{dryRun: r.DryRun})
	if err != nil {
		return err
	}
	matched := false
	for item, err := range (&catalog.Catalog{Ledger: local.Held}).Items(ctx, r.Selection) {
		if err != nil {
			return err
		}
		name := r.describe(*item)
		matched = true
		if r.DryRun {
			fmt.Fprintln(a.Out, "would replay", name)
			continue
		}
		switch err := local.Reship(ctx, opts, *item, r.What); {
		case errors.Is(err, drop.ErrGone):
			fmt.Fprintf(a.Err, "cannot replay %s: it is no longer there\n", name)
			incomplete = errIncomplete
		case err != nil:
			fmt.Fprintf(a.Err, "replay of %s: %s\n", name, printable(err.Error()))
			incomplete = errIncomplete
		default:
			fmt.Fprintln(a.Err, "shipped", name)
		}
	}
	if !matched {
		return wrongCallf("this host holds back no such file; the cloud sends again what was shipped whole: pass --cloud")
	}
	return incomplete
}
