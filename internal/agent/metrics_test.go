package agent

import (
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
)

func TestMetrics(t *testing.T) {
	var page strings.Builder
	metricsPage{&page}.files(watch.Figures{
		Files: map[ledger.State]int64{ledger.Waiting: 2},
		Bytes: map[ledger.State]int64{ledger.Done: 7},
	})
	for _, line := range []string{
		"# TYPE snapship_files gauge", `snapship_files{state="waiting"} 2`, `snapship_files{state="failed"} 0`,
		`snapship_bytes{state="done"} 7`, "snapship_oldest_waiting_seconds 0.000",
	} {
		if !strings.Contains(page.String(), "\n"+line+"\n") {
			t.Errorf("%s is not in:\n%s", line, &page)
		}
	}
}
