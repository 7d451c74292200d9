//go:build unix

package sink_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/sink"
)

func TestFileSinkWaitsForAPipesReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	equal(t, "making the pipe", syscall.Mkfifo(path, 0o600), nil)
	r := newRig(t, sink.Options{Type: sink.File, Path: path}, nil)
	if got := r.send(t.Context(), "/f", "a"); got.err == nil || got.Delivered > 0 {
		t.Errorf("with no reader, %d delivered, error %v", got.Delivered, got.err)
	}

	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	equal(t, "delivered", r.send(t.Context(), "/f", "b").Delivered, 1)
	text, _ := io.ReadAll(reader)
	equal(t, "messages", messagesIn(string(text)), []string{"b"})
}

func TestAFullPipeHoldsUpNoOtherSinkAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pipe")
	equal(t, "making the pipe", syscall.Mkfifo(path, 0o600), nil)
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	lines := numbered(2000)

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan *receipt)
	r := newRig(t, sink.Options{Type: sink.File, Path: path, RetryFor: time.Hour}, nil)
	go func() { stopped <- r.send(ctx, "/f", lines...) }()
	first := make([]byte, 1)
	for n := 0; n == 0; { // until the sink has opened the pipe, it is at its end
		n, _ = reader.Read(first)
	}
	other := newRig(t, sink.Options{Type: sink.File, Path: filepath.Join(dir, "other")}, nil)
	equal(t, "delivered to another file", other.send(t.Context(), "/g", "a").Delivered, 1)
	stop()
	got := <-stopped
	rest, _ := io.ReadAll(reader)
	equal(t, "messages", messagesIn(string(first)+string(rest)), lines[:got.Delivered])

	if runtime.GOOS == "linux" {
		got = newRig(t, sink.Options{Type: sink.File, Path: path, RetryFor: 50 * time.Millisecond}, nil).send(t.Context(), "/f", lines...)
		rest, _ = io.ReadAll(reader)
		equal(t, "says that the pipe is full", strings.Contains(fmt.Sprint(got.err), "is full"), true)
		equal(t, "lines", strings.Count(string(rest), "\n"), int(got.Delivered))
	}
}
