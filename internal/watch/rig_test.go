package watch_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/state/statedb"
	"github.com/snapship/snapship/internal/watch/trackers"
)

var errDown = errors.New("the sink is down")

// rig is a directory, a real state, and a Handler that decodes what it is given and,
// like a ledger, remembers how far it got with each version.
type rig struct {
	*testing.T
	dir, data  string
	source     watch.Source
	others     []watch.Source
	purpose    state.Purpose
	dryRun     bool
	logLevel   slog.Level
	smallFiles int
	keepTrying bool
	dismissed  func(context.Context, drop.Version) bool
	// refuse, if set, may answer for the Handler with an outcome that is not Done.
	refuse func(drop.File) drop.Outcome

	down, diskFull atomic.Bool
	// onRecord, if set, runs after each record. Its error interrupts the Handler.
	onRecord func(file drop.File, text string) error

	mu       sync.Mutex
	records  []string
	progress map[drop.ID]*progress
	log      bytes.Buffer

	watcher *watch.Watcher
	stop    func() watch.Summary
}

type progress struct {
	file    drop.Version
	records int64
	state   ledger.State
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, dir: t.TempDir(), data: t.TempDir(), purpose: state.Run, progress: map[drop.ID]*progress{}}
	r.source = watch.Source{Name: "logs", Include: []string{r.path("*")}, SettleTime: time.Second}
	return r
}

// simulate runs a test on a clock that jumps.
func simulate(t *testing.T, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) handle(ctx context.Context, given *drop.File) (drop.Outcome, error) {
	file := *given
	r.mu.Lock()
	p := r.progress[file.ID()]
	if p == nil {
		p = &progress{file: file.Version}
		r.progress[file.ID()] = p
	}
	was := *p
	r.mu.Unlock()
	if was.state == ledger.Done {
		return drop.Known, nil
	} else if r.down.Load() {
		return 0, errDown
	}
	if file.Gap != "" {
		return r.gap(file), nil
	}
	if r.refuse != nil {
		if outcome := r.refuse(file); !outcome.Final() {
			return outcome, errDown
		} else if outcome != drop.Done {
			return outcome, nil
		}
	}
	err := r.decode(ctx, file, p)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case errors.Is(err, io.EOF):
		p.state = ledger.Done
		return drop.Done, nil
	case errors.As(err, new(*event.Fault)) || errors.Is(err, drop.ErrGone) && r.purpose == state.Run:
		p.state = ledger.Failed
		return drop.Failed, nil
	}
	return 0, err
}

func (r *rig) decode(ctx context.Context, file drop.File, p *progress) error {
	if r.purpose == state.Ship && file.Stream != "" { // an upload is all or nothing
		var err error
		if file.Open, err = watch.InMemory(ctx, file); err != nil {
			return err
		}
	}
	open := func(offset int64) (io.ReadCloser, error) { return file.Open(ctx, offset) }
	reader, err := decode.Open(decode.Input{Name: file.Path, Size: file.Offset + file.Size - file.Short, Open: open}, r.source.Decode, file.Start)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		record, err := reader.Next()
		if err != nil {
			return err
		}
		r.mu.Lock()
		fresh := record.Number > p.records
		if fresh {
			p.records, r.records = record.Number, append(r.records, string(record.Data))
		}
		r.mu.Unlock()
		if fresh && r.onRecord != nil {
			if err := r.onRecord(file, string(record.Data)); err != nil {
				return err
			}
		}
	}
}

// fillable is a store on a disk that can be full.
type fillable struct {
	state.Store
	full *atomic.Bool
}

func (s fillable) Update(ctx context.Context, change func(state.Tx) error) error {
	if s.full.Load() {
		return errors.New("no space left on device")
	}
	return s.Store.Update(ctx, change)
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) options() watch.Options {
	return watch.Options{Host: "erp-01", DataDirectory: r.data, Sources: append([]watch.Source{r.source}, r.others...)}
}

func (r *rig) prepare(once bool) *statedb.DB {
	r.Helper()
	open := statedb.Open
	if r.dryRun {
		open = statedb.Scratch
	}
	store, err := open(r.data, r.purpose)
	r.must(err)
	r.watcher, err = watch.New(r.options(), watch.Command{
		Store: fillable{store, &r.diskFull}, Handler: r.handle, Log: slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: r.logLevel})), Once: once, DryRun: r.dryRun,
		SmallFiles: r.smallFiles, KeepTrying: r.keepTrying, Dismissed: r.dismissed,
	}, trackers.New)
	r.must(err)
	return store
}

