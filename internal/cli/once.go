package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/snapship/snapship/internal/agent"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
)

// summaryLines are the last lines of a run with --once. The line about files comes last.
func summaryLines(summary agent.Summary, took time.Duration, purpose state.Purpose, dryRun bool) (lines []string) {
	for _, note := range summary.Notes {
		files := printable(note.Path)
		if note.Others {
			files += " and others"
		}
		lines = append(lines, fmt.Sprintf("note on %s: %s", files, printable(note.Text)))
	}
	if summary.MoreNotes {
		lines = append(lines, "there are more notes; `snapship status` shows them")
	}
	if summary.Gaps > 0 {
		lines = append(lines, fmt.Sprintf("%s in followed files (%s or more) could not be sent; `snapship status` shows where", countOf(summary.Gaps, "gap"), byteSize(summary.GapBytes)))
	}
	if records := summary.Records; records != (ledger.Counts{}) {
		lines = append(lines, describeRecords(records))
	}
	return append(lines, describeFiles(summary.Summary, took, purpose, dryRun))
}

func describeRecords(c ledger.Counts) string {
	text := countOf(c.Delivered, "record") + " delivered"
	if c.Marked > 0 {
		text += fmt.Sprintf(" (%s marked with @collect.error)", humanize.Comma(c.Marked))
	}
	if c.Filtered > 0 {
		text += fmt.Sprintf(", %s filtered", humanize.Comma(c.Filtered))
	}
	if c.Rejected > 0 {
		text += fmt.Sprintf(", %s rejected", humanize.Comma(c.Rejected))
	}
	return text
}

func describeFiles(summary watch.Summary, took time.Duration, purpose state.Purpose, dryRun bool) string {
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
		{files[ledger.Dismissed], "dismissed"},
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
