//go:build unix

package upgrade_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"syscall"
	"testing"

	"github.com/snapship/snapship/localstack/embedded"
)

var (
	held        = []string{"log/app.log", "table/today.csv"}
	ended       = slices.Concat(finished, failed)
	endedLocal  = slices.Concat(ended, skipped)
	afterOutage = join(in("done", finished, halfSent, followed, later), in("failed", failed))
)

func TestRunCarriesOn(t *testing.T) {
	t.Parallel()
	needBuilds(t)
	h := newHost(t, "erp-01", startReceiver(t))
	h.writeBeforeUpgrade()
	h.snapship(1, "run", "--once")
	receipts, rejects := h.status(released), h.status(released, "--rejects")
	must(t, compareStates(receipts, join(in("done", finished, followed), in("waiting", halfSent, held), in("failed", failed), in("skipped", skipped))))
	h.wantHalfSent(receipts)
	wantKept := func(files []string) {
		t.Helper()
		h.wantKept(receipts, h.status(current), files...)
		h.wantKept(rejects, h.status(current, "--rejects"), "rejects/a.jsonl")
	}

	// The new program is installed, and the old one is still running.
	wantKept(slices.Concat(endedLocal, halfSent, followed))
	h.output(current, anyExit, "run", "--dry-run")
	service := h.command(released, "run")
	must(t, service.Start())
	h.write("rotated/app.log", "two\n")
	h.write("table/today.csv", rows(301, 305))
	eventually(t, func() error {
		if r := h.status(current)["rotated/app.log"]; len(r) != 1 || r[0]["delivered"] != 2.0 {
			return fmt.Errorf("the new status does not show the old process's work: %v", r)
		}
		return nil
	})
	wantKept(endedLocal)
	must(t, service.Process.Signal(syscall.SIGTERM))
	must(t, service.Wait())

	h.programs = current
	h.writeDuringUpgrade()
	h.sink.holding.Store(false)
	for range 2 {
		h.snapship(anyExit, "run", "--once")
		must(t, h.compareEvents())
		must(t, compareStates(h.status(current), join(afterOutage, in("skipped", skipped))))
	}
	wantKept(endedLocal)
	h.wantCounted(h.status(current))
	h.wantAfterRead()

	h.fixConfig()
	h.snapship(0, "replay", "--failed", "--source", "utf16")
	h.snapship(1, "replay", "--rejects")
	h.expect("old/a.log", "skipped\n", 1)
	h.snapship(0, "replay", "--all", "--state", "skipped", "--source", "old")
	must(t, h.compareEvents())
	h.wantCounted(h.status(current))
}

// One edge host is upgraded after the functions, and the other never is.
func TestCloudCarriesOn(t *testing.T) {
	t.Parallel()
	needBuilds(t)
	sink := startReceiver(t)
	upgraded, old := newHost(t, "upgraded", sink), newHost(t, "old", sink)
	hosts := []*host{upgraded, old}
	variables := []string{"SNAPSHIP_CONFIG=" + upgraded.config()}
	cloud, err := embedded.Start(t.Context(), released, variables)
	must(t, err)
	defer cloud.Close()
	var notifications []string
	deliver := func() {
		t.Helper()
		taken, err := cloud.Queue.Drain(t.Context())
		must(t, err)
		notifications = append(notifications, taken...)
	}

	for _, h := range hosts {
		h.environ = append(h.environ, cloud.Variables()...)
		h.writeBeforeUpgrade()
		h.snapship(anyExit, "ship", "--once")
	}
	eventually(t, func() error {
		deliver()
		want := join(in("done", finished, followed), in("waiting", halfSent, held[1:]), in("failed", failed))
		return errors.Join(compareStates(upgraded.status(released, "--cloud"), want), compareStates(old.status(released, "--cloud"), want))
	})
	receipts, rejects := upgraded.status(released, "--cloud"), upgraded.status(released, "--cloud", "--rejects")
	upgraded.wantHalfSent(receipts)
	wantKept := func(files []string) {
		t.Helper()
		upgraded.wantKept(receipts, upgraded.status(current, "--cloud"), files...)
		upgraded.wantKept(rejects, upgraded.status(current, "--cloud", "--rejects"), "rejects/a.jsonl")
	}
	wantKept(slices.Concat(ended, halfSent, followed))

	// One segment is in S3 and not yet in the ledger. A file and another segment could not be uploaded.
	for _, h := range hosts {
		h.write("rotated/app.log", "two\n")
		h.snapship(anyExit, "ship", "--once")
	}
	upgraded.drop("deleted/b.log", "not uploaded\n", 1)
	upgraded.write("table/today.csv", rows(301, 305))
	upgraded.shipDuringOutage()
	uploads := upgraded.status(released)

	must(t, cloud.Deploy(t.Context(), current, variables))
	upgraded.programs = current
	sink.holding.Store(false)
	old.write("table/today.csv", rows(301, 305))
	for _, h := range hosts {
		h.writeDuringUpgrade()
		h.snapship(anyExit, "ship", "--once")
		h.wantAfterRead()
	}
	upgraded.wantKept(uploads, upgraded.status(current), slices.Concat(endedLocal, halfSent)...)
	// The old notifications come again, which also spares the wait until the half-sent files are due.
	must(t, cloud.Queue.Send(t.Context(), notifications...))
	eventually(t, func() error {
		must(t, cloud.Sweep(t.Context()))
		deliver()
		return errors.Join(compareStates(old.status(current, "--cloud"), afterOutage),
			compareStates(upgraded.status(current, "--cloud"), join(afterOutage, in("done", []string{"deleted/b.log"}))))
	})
	wantKept(ended)
	for _, h := range hosts {
		must(t, h.compareEvents())
		h.wantCounted(h.status(current, "--cloud"))
	}

	upgraded.fixConfig()
	must(t, cloud.Deploy(t.Context(), current, variables))
	upgraded.snapship(0, "replay", "--cloud", "--host", upgraded.name, "--failed", "--source", "utf16")
	upgraded.snapship(0, "replay", "--cloud", "--host", upgraded.name, "--rejects")
	eventually(t, func() error {
		must(t, cloud.Sweep(t.Context()))
		deliver()
		return upgraded.compareEvents()
	})
	upgraded.wantCounted(upgraded.status(current, "--cloud"))
}

func (h *host) shipDuringOutage() {
	denying := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer denying.Close()
	environ := h.environ
	h.environ = append(slices.Clone(environ), "AWS_ENDPOINT_URL="+denying.URL)
	h.snapship(1, "ship", "--once")
	h.environ = environ
}
