//go:build unix

package upgrade_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapship/snapship/localstack/stack"
)

// host is a directory with a config, its sources' files under in/, and the state.
type host struct {
	t         *testing.T
	name, dir string
	sink      *receiver
	// programs is the installed build.
	programs string
	// reference is the build whose `cat` says which events to expect.
	reference string
	environ   []string
	// want holds the events that must arrive, once each.
	want map[string]bool
}

func newHost(t *testing.T, dir, name, programs string, sink *receiver) *host {
	h := &host{t: t, name: name, dir: dir, sink: sink, programs: programs, reference: programs, want: map[string]bool{}}
	h.environ = stack.At(sink.url).Environ() // only to keep AWS clients on loopback
	config, err := os.ReadFile("localstack/upgrade/testdata/snapship.yaml")
	must(t, err)
	must(t, os.WriteFile(h.config(), config, 0o600))
	h.configure("HOST", name, "SINK", sink.url)
	return h
}

func (h *host) config() string { return filepath.Join(h.dir, "snapship.yaml") }

// configure replaces texts in the config.
func (h *host) configure(oldAndNew ...string) {
	config, err := os.ReadFile(h.config())
	must(h.t, err)
	must(h.t, os.WriteFile(h.config(), []byte(strings.NewReplacer(oldAndNew...).Replace(string(config))), 0o600))
}

// path is where the file SOURCE/NAME lies.
func (h *host) path(file string) string { return filepath.Join(h.dir, "in", file) }

// write appends to the file SOURCE/NAME.
func (h *host) write(file, content string) {
	must(h.t, os.MkdirAll(filepath.Dir(h.path(file)), 0o700))
	f, err := os.OpenFile(h.path(file), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(h.t, err)
	_, err = f.WriteString(content)
	must(h.t, errors.Join(err, f.Close()))
}

// expect adds the events that `cat` gives for a file with this content.
func (h *host) expect(file, content string, events int) {
	h.t.Helper()
	sample := filepath.Join(h.t.TempDir(), path.Base(file))
	must(h.t, os.WriteFile(sample, []byte(content), 0o600))
	output := h.output(h.reference, 0, "cat", "-c", h.config(), "--source", path.Dir(file), sample)
	if got := bytes.Count(output, []byte("\n")); got != events {
		h.t.Fatalf("%s has %d events, want %d", file, got, events)
	}
	for line := range bytes.Lines(output) {
		h.want[normalise(line)] = true
	}
}

// drop writes a file of which every event must arrive.
func (h *host) drop(file, content string, events int) {
	h.t.Helper()
	h.write(file, content)
	h.expect(file, content, events)
}

func (h *host) command(programs string, args ...string) *exec.Cmd {
	command := exec.CommandContext(h.t.Context(), filepath.Join(programs, "snapship"), args...)
	command.Dir, command.Env = h.dir, h.environ
	return command
}

// anyExit accepts exit codes 0 and 1, where it depends on which pass reports a bad file.
const anyExit = -1

func (h *host) output(programs string, exit int, args ...string) []byte {
	h.t.Helper()
	var log bytes.Buffer
	command := h.command(programs, args...)
	command.Stderr = &log
	output, err := command.Output()
	h.t.Logf("%s\n%s", command, &log)
	if got := command.ProcessState.ExitCode(); got != exit && (exit != anyExit || got != 0 && got != 1) {
		h.t.Fatalf("%v, want exit code %d", err, exit)
	}
	return output
}

// snapship runs the installed build.
func (h *host) snapship(exit int, args ...string) {
	h.t.Helper()
	h.output(h.programs, exit, args...)
}

// row is a line of `status --json`.
type row map[string]any

// status gives this host's rows by SOURCE/NAME. A followed path has a row for each of its streams.
func (h *host) status(programs string, flags ...string) map[string][]row {
	h.t.Helper()
	rows := map[string][]row{}
	for line := range bytes.Lines(h.output(programs, 0, append([]string{"status", "--json", "--host", h.name}, flags...)...)) {
		var r row
		must(h.t, json.Unmarshal(line, &r))
		file := fmt.Sprint(r["source"], "/", path.Base(fmt.Sprint(r["path"])))
		rows[file] = append(rows[file], r)
	}
	return rows
}

// compareStates checks that these files, and no others, have receipts, all in the given state.
func compareStates(receipts map[string][]row, want map[string]string) (err error) {
	for file := range want {
		if len(receipts[file]) == 0 {
			err = errors.Join(err, fmt.Errorf("%s has no receipt", file))
		}
	}
	for file, rows := range receipts {
		for _, r := range rows {
			if r["state"] != want[file] {
				err = errors.Join(err, fmt.Errorf("%s should be %q: %v", file, want[file], r))
			}
		}
	}
	return err
}

// wantKept checks that the files' rows still say what they said. A reason may be reworded.
func (h *host) wantKept(before, after map[string][]row, files ...string) {
	h.t.Helper()
	for _, file := range files {
		if len(before[file]) == 0 || len(before[file]) != len(after[file]) {
			h.t.Errorf("%s had %v, and now has %v", file, before[file], after[file])
			continue
		}
		for i, was := range before[file] {
			for key, value := range was {
				now := after[file][i][key]
				reworded := key == "error" && value != "" && now != "" && now != nil
				// The first release named no sink for a followed file whose last segment was not yet claimed.
				filledIn := key == "sink" && value == "" && slices.Contains(followed, file) && (now == "steady" || now == "table")
				if now != value && !reworded && !filledIn {
					h.t.Errorf("%s: %s was %v, and now is %v", file, key, value, now)
				}
			}
		}
	}
}

// compareEvents checks that every expected event has arrived once, and no other.
func (h *host) compareEvents() error {
	var faults []string
	arrived := h.sink.arrived()
	for event := range h.want {
		if arrived[event] != 1 {
			faults = append(faults, fmt.Sprintf("arrived %d times: %.400s", arrived[event], event))
		}
	}
	for event := range maps.Keys(arrived) {
		if !h.want[event] && strings.Contains(event, `"@collect.host":"`+h.name+`"`) {
			faults = append(faults, fmt.Sprintf("unexpected: %.400s", event))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return fmt.Errorf("%d wrong events, among them:\n%s", len(faults), strings.Join(faults[:min(len(faults), 12)], "\n"))
}
