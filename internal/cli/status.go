package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

func (a *app) statusCommand() *cobra.Command {
	var s selection
	var asJSON bool
	command := &cobra.Command{
		Use:   "status [GLOB]",
		Short: "Show which files arrived, which did not, and why",
		Long:  "Show a receipt for every file version, oldest first.\n\n" + selectionHelp,
		Example: `  snapship status --state failed,waiting
  snapship status /var/exports/inv-0042.csv --rejects
  snapship status --cloud --source exports --since 2026-03-01 --until 2026-04-01 --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := s.parse(args); err != nil {
				return err
			}
			return a.status(command.Context(), &s, asJSON)
		},
	}
	s.addFlags(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "write one JSON object a line")
	command.Flags().BoolVar(&s.Rejected, "rejects", false, "list the rejected records, with their reasons")
	return command
}

func (a *app) status(ctx context.Context, s *selection, asJSON bool) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	files, err := a.openCatalog(ctx, cfg, s)
	if err != nil {
		return err
	}
	defer files.Close()
	out := newListing(a.Out, asJSON)
	if s.Rejected {
		err = listRejects(ctx, out, files, s.Selection)
	} else {
		err = listReceipts(out, files.Receipts(ctx, s.Selection))
	}
	return cmp.Or(err, out.flush())
}

func listReceipts(out *listing, receipts iter.Seq2[catalog.Receipt, error]) error {
	out.head("STATE", "SOURCE", "HOST", "MODIFIED", "SIZE", "READ", "DELIVERED", "FILTERED", "REJECTED", "MARKED", "PATH", "DETAILS")
	for r, err := range receipts {
		if err == nil {
			err = out.row(r, r.State, r.Source, r.Host, localTime(r.Modified), byteSize(r.Size),
				r.Read, r.Delivered, r.Filtered, r.Rejected, r.Marked, r.Path, details(r))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// details is what a table has no column for.
func details(r catalog.Receipt) string {
	var parts []string
	if r.Dismissal != nil {
		parts = append(parts, fmt.Sprintf("dismissed %s: %s", localTime(r.Dismissal.At), r.Dismissal.Reason))
	}
	if r.Error != "" {
		parts = append(parts, r.Error)
	}
	if r.Generation > 0 {
		parts = append(parts, fmt.Sprint("generation ", r.Generation))
	}
	if r.Generation > 0 && r.FirstDelivered != nil {
		parts = append(parts, "first delivered "+localTime(*r.FirstDelivered))
	}
	return strings.Join(append(parts, r.Notes...), "; ")
}

func listRejects(ctx context.Context, out *listing, files *catalog.Catalog, s catalog.Selection) error {
	out.head("PATH", "MODIFIED", "RECORDS", "LINE", "REASON", "SAMPLE")
	for item, err := range files.Items(ctx, s) {
		if err != nil {
			return err
		}
		file := item.File
		for reject, err := range ledger.RejectsOf(ctx, files.Ledger, *item) {
			if err != nil {
				return fmt.Errorf("reading the rejects of %s: %w", file.Path, err)
			}
			records := fmt.Sprint(reject.First)
			if reject.Len() > 1 {
				records += fmt.Sprint("-", reject.Last)
			}
			err = out.row(struct {
				Source   string    `json:"source"`
				Host     string    `json:"host"`
				Path     string    `json:"path"`
				Modified time.Time `json:"modified"`
				event.Reject
			}{file.Source, file.Host, file.Path, file.Modified.UTC(), reject},
				strings.TrimSuffix(file.Path+"!"+reject.Member, "!"), localTime(file.Modified),
				records, reject.Line, reject.Reason, reject.Sample)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
