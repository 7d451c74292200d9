package watch

import (
	"context"
	"log/slog"

	"github.com/snapship/snapship/internal/watch/disk"
)

// trace logs, at level debug, why each file is or is not selected, and again when that changes.
type trace struct{ last, current map[string]string }

// Trace takes in a path that a list came upon. Why is empty if a pattern takes it.
func (l *Loop) Trace(path, why string) {
	if l.trace.current == nil {
		return
	}
	switch _, known := l.trace.current[path]; {
	case why == "":
		l.trace.current[path] = l.whyNotByName(path)
	case why != disk.Unmatched || !known:
		l.trace.current[path] = why
	}
}

func (l *Loop) beginTrace(ctx context.Context) {
	if l.Log.Enabled(ctx, slog.LevelDebug) {
		l.trace = trace{last: l.trace.current, current: map[string]string{}}
	}
}

func (l *Loop) endTrace() {
	for path, why := range l.trace.current {
		switch last, known := l.trace.last[path]; {
		case known && last == why:
		case why == "":
			l.Log.Debug("the file is selected", "path", path)
		default:
			l.Log.Debug("not selected", "path", path, "reason", why)
		}
	}
}
