//go:build unix

package file_test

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
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestFileSinkWaitsForAPipesReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	sinktest.Equal(t, "making the pipe", syscall.Mkfifo(path, 0o600), nil)
	r := sinktest.NewRig(t, at(path), nil)
	if got := r.Send(t.Context(), "/f", "a"); got.Err == nil || got.Delivered > 0 {
		t.Errorf("with no reader, %d delivered, error %v", got.Delivered, got.Err)
	}

	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	sinktest.Equal(t, "delivered", r.Send(t.Context(), "/f", "b").Delivered, 1)
	text, _ := io.ReadAll(reader)
	sinktest.Equal(t, "messages", messagesIn(string(text)), []string{"b"})
}

func TestAFullPipeHoldsUpNoOtherSinkAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pipe")
	sinktest.Equal(t, "making the pipe", syscall.Mkfifo(path, 0o600), nil)
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	lines := sinktest.Numbered(2000)

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan *sinktest.Receipt)
	r := sinktest.NewRig(t, at(path), nil, func(o *sink.Options) { o.RetryFor = time.Hour })
	go func() { stopped <- r.Send(ctx, "/f", lines...) }()
	first := make([]byte, 1)
	for n := 0; n == 0; { // until the sink has opened the pipe, it is at its end
		n, _ = reader.Read(first)
	}
	other := sinktest.NewRig(t, at(filepath.Join(dir, "other")), nil)
	sinktest.Equal(t, "delivered to another file", other.Send(t.Context(), "/g", "a").Delivered, 1)
	stop()
	got := <-stopped
	rest, _ := io.ReadAll(reader)
	sinktest.Equal(t, "messages", messagesIn(string(first)+string(rest)), lines[:got.Delivered])

	if runtime.GOOS == "linux" {
		got = sinktest.NewRig(t, at(path), nil, func(o *sink.Options) { o.RetryFor = 50 * time.Millisecond }).Send(t.Context(), "/f", lines...)
		rest, _ = io.ReadAll(reader)
		sinktest.Equal(t, "says that the pipe is full", strings.Contains(fmt.Sprint(got.Err), "is full"), true)
		sinktest.Equal(t, "lines", strings.Count(string(rest), "\n"), int(got.Delivered))
	}
}
