package ship_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/state/statedb"
	"github.com/snapship/snapship/internal/watch/trackers"
)

func TestAfterReadActsThoughTheUploadWasNeverRecorded(t *testing.T) {
	r, data, path := newRig(t), t.TempDir(), filepath.Join(t.TempDir(), "a.log")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	pass := func(ctx context.Context, handler watch.Handler) (stillThere bool) {
		store, err := statedb.Open(data, state.Ship)
		must(err)
		defer store.Close()
		source := watch.Source{Name: "s", Include: []string{path}, AfterRead: afterread.Action{Delete: true}}
		watcher, err := watch.New(watch.Options{Host: "h", DataDirectory: data, Sources: []watch.Source{source}},
			watch.Command{Store: store, Handler: handler, Log: slog.New(slog.DiscardHandler), Once: true}, trackers.New)
		must(err)
		_, err = watcher.Run(ctx)
		must(err)
		_, err = os.Stat(path)
		return err == nil
	}
	must(os.WriteFile(path, []byte("one\n"), 0o600))

	ctx, kill := context.WithCancel(t.Context())
	afterKill := pass(ctx, func(ctx context.Context, file *drop.File) (drop.Outcome, error) {
		_, _ = r.shipper.Ship(ctx, *file)
		kill()
		return drop.Waiting, ctx.Err()
	})
	r.holds([]byte("one\n"))
	if afterRestart := pass(t.Context(), func(ctx context.Context, file *drop.File) (drop.Outcome, error) { return r.shipper.Ship(ctx, *file) }); !afterKill || afterRestart {
		t.Errorf("the file is there after the kill: %v, and after the restart: %v", afterKill, afterRestart)
	}
	r.holds([]byte("one\n"))
}