func (r *rig) once() watch.Summary {
	r.Helper()
	store := r.prepare(true)
	summary, err := r.watcher.Run(r.Context())
	r.must(errors.Join(err, store.Close()))
	return summary
}

// onceOK runs a single pass that must finish everything, and deliver these records.
func (r *rig) onceOK(want ...string) {
	r.Helper()
	if summary := r.once(); !summary.OK() {
		r.Errorf("the pass ended with %+v\n%s", summary, &r.log)
	}
	r.expect(want...)
}

func (r *rig) start() {
	r.Helper()
	store := r.prepare(false)
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan watch.Summary)
	go func() {
		summary, err := r.watcher.Run(ctx)
		if err = errors.Join(err, store.Close()); err != nil {
			r.Error(err)
		}
		ended <- summary
	}()
	stop := sync.OnceValue(func() watch.Summary { cancel(); return <-ended })
	r.stop = stop
	r.Cleanup(func() { stop() })
}

// pass lets simulated time go by.
func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) take() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	records := r.records
	r.records = nil
	return records
}

// expect checks the records since the last check: in order if the source is ordered.
func (r *rig) expect(want ...string) {
	r.Helper()
	got := r.take()
	if !r.source.Ordered {
		got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.Fatalf("records (-want +got):\n%s\n%s", diff, &r.log)
	}
}

func (r *rig) expectSaid(times int, text string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := strings.Count(r.log.String(), text); got != times {
		r.Errorf("%q is in the log %d times, want %d:\n%s", text, got, times, &r.log)
	}
}

func (r *rig) receipts() (items []ledger.Item) {
	r.Helper()
	store, err := statedb.Inspect(r.data, r.purpose)
	r.must(err)
	defer store.Close()
	for item, err := range watch.Receipts(r.Context(), store) {
		r.must(err)
		items = append(items, item)
	}
	return items
}

// expectReceipts checks the stored receipts, each as name, state and the start of the error.
func (r *rig) expectReceipts(want ...string) { r.Helper(); r.expectItems(r.receipts(), want) }

// expectWaiting is expectReceipts for all but the shipped files.
func (r *rig) expectWaiting(want ...string) {
	r.Helper()
	r.expectItems(slices.DeleteFunc(r.receipts(), func(item ledger.Item) bool { return item.State == ledger.Shipped }), want)
}

func (r *rig) expectItems(items []ledger.Item, want []string) {
	r.Helper()
	var got []string
	for _, item := range items {
		got = append(got, filepath.Base(item.File.Path)+" "+string(item.State)+" "+item.Error)
	}
	slices.Sort(got)
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		r.Errorf("receipts are %q, want %q", got, want)
	}
}

func (r *rig) expectFiles(dir string, want ...string) {
	r.Helper()
	entries, err := os.ReadDir(r.path(dir))
	r.must(err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		r.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) stamp(name string) disk.Stamp {
	info, err := os.Stat(r.path(name))
	if err != nil {
		return disk.Stamp{}
	}
	return disk.StampOf(info)
}

// put writes a file with a given mtime, and makes sure that the kernel's coarse ctime moves.
func (r *rig) put(name, text string, flag int, modified time.Time) {
	r.Helper()
	before := r.stamp(name)
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	f, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|flag, 0o644)
	r.must(err)
	_, err = f.WriteString(text)
	r.must(errors.Join(err, f.Close()))
	for first := true; first || r.stamp(name) == before; first = false {
		r.must(os.Chtimes(r.path(name), modified, modified))
	}
}

// later moves the simulated clock on, so that no two writes share an mtime.
func (r *rig) later() time.Time {
	r.pass(time.Millisecond + time.Nanosecond)
	return time.Now()
}

func (r *rig) write(name, text string)  { r.Helper(); r.put(name, text, os.O_TRUNC, r.later()) }
func (r *rig) append(name, text string) { r.Helper(); r.put(name, text, os.O_APPEND, r.later()) }
func (r *rig) rename(from, to string)   { r.Helper(); r.must(os.Rename(r.path(from), r.path(to))) }
func (r *rig) remove(name string)       { r.Helper(); r.must(os.Remove(r.path(name))) }

func (r *rig) read(name string) string {
	r.Helper()
	data, err := os.ReadFile(r.path(name))
	r.must(err)
	return string(data)
}

// compress does what gzip does.
func (r *rig) compress(from, to string) {
	r.Helper()
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
	_, err := w.Write([]byte(r.read(from)))
	r.must(errors.Join(err, w.Close()))
	r.put(to, packed.String(), os.O_TRUNC, r.stamp(from).Time())
	r.remove(from)
}
