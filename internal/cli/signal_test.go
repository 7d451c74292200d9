//go:build unix

package cli_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

const (
	rows    = 6000
	workers = 2
)

// victim is a series of real processes that deliver one CSV, and are signalled at a chosen request.
type victim struct {
	sinktest.Receiver
	dir string

	mu           sync.Mutex
	process      *os.Process
	signal       syscall.Signal
	countdown    int
	largestBatch int
}

func newVictim(t *testing.T, signal syscall.Signal) *victim {
	v := &victim{dir: t.TempDir(), signal: signal}
	v.Answer = v.answer
	server := httptest.NewServer(v)
	t.Cleanup(server.Close)
	var table strings.Builder
	table.WriteString("id,text\n")
	for i := range rows {
		fmt.Fprintf(&table, "%d,\"%s\"\n", i+2, strings.Repeat("x", 400))
	}
	for name, content := range map[string]string{"a.csv": table.String(), "snapship.yaml": fmt.Sprintf(`
dataDirectory: state
sources: {a: {include: a.csv, settleTime: 0, addLineNumber: true, mode: {type: csv, columns: {type: header}}}}
sinks: {out: {type: http, url: "%s", workers: %d, maxBatchSize: 10kB, compression: none}}`, server.URL, workers)} {
		if err := os.WriteFile(filepath.Join(v.dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return v
}

func (v *victim) answer(x *sinktest.Exchange) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.largestBatch = max(v.largestBatch, len(x.Events))
	x.Accept()
	if v.countdown--; v.countdown == 0 {
		_ = v.process.Signal(v.signal)
	}
}

func (v *victim) command(args ...string) *exec.Cmd {
	command := exec.Command("snapship", args...)
	command.Dir, command.Env = v.dir, append(os.Environ(), raceExitsAtOnce)
	return command
}

// run signals the process at its nth request, or never if n is 0, and returns its exit code.
func (v *victim) run(t *testing.T, n int) int {
	command := v.command("run", "--once")
	v.mu.Lock()
	err := command.Start()
	v.process, v.countdown = command.Process, n
	v.mu.Unlock()
	if err != nil {
		t.Fatal(err)
	}
	_ = command.Wait()
	return command.ProcessState.ExitCode()
}

// finish lets a last process end, checks that all rows arrived, and counts the repeats.
func (v *victim) finish(t *testing.T) (repeats int) {
	if code := v.run(t, 0); code != 0 {
		t.Fatalf("the last run ended with %d", code)
	}
	ids := map[string]bool{}
	events := v.Events()
	for _, e := range events {
		if ids[e.Text("id")] = true; e.Text("id") != e.Text("@collect.line") {
			t.Fatalf("header or line number was lost: %v", e.Fields)
		}
	}
	var receipt catalog.Receipt
	out, _ := v.command("status", "--json").Output()
	if err := json.Unmarshal(out, &receipt); err != nil || len(ids) != rows || receipt.Counts != (ledger.Counts{Read: rows, Delivered: rows}) {
		t.Errorf("%d of %d rows arrived, and the receipt is %s", len(ids), rows, out)
	}
	return len(events) - rows
}

func TestTwentyKillsLoseNothingAndRepeatLittle(t *testing.T) {
	t.Parallel()
	const kills = 20
	v, random := newVictim(t, syscall.SIGKILL), rand.New(rand.NewPCG(1, 2))
	for range kills {
		if code := v.run(t, 1+random.IntN(16)); code != -1 {
			t.Fatalf("the process ended by itself, with %d", code)
		}
	}
	repeats := v.finish(t)
	t.Logf("%d rows repeated, in batches of up to %d", repeats, v.largestBatch)
	if repeats > kills*2*workers*v.largestBatch {
		t.Errorf("%d rows repeated", repeats)
	}
}

func TestAStoppingSignalRepeatsNothing(t *testing.T) {
	t.Parallel()
	v := newVictim(t, syscall.SIGTERM)
	for _, v.signal = range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		if v.signal == syscall.SIGHUP && signal.Ignored(v.signal) {
			continue // the tests run under nohup, and so would snapship
		}
		if code := v.run(t, 5); code != 1 || len(v.Events()) == rows {
			t.Errorf("%v: exit code %d after %d rows", v.signal, code, len(v.Events()))
		}
	}
	if repeats := v.finish(t); repeats > 0 {
		t.Errorf("%d rows repeated", repeats)
	}
}
