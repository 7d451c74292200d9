package watch

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/snapship/snapship/internal/watch/disk"
)

// noteFaults says what is new among a scan's faults. A single pass has fixed its
// list of files, so what goes missing later is no fault.
func (l *Loop) noteFaults(faults []disk.Fault) {
	if l.Watcher.Once && l.Scans > 0 {
		return
	}
	current := make(map[string]bool, len(faults))
	paths := slices.Clone(l.unreadTargets)
	for _, f := range faults {
		current[f.Path] = true
		if f.Named || !disk.Absent(f.Err) {
			paths = append(paths, f.Path)
		}
		switch {
		case errors.Is(f.Err, disk.ErrLink):
			l.scanWarnings.Log(slog.LevelInfo, "skipped", f.Path, f.Err)
		case errors.Is(f.Err, disk.ErrNotRegular):
			l.scanWarnings.Warn("skipped", f.Path, f.Err)
		case !errors.Is(f.Err, fs.ErrNotExist):
			l.scanWarnings.Warn("cannot list", f.Path, f.Err)
		case l.Scans == 0 || !f.Named:
			l.scanWarnings.Warn("nothing is there", f.Path, f.Err)
		}
	}
	for _, f := range l.faults {
		if !current[f.Path] {
			l.scanWarnings.Clear(f.Path)
		}
	}
	l.faults = faults
	l.Counters.setFaults(paths)
}

// Hidden reports whether faults may have kept a scan from seeing path.
func Hidden(faults []disk.Fault, path string) bool {
	return slices.ContainsFunc(faults, func(f disk.Fault) bool { return f.Hides(path) || Remote(path) && !disk.Absent(f.Err) })
}

// checkTargets warns of a moveTo directory that holds files which the source would take, and
// which afterRead did not put there. If they are all that the source has, that is a fault.
func (l *Loop) checkTargets(ctx context.Context) {
	for _, dir := range l.Scanner.Avoided() {
		if disk.SameDir(dir, l.Avoid[0]) || l.Watcher.hasMovedTo(ctx, dir) {
			continue
		}
		var inside string
		var outside bool
		everywhere := disk.Scanner{Include: l.Scanner.Include, Exclude: l.Scanner.Exclude, Avoid: l.Avoid[:1]}
		everywhere.Scan(func(f disk.File) {
			switch {
			case !l.SelectsName(f.Path):
			case disk.Within(f.Path, dir):
				inside = f.Path
			default:
				outside = true
			}
		})
		if inside == "" {
			continue
		}
		l.Log.Warn("files that include matches are never read, because afterRead moves files to their directory; "+
			"name another moveTo, or exclude this directory", "directory", dir, "example", inside)
		if !outside {
			l.unreadTargets = append(l.unreadTargets, dir)
		}
	}
}

func (w *Watcher) hasMovedTo(ctx context.Context, dir string) bool {
	names := []string{dir}
	for _, l := range w.Loops {
		if to := l.AfterRead.MoveTo; to != "" && disk.SameDir(to, dir) {
			names = append(names, absolute(to))
		}
	}
	for r, err := range w.Store.All(ctx) {
		if err != nil || r.Removed && slices.ContainsFunc(names, func(name string) bool { return disk.Within(r.At.Path, name) }) {
			return true
		}
	}
	return false
}
