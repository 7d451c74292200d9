package cli

import (
	"regexp"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/catalog/health"
	"github.com/snapship/snapship/internal/ledger"
)

func TestTheSummaryFitsEightyColumnsAndCutsNoName(t *testing.T) {
	now := time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	row := func(source, host string) catalog.Row {
		history := ledger.History{
			Origin: ledger.Origin{Source: source, Host: host}, Latest: []ledger.Arrival{{At: now.Add(-30 * time.Hour)}},
			Days: map[string]int64{"2026-03-01": 700, "2026-03-02": 350, "2026-03-13": 1},
		}
		return catalog.Row{
			Source: health.Source{History: history, Deadline: now.Add(-6 * time.Hour), Overdue: true},
			Files:  map[ledger.State]int64{ledger.Done: 1_234_567, ledger.Waiting: 9999, ledger.Running: 1, ledger.Failed: 2},
		}
	}
	check := func(want string, rows ...catalog.Row) {
		t.Helper()
		drawn := sourcesTable(rows, now)
		got := screen{width: 80}.draw(drawn)
		if got != want[1:] {
			t.Errorf("got:\n%s", got)
		}
		if coloured := (screen{80, true}).draw(drawn); coloured == got || regexp.MustCompile("\x1b.*?m").ReplaceAllString(coloured, "") != got {
			t.Errorf("with colours:\n%s", coloured)
		}
	}
	check(`
SOURCE   HOST    LAST     DEADLINE    DONE WAIT FAIL REJ  14 DAYS
exports  erp-01  30h ago  OVERDUE 6h    1M  10k    2   -  ▇▄··········▁·
監査     erp-02  30h ago  OVERDUE 6h    1M  10k    2   -  ▇▄··········▁·
`, row("exports", "erp-01"), row("監査", "erp-02"))
	check(`
SOURCE / HOST            LAST     DEADLINE    DONE WAIT FAIL REJ  14 DAYS
nightly-exports
  erp-01                 30h ago  OVERDUE 6h    1M  10k    2   -  ▇▄··········▁·
  erp-02.berlin.corp.example.com
                         30h ago  OVERDUE 6h    1M  10k    2   -  ▇▄··········▁·
`, row("nightly-exports", "erp-01"), row("nightly-exports", "erp-02.berlin.corp.example.com"))
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for _, text := range []string{"=1+1", "+49", "-x", "@SUM(A1)", " =1", "007", "1e5", "2026-03", "10.0.0.1", "12:30", "TRUE", "sep-01", "March1", "2026-03-01T10:00:00", "5 €", "#N/A"} {
		if got := csvCell(text); got != "'"+text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"": "", "erp-01": "erp-01", "/a=b": "/a=b", "404 not found": "404 not found", "marketing-1": "marketing-1",
		"x;=1+1": "x;'=1+1", "\t=1": `"\t=1"`,
	} {
		if got := csvCell(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
