package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/agent"
	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/catalog/health"
	"github.com/snapship/snapship/internal/config"
)

// judge decides what is overdue or silent, in the cloud or on this machine, and opens the receipts there.
func (a *app) judge(ctx context.Context, cfg *config.Config, s *selection) (*catalog.Catalog, health.Report, error) {
	if s.cloud {
		fleet, err := a.openFleet(ctx, cfg)
		return &catalog.Catalog{Ledger: fleet.table, Followed: cfg.Followed()}, health.Judge(fleet.Evidence, time.Now()), err
	}
	host, err := cfg.Host()
	if err != nil {
		return nil, health.Report{}, err
	}
	local, err := a.inspect(cfg, agent.ReadOnly)
	if err != nil {
		return nil, health.Report{}, err
	}
	histories, err := local.Histories(ctx)
	if err != nil {
		return nil, health.Report{}, errors.Join(err, local.Close())
	}
	evidence := health.Evidence{Expected: cfg.Expected(), Histories: histories, LocalHost: host}
	return &local.Catalog, health.Judge(evidence, time.Now()), nil
}

func (a *app) summary(ctx context.Context, cfg *config.Config, s *status) error {
	files, report, err := a.judge(ctx, cfg, &s.selection)
	if err != nil {
		return err
	}
	defer files.Close()
	if s.cloud {
		files.Followed = []string{} // the search for missing segments would read them all; --check does it
	}
	rows, err := files.Summary(ctx, s.Selection, report)
	if err != nil {
		return err
	}
	hosts, now := s.Hosts(report), time.Now()
	if s.json {
		out := newListing(a.Out, asJSONLines)
		return cmp.Or(summaryJSON(out, rows, hosts, now), out.flush())
	}
	screen := screenOf(a.Out)
	text := screen.draw(sourcesTable(rows, now))
	if len(hosts) > 0 {
		text += "\n" + screen.draw(hostsTable(hosts, now))
	}
	_, err = io.WriteString(a.Out, text)
	return err
}

func (a *app) check(ctx context.Context, cfg *config.Config, s *status) error {
	files, report, err := a.judge(ctx, cfg, &s.selection)
	if err != nil {
		return err
	}
	defer files.Close()
	var verdict error
	out := newListing(a.Out, formatOf(s.json))
	err = files.Check(ctx, s.Selection, report, s.maxWait, func(p catalog.Problem) error {
		verdict = errIncomplete
		return out.row(p, describeProblem(p))
	})
	return cmp.Or(err, out.flush(), verdict)
}

func describeProblem(p catalog.Problem) string {
	var about []string
	for _, part := range [][2]string{{"", p.Path}, {"source ", p.Source}, {"host ", p.Host}, {"sink ", p.Sink}} {
		if part[1] != "" {
			about = append(about, part[0]+printable(part[1]))
		}
	}
	if p.Since != nil {
		about = append(about, "since "+localTime(*p.Since))
	}
	return fmt.Sprintf("%-7s  %s", p.Kind, strings.TrimPrefix(strings.Join(about, ", ")+": "+printable(p.Detail), ": "))
}
