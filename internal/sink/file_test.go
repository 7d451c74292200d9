package sink_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/sink"
)

// messagesIn gives an event's message, and any other line as it is.
func messagesIn(text string) (messages []string) {
	for line := range strings.Lines(text) {
		if message := gjson.Get(line, "message"); gjson.Valid(line) && message.Exists() {
			line = message.Str
		}
		messages = append(messages, line)
	}
	return messages
}

func TestStdoutKeepsAFilesOrder(t *testing.T) {
	var out strings.Builder
	lines := numbered(2000)
	newRig(t, sink.Options{Type: sink.Stdout, Stdout: &out, MaxBatchSize: 1000}, nil).send(t.Context(), "/f", lines...)
	equal(t, "messages", messagesIn(out.String()), lines)
}

func TestFileSinkAppendsWholeLines(t *testing.T) {
	check := func(before string, want ...string) {
		t.Helper()
		path := filepath.Join(t.TempDir(), "out.ndjson")
		equal(t, "writing", os.WriteFile(path, []byte(before), 0o600), nil)
		equal(t, "error", newRig(t, sink.Options{Type: sink.File, Path: path}, nil).send(t.Context(), "/f", "new").err, nil)
		after, _ := os.ReadFile(path)
		equal(t, "lines", messagesIn(string(after)), want)
	}
	check("", "new")
	check(`{"message":"old"}`+"\n", "old", "new")
	check(`{"message":"old"}`+"\n"+`{"message":"torn by a kill`, "old", "new")
	check(`{"message":"`+strings.Repeat("torn", 1000), "new")
	check(`{"message":"old"}`, "old", "new")
	check("someone's note", "someone's note\n", "new")
}

func TestFileSinkMakesItsDirectoryOrWaits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b", "out.ndjson")
	equal(t, "delivered", newRig(t, sink.Options{Type: sink.File, Path: path}, nil).send(t.Context(), "/f", "a").Delivered, 1)
	got := newRig(t, sink.Options{Type: sink.File, Path: filepath.Join(path, "under a file")}, nil).send(t.Context(), "/f", "a")
	if got.err == nil || got.Delivered > 0 {
		t.Errorf("%d delivered, error %v", got.Delivered, got.err)
	}
}

func TestABlockedStdoutDoesNotHoldUpAStop(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	ctx, stop := context.WithCancel(t.Context())
	var first []string
	go func() {
		piece := make([]byte, 1<<20)
		n, _ := reader.Read(piece)
		first = messagesIn(string(piece[:n]))
		stop()
	}()
	lines := numbered(2000)
	got := newRig(t, sink.Options{Type: sink.Stdout, Stdout: writer}, nil).send(ctx, "/f", lines...)
	equal(t, "error", got.err, context.Canceled)
	equal(t, "messages", first, lines[:got.Delivered])
}
