package faulttest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/disk"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/state/statedb"
	"github.com/snapship/snapship/internal/watch/trackers"
)

// The ways in which a writer stalls.
const (
	stallsOpen      fault = "writer stalls with the file open"
	stallsClosed    fault = "writer closes the file inside a record"
	stallsTemporary fault = "writer stalls under a temporary name"
)

func (w *world) must(err error) {
	if err != nil {
		w.t.Error(err)
	}
}

// writeSlowly puts f on disk in a few pieces, beside a watcher with the default settle
// times that deletes what it has sent. It returns when the watcher is done with f.
func (w *world) writeSlowly(f *file) {
	ctx, finish := context.WithTimeout(w.t.Context(), 12*time.Hour)
	defer finish()
	w.running.Go(func() { w.write(f) })
	dataDirectory := w.t.TempDir()
	for ctx.Err() == nil {
		w.note("start of a watcher")
		running, stop := context.WithTimeout(ctx, w.upTo(pick(w.dice, time.Minute, time.Hour)))
		w.running.Go(func() {
			for running.Err() == nil && !w.leftTheEdge(f) {
				time.Sleep(10 * time.Second)
			}
			stop()
		})
		w.watch(running, f, dataDirectory)
		if w.leftTheEdge(f) {
			return
		}
	}
	w.t.Errorf("%s never left the edge", f.name)
}

// leftTheEdge reports whether afterRead has deleted f, or has had to keep it.
func (w *world) leftTheEdge(f *file) bool {
	_, err := os.Stat(f.Path)
	item := w.platforms[0].item(f)
	if mustStay := w.local && item.State != "" && item.Ended() && (f.cut || item.Checkpoint.Counts.Rejected > 0); mustStay {
		w.must(err)
		return true
	}
	return f.written.Load() && err != nil
}

func (w *world) write(f *file) {
	defer f.written.Store(true)
	how, path := pick(w.dice, stallsOpen, stallsClosed, stallsTemporary), f.Path
	if how == stallsClosed && strings.HasSuffix(f.name, ".gz") {
		how = stallsOpen
	} else if how == stallsTemporary {
		path += ".filepart"
	}
	w.note(how)
	open := func() *os.File {
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		w.must(err)
		return out
	}
	out, rest := open(), f.content
	// Stalls with no byte between them add up, and together must not pass for the end of the file.
	longest := watch.DefaultUnsureSettleTime - time.Second
	if how == stallsTemporary || how == stallsOpen && showsWriters(path) {
		longest = 10 * time.Minute
	}
	for stalls := 1 + w.IntN(3); stalls > 0; stalls-- {
		n := w.IntN(len(rest))
		if len(rest) == len(f.content) && w.oneIn(3) {
			n = 0 // as after a shell's redirect
		}
		for how == stallsClosed && n > 0 && !unicode.IsLetter(rune(rest[n-1])) {
			n--
		}
		_, err := out.Write(rest[:n])
		rest = rest[n:]
		if how != stallsOpen {
			err = errors.Join(err, out.Close())
		}
		w.must(err)
		time.Sleep(w.upTo(longest / 3))
		if how != stallsOpen {
			out = open()
		}
	}
	_, err := out.Write(rest)
	w.must(errors.Join(err, out.Close(), os.Rename(path, f.Path)))
}

func showsWriters(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return disk.WritersOf(f) == disk.HasWriter
}

// watch is one run of the watcher for the directory of f.
func (w *world) watch(ctx context.Context, f *file, dataDirectory string) {
	purpose, handler := state.Ship, watch.Handler(w.ship)
	if w.local {
		purpose, handler = state.Run, w.awaitDelivery
	}
	store, err := statedb.Open(dataDirectory, purpose)
	if err != nil {
		w.t.Fatal(err)
	}
	source := watch.Source{
		Name: f.Source, Include: []string{filepath.Dir(f.Path)}, Decode: decode.Options{Mode: decode.Auto}, AfterRead: afterread.Action{Delete: true},
		SettleTime: watch.DefaultSettleTime, UnsureSettleTime: watch.DefaultUnsureSettleTime, PollInterval: 2 * time.Second,
	}
	watcher, err := watch.New(watch.Options{Host: f.Host, DataDirectory: dataDirectory, Sources: []watch.Source{source}},
		watch.Command{Store: store, Handler: handler, Log: w.log}, trackers.New)
	if err == nil {
		_, err = watcher.Run(ctx)
	}
	if ctx.Err() != nil {
		err = nil
	}
	w.must(errors.Join(err, store.Close()))
}

// awaitDelivery leaves a file to the processes of `snapship run`, and tells how it ended.
func (w *world) awaitDelivery(ctx context.Context, file *drop.File) (drop.Outcome, error) {
	file.Hashed = nil // those processes may outlive this call
	w.offered.Store(file.ID(), *file)
	for ; ctx.Err() == nil; time.Sleep(10 * time.Second) {
		switch item, err := w.table.Get(ctx, file.ID()); {
		case err != nil || !item.Ended():
		case item.Error != "" || item.Checkpoint.Counts.Rejected > 0:
			return drop.Rejected, nil
		default:
			return drop.Done, nil
		}
	}
	return drop.Waiting, ctx.Err()
}
