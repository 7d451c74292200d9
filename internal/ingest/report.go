package ingest

import (
	"context"
	"log/slog"
	"slices"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// This file has what people are told: the notes of a receipt, and the log.

// Notes are bounded, since every checkpoint writes them again.
const (
	maxNotes    = 24
	maxNoteSize = 400
)

// addNote reports whether the note is new.
func addNote(item *ledger.Item, note string) bool {
	note = event.Clip(note, maxNoteSize)
	if len(item.Notes) >= maxNotes || slices.Contains(item.Notes, note) {
		return false
	}
	item.Notes = append(slices.Clip(item.Notes), note)
	return true
}

func (a *attempt) note(text string) {
	var added bool
	a.progress.update(func(item *ledger.Item) { added = addNote(item, text) })
	if added && a.job.Start.Records == 0 {
		a.Log.Info(text, "path", a.job.Path)
	}
}

// noteField is for a field that no record has.
func (a *attempt) noteField(text string) {
	a.progress.update(func(item *ledger.Item) { addNote(item, text) })
	a.oncePerSource(a.job.Source, "field", func() { a.log(a.item).Warn("a step may name a wrong field", "error", text) })
}

func (w *Worker) report(job *Job, item *ledger.Item) {
	counts := item.Checkpoint.Counts
	switch {
	case item.State == ledger.Failed && job.Gap != "" && job.Watched:
		// The watcher logs the gaps that it finds.
	case item.State == ledger.Failed:
		w.log(item).Error("file failed", "delivered", counts.Delivered, "error", item.Error)
	case item.State == ledger.Done && counts.Rejected > 0:
		w.log(item).Warn("file delivered with rejects; `snapship status --rejects` lists them",
			"delivered", counts.Delivered, "rejected", counts.Rejected)
	case item.State == ledger.Done && counts.Marked > 0 && item.File.Stream == "":
		warnOfMarks(w.log(item), counts)
	case item.State == ledger.Done && counts.Marked > 0:
		w.oncePerSource(item.File.Source, "marked", func() { warnOfMarks(w.log(item), counts) })
	case item.State == ledger.Skipped:
		w.log(item).Info("file skipped", "reason", item.Error)
	case item.State == ledger.Done && item.File.Stream == "":
		w.logDelivered(item)
	}
}

// logDelivered runs for nearly every file, so it takes the way that makes no garbage.
func (w *Worker) logDelivered(item *ledger.Item) {
	counts := &item.Checkpoint.Counts
	attrs := append(about(make([]slog.Attr, 0, 6), item), slog.Int64("delivered", counts.Delivered), slog.Int64("filtered", counts.Filtered))
	w.Log.LogAttrs(context.Background(), slog.LevelInfo, "file delivered", attrs...)
}

func (w *Worker) log(item *ledger.Item) *slog.Logger {
	return slog.New(w.Log.Handler().WithAttrs(about(nil, item)))
}

func about(attrs []slog.Attr, item *ledger.Item) []slog.Attr {
	attrs = append(attrs, slog.String("source", item.File.Source), slog.String("host", item.File.Host), slog.String("path", item.File.Path))
	if item.OneOfSeveral() {
		attrs = append(attrs, slog.String("sink", item.Sink))
	}
	return attrs
}

// oncePerSource is for a warning that each segment of a followed file would repeat.
func (w *Worker) oncePerSource(source, kind string, warn func()) {
	_, repeated := w.warned.LoadOrStore([2]string{source, kind}, true)
	if !repeated {
		warn()
	}
}

func warnOfMarks(log *slog.Logger, counts ledger.Counts) {
	log.Warn("some events are marked: their @collect.error names the cause and the setting", "delivered", counts.Delivered, "marked", counts.Marked)
}
