package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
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
		items, err := files.Items(ctx, s.Selection)
		if err != nil {
			return err
		}
		return cmp.Or(listRejects(ctx, out, files.Ledger, items), out.flush())
	}
	receipts, err := files.Receipts(ctx, s.Selection)
	if err != nil {
		return err
	}
	listReceipts(out, receipts)
	return out.flush()
}

func listReceipts(out *listing, receipts []catalog.Receipt) {
	out.head("STATE", "SOURCE", "HOST", "MODIFIED", "SIZE", "READ", "DELIVERED", "FILTERED", "REJECTED", "PATH", "WHY")
	for _, r := range receipts {
		out.row(r, r.State, r.Source, r.Host, localTime(r.Modified), byteSize(r.Size),
			r.Read, r.Delivered, r.Filtered, r.Rejected, r.Path, r.Error)
	}
}

func listRejects(ctx context.Context, out *listing, store ledger.Store, items []ledger.Item) error {
	out.head("PATH", "MODIFIED", "RECORDS", "LINE", "REASON", "SAMPLE")
	slices.SortFunc(items, ledger.OldestFirst)
	for _, item := range items {
		file := item.File
		for reject, err := range ledger.RejectsOf(ctx, store, item) {
			if err != nil {
				return fmt.Errorf("reading the rejects of %s: %w", file.Path, err)
			}
			records := fmt.Sprint(reject.First)
			if reject.Len() > 1 {
				records += fmt.Sprint("-", reject.Last)
			}
			out.row(struct {
				Source   string    `json:"source"`
				Host     string    `json:"host"`
				Path     string    `json:"path"`
				Modified time.Time `json:"modified"`
				event.Reject
			}{file.Source, file.Host, file.Path, file.Modified.UTC(), reject},
				strings.TrimSuffix(file.Path+"!"+reject.Member, "!"), localTime(file.Modified),
				records, reject.Line, reject.Reason, reject.Sample)
		}
	}
	return nil
}

// listing writes rows as a table or as JSON lines. Write errors surface in flush.
type listing struct {
	out   *bufio.Writer
	json  *json.Encoder
	table *tabwriter.Writer
}

func newListing(w io.Writer, asJSON bool) *listing {
	l := &listing{out: bufio.NewWriter(w)}
	l.table = tabwriter.NewWriter(l.out, 0, 0, 2, ' ', 0)
	if asJSON {
		l.json = json.NewEncoder(l.out)
		l.json.SetEscapeHTML(false)
	}
	return l
}

func (l *listing) head(titles ...string) {
	if l.json == nil {
		fmt.Fprintln(l.table, strings.Join(titles, "\t"))
	}
}

// row writes value as JSON, or cells in the table.
func (l *listing) row(value any, cells ...any) {
	if l.json != nil {
		_ = l.json.Encode(value)
		return
	}
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(l.table, strings.Join(texts, "\t"))
}

func (l *listing) flush() error { return cmp.Or(l.table.Flush(), l.out.Flush()) }
