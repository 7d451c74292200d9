//go:build unix

package upgrade_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapship/snapship/localstack/embedded"
)

var (
	held       = []string{"log/app.log", "table/today.csv"}
	ended      = slices.Concat(finished, failed)
	endedLocal = slices.Concat(ended, skipped)
	// stillOnDisk are snapshots whose receipts on the edge are never pruned, however old the recording gets.
	stillOnDisk = slices.Concat(failed, skipped, finished[1:2], halfSent[2:])
	afterOutage = join(in("done", finished, halfSent, followed, later), in("failed", failed))
)

func TestRunCarriesOn(t *testing.T) {
	t.Parallel()
	needRelease(t)
	must(t, buildCurrent())
	h := newHost(t, t.TempDir(), "erp-01", released, startReceiver(t))
	shown := h.runFirstRelease(func() {
		if r := h.status(current)["rotated/app.log"]; len(r) != 1 || r[0]["delivered"] != 2.0 {
			t.Errorf("the new status does not show the work of the old process beside it: %v", r)
		}
	})
	h.runCurrent(shown)
}

// shown is what the first release's `status` has shown.
type shown struct{ Receipts, Rejects, Uploads map[string][]row }

// runFirstRelease calls beside while the old process is running.
func (h *host) runFirstRelease(beside func()) shown {
	t := h.t
	h.writeBeforeUpgrade()
	service := h.command(released, "run")
	must(t, service.Start())
	awaitLines := func(lines float64) {
		eventually(t, func() error {
			if r := h.status(released)["rotated/app.log"]; len(r) != 1 || r[0]["delivered"] != lines || r[0]["state"] != "done" {
				return fmt.Errorf("line %v has not arrived: %v", lines, r)
			}
			return nil
		})
	}
	awaitLines(1)
	h.write("rotated/app.log", "two\n")
	awaitLines(2)
	beside()
	must(t, errors.Join(service.Process.Signal(syscall.SIGTERM), service.Wait()))
	h.snapship(1, "run", "--once")
	h.write("table/today.csv", rows(301, 305))

	s := shown{Receipts: h.status(released), Rejects: h.status(released, "--rejects")}
	must(t, compareStates(s.Receipts, join(in("done", finished, followed), in("waiting", halfSent, held), in("failed", failed), in("skipped", skipped))))
	h.wantHalfSent(s.Receipts)
	return s
}

func (h *host) runCurrent(before shown) {
	t := h.t
	wantKept := func(files []string) {
		t.Helper()
		h.wantKept(before.Receipts, h.status(current), files...)
		h.wantKept(before.Rejects, h.status(current, "--rejects"), "rejects/a.jsonl")
	}
	wantKept(slices.Concat(endedLocal, halfSent, followed))
	h.output(current, anyExit, "run", "--dry-run")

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
	if status := string(h.output(current, 0, "status")); strings.Contains(status, "of its first try") {
		t.Errorf("stored settings do not equal those of the same config:\n%s", status)
	}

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
	needRelease(t)
	must(t, buildCurrent())
	sink := startReceiver(t)
	c := startCloud(newHost(t, t.TempDir(), "upgraded", released, sink), newHost(t, t.TempDir(), "old", released, sink))
	c.runCurrent(c.runFirstRelease())
}

// cloud is a stack and its edge hosts. The functions have the config of the upgraded one.
type cloud struct {
	*embedded.Cloud
	t             *testing.T
	upgraded      *host
	hosts         []*host
	notifications []string
}

func startCloud(upgraded *host, others ...*host) *cloud {
	c := &cloud{t: upgraded.t, upgraded: upgraded, hosts: append(others, upgraded)}
	var err error
	c.Cloud, err = embedded.Start(c.t.Context(), upgraded.programs, c.configVariable())
	must(c.t, err)
	c.t.Cleanup(c.Close)
	for _, h := range c.hosts {
		h.environ = append(h.environ, c.Variables()...)
	}
	return c
}

func (c *cloud) configVariable() []string { return []string{"SNAPSHIP_CONFIG=" + c.upgraded.config()} }

// deliver lets the functions work until check passes for every host.
func (c *cloud) deliver(check func(*host) error) {
	c.t.Helper()
	eventually(c.t, func() (faults error) {
		must(c.t, c.Sweep(c.t.Context()))
		taken, err := c.Queue.Drain(c.t.Context())
		must(c.t, err)
		c.notifications = append(c.notifications, taken...)
		for _, h := range c.hosts {
			faults = errors.Join(faults, check(h))
		}
		return faults
	})
}

func (c *cloud) runFirstRelease() shown {
	for _, h := range c.hosts {
		h.writeBeforeUpgrade()
		h.snapship(anyExit, "ship", "--once")
	}
	c.deliver(func(h *host) error {
		return compareStates(h.status(released, "--cloud"), join(in("done", finished, followed), in("waiting", halfSent, held[1:]), in("failed", failed)))
	})
	upgraded := c.upgraded
	s := shown{Receipts: upgraded.status(released, "--cloud"), Rejects: upgraded.status(released, "--cloud", "--rejects")}
	upgraded.wantHalfSent(s.Receipts)

	// One segment is in S3 and not yet in the ledger. A file and another segment could not be uploaded.
	for _, h := range c.hosts {
		h.write("rotated/app.log", "two\n")
		h.snapship(anyExit, "ship", "--once")
		h.write("table/today.csv", rows(301, 305))
		h.drop("deleted/b.log", "not uploaded\n", 1)
	}
	upgraded.shipDuringOutage()
	s.Uploads = upgraded.status(released)
	return s
}

func (c *cloud) runCurrent(before shown) {
	t, upgraded := c.t, c.upgraded
	wantKept := func(files []string) {
		t.Helper()
		upgraded.wantKept(before.Receipts, upgraded.status(current, "--cloud"), files...)
		upgraded.wantKept(before.Rejects, upgraded.status(current, "--cloud", "--rejects"), "rejects/a.jsonl")
	}
	wantKept(slices.Concat(ended, halfSent, followed))

	must(t, c.Deploy(t.Context(), current, c.configVariable()))
	upgraded.programs = current
	upgraded.sink.holding.Store(false)
	for _, h := range c.hosts {
		h.writeDuringUpgrade()
		h.snapship(anyExit, "ship", "--once")
		h.wantAfterRead()
	}
	upgraded.wantKept(before.Uploads, upgraded.status(current), stillOnDisk...)
	// The old notifications come again, which also spares the wait until the half-sent files are due.
	must(t, c.Queue.Send(t.Context(), c.notifications...))
	c.deliver(func(h *host) error {
		return compareStates(h.status(current, "--cloud"), join(afterOutage, in("done", []string{"deleted/b.log"})))
	})
	wantKept(ended)
	for _, h := range c.hosts {
		must(t, h.compareEvents())
		h.wantCounted(h.status(current, "--cloud"))
	}

	upgraded.fixConfig()
	must(t, c.Deploy(t.Context(), current, c.configVariable()))
	upgraded.snapship(0, "replay", "--cloud", "--host", upgraded.name, "--failed", "--source", "utf16")
	upgraded.snapship(0, "replay", "--cloud", "--host", upgraded.name, "--rejects")
	c.deliver((*host).compareEvents)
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
