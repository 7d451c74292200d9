//go:build integration && linux

package watch_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/decode/unpack"
)

// The real logrotate turns the file of a numbered writer under the real `snapship run`,
// which is down for some of the rotations.
func TestLogrotate(t *testing.T) {
	logrotate, err := exec.LookPath("logrotate")
	if err != nil {
		t.Fatalf("%v; install the logrotate package, and put /usr/sbin in PATH", err)
	}
	snapship := filepath.Join(t.TempDir(), "snapship")
	if output, err := exec.Command("go", "build", "-o", snapship, "../../cmd/snapship").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	// The cases mostly wait, so all run at once, whatever the number of cores.
	var cases sync.WaitGroup
	defer cases.Wait()
	const dateext = "dateext\ndateformat -%Y%m%d-%s"
	for _, directives := range []string{
		"create", "create\ncompress", "create\ncompress\ndelaycompress", "create\ncompress\n" + dateext,
		"copytruncate", "copytruncate\ncompress", "copytruncate\ncompress\ndelaycompress\n" + dateext,
	} {
		for _, source := range []string{"type: file, include: log/app.log", "type: file, include: log/app.log*", "type: file_snapshot, include: log/app.log?*"} {
			cases.Go(func() {
				t.Run(fmt.Sprintf("%q %s", directives, source), func(t *testing.T) {
					h := &rotatedHost{rig: newRig(t), snapship: snapship, logrotate: logrotate}
					h.configure(directives, source)
					h.play()
				})
			})
		}
	}
}

type rotatedHost struct {
	*rig
	snapship, logrotate string

	written int
}

func (h *rotatedHost) configure(directives, source string) {
	h.put("logrotate.conf", fmt.Sprintf("%q {\nrotate 99\n%s\n}\n", h.path("log/app.log"), directives), 0, time.Now())
	h.put("snapship.yaml", fmt.Sprintf(`dataDirectory: state
sources: {app: {%s, ordered: true, settleTime: 300ms, sink: out}}
sinks: {out: {type: file, path: out.ndjson}}
`, source), 0, time.Now())
	h.put("log/app.log", "", 0, time.Now())
}

func (h *rotatedHost) play() {
	h.must(h.run("--once").Wait()) // the watch is older than every archive
	stopWriter := h.startWriter()
	for _, rotations := range []struct{ up, down int }{{2, 3}, {1, 1}} {
		running := h.run()
		for range rotations.up {
			h.turn()
		}
		h.must(errors.Join(running.Process.Signal(syscall.SIGTERM), running.Wait()))
		for range rotations.down {
			h.turn()
		}
	}
	stopWriter()
	h.turn()
	lastPass := h.run("--once").Wait()

	// copytruncate itself drops what is written between its two steps. Such a line may
	// arrive, or be reported as lost.
	archived, arrived := h.archivedLines(), h.arrivedLines()
	if !slices.IsSorted(arrived) || len(slices.Compact(slices.Clone(arrived))) != len(arrived) {
		h.Errorf("lines are repeated or out of order: %v", arrived)
	}
	slices.Sort(arrived)
	missing := slices.DeleteFunc(slices.Clone(archived), func(n int) bool { _, found := slices.BinarySearch(arrived, n); return found })
	if len(missing) > 0 || len(archived) < h.written*9/10 || lastPass != nil && len(archived) == h.written {
		h.Errorf("of %d lines, %d were archived and these are missing: %v; the last pass gave %v", h.written, len(archived), missing, lastPass)
	}
	if h.Failed() {
		h.Log(&h.log)
	}
}

func (h *rotatedHost) run(flags ...string) *exec.Cmd {
	command := exec.CommandContext(h.Context(), h.snapship, append([]string{"run"}, flags...)...)
	command.Dir, command.Stderr = h.dir, h.rig
	h.must(command.Start())
	return command
}

func (h *rotatedHost) startWriter() (stop func()) {
	stopped := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for tick := time.Tick(time.Millisecond); ; {
			select {
			case <-stopped:
				return
			case <-tick:
				if err := h.writeLine(); err != nil {
					h.Error(err)
				}
			}
		}
	})
	stop = sync.OnceFunc(func() { close(stopped); writer.Wait() })
	h.Cleanup(stop)
	return stop
}

// writeLine opens the file by name each time, and so needs no signal from logrotate. It
// creates none, which would race with logrotate's own.
func (h *rotatedHost) writeLine() error {
	file, err := os.OpenFile(h.path("log/app.log"), os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	h.written++
	_, err = fmt.Fprintln(file, h.written)
	return errors.Join(err, file.Close())
}

// turn lets the writer work, and rotates. Dated names are in seconds, so it takes one.
func (h *rotatedHost) turn() {
	time.Sleep(time.Second)
	command := exec.CommandContext(h.Context(), h.logrotate, "--force", "--state", h.path("logrotate.state"), h.path("logrotate.conf"))
	if output, err := command.CombinedOutput(); err != nil {
		h.Fatalf("%v\n%s", err, output)
	}
}

func (h *rotatedHost) archivedLines() (numbers []int) {
	archives, err := filepath.Glob(h.path("log/app.log?*"))
	h.must(err)
	for _, path := range archives {
		text, err := unpack.Inflate(strings.NewReader(h.read(filepath.Join("log", filepath.Base(path)))))
		h.must(err)
		data, err := io.ReadAll(text)
		h.must(errors.Join(err, text.Close()))
		for line := range strings.FieldsSeq(string(data)) {
			numbers = append(numbers, h.number(line))
		}
	}
	return numbers
}

func (h *rotatedHost) arrivedLines() (numbers []int) {
	for event := range strings.Lines(h.read("out.ndjson")) {
		numbers = append(numbers, h.number(gjson.Get(event, "message").Str))
	}
	return numbers
}

func (h *rotatedHost) number(line string) int {
	n, err := strconv.Atoi(line)
	h.must(err)
	return n
}
