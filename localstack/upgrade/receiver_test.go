//go:build unix

package upgrade_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// receiver is the far end of every sink. It counts how often each event has arrived.
type receiver struct {
	url string
	// holding makes it refuse every batch that has the word HELD.
	holding atomic.Bool

	mu     sync.Mutex
	counts map[string]int
}

func startReceiver(t *testing.T) *receiver {
	r := &receiver{counts: map[string]int{}}
	r.holding.Store(true)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil || r.holding.Load() && bytes.Contains(body, []byte("HELD")) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range bytes.Lines(body) {
		r.counts[normalise(line)]++
	}
}

func (r *receiver) arrived() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.counts)
}

// normalise sorts an event's members, and leaves out where and when its file was written.
func normalise(line []byte) string {
	var event map[string]any
	if err := json.Unmarshal(line, &event); err != nil {
		return string(line)
	}
	file, _ := event["@collect.file"].(string)
	event["@collect.file"] = path.Base(file)
	delete(event, "@collect.modified")
	delete(event, "@collect.generation")
	sorted, _ := json.Marshal(event)
	return string(sorted)
}

// eventually repeats attempt until it succeeds. The limit only keeps a broken build from hanging the test.
func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}
