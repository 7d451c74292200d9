package agent

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
)

// serveMetrics answers Prometheus at /metrics until stop is called.
func serveMetrics(ctx context.Context, address string, figures func() watch.Figures) (stop func() error, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("metrics.listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		writeMetrics(w, figures())
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return server.Close, nil
}

func writeMetrics(w io.Writer, figures watch.Figures) {
	head := func(name, help string) { fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help) }
	byState := func(name, what string, values map[ledger.State]int64) {
		head(name, what+" that are waiting or running now, or have reached another state since the start.")
		for _, state := range ledger.States() {
			fmt.Fprintf(w, "%s{state=%q} %d\n", name, state, values[state])
		}
	}
	byState("snapship_files", "Files", figures.Files)
	byState("snapship_bytes", "Bytes of files", figures.Bytes)

	var age time.Duration
	if !figures.OldestWaiting.IsZero() {
		age = time.Since(figures.OldestWaiting)
	}
	head("snapship_oldest_waiting_seconds", "How long the oldest unfinished file has waited.")
	fmt.Fprintf(w, "snapship_oldest_waiting_seconds %.3f\n", age.Seconds())
}
