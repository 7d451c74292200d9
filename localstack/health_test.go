//go:build integration && linux

package localstack_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestASilentHostAndAMissingFileRingAndClear(t *testing.T) {
	d := deploy(t, nil)
	_, sink := startReceiver(t)
	// The stand-in's clock cannot be moved, so the sources begin with a day behind them.
	const config = `
aws: {heartbeatInterval: 2s}
sources: {exports: {include: "files/*", settleTime: 0, expect: {every: 1h}}}
sinks: {out: {type: http, url: "%s"}}`
	d.start(0, fmt.Sprintf(config, sink))
	policy, err := os.ReadFile("infra/edge-policy.json")
	check(t, err)
	running := map[string]*exec.Cmd{}
	start := func(host string) {
		command := d.command(d.caller(strings.NewReplacer("BUCKET", d.Bucket, "HOST", host).Replace(string(policy))), "ship")
		command.Dir, command.Stderr = filepath.Join(d.dir, host), d.log
		check(t, command.Start())
		running[host] = command
	}
	stop := func(host string) {
		check(t, running[host].Process.Signal(syscall.SIGTERM))
		check(t, running[host].Wait())
	}
	for _, host := range []string{"healthy", "no-file", "stops"} {
		d.write(host+"/snapship.yaml", fmt.Sprintf("dataDirectory: state\nhost: %s"+config, host, sink))
		d.write(host+"/state/history-ship.json", fmt.Sprintf(`{"format":1,"closed":true,"histories":[{"source":"exports","host":%q,"since":%q}]}`,
			host, time.Now().Add(-24*time.Hour).Format(time.RFC3339)))
		if host != "no-file" {
			d.write(host+"/files/"+host, "a line\n")
		}
		start(host)
	}

	// await runs both functions until the summary shows these troubles, and the metrics of exactly these alarms are up.
	await := func(troubles string, alarms ...string) {
		t.Helper()
		check(t, poll(func() error {
			_, err := d.queue.Poll(t.Context())
			check(t, err)
			d.invokeSweep(d.timers["Due"])
			ringing := slices.DeleteFunc([]string{"HostsSilent", "SourcesOverdue", "BacklogAlarm", "FailedFilesAlarm", "RejectsAlarm"}, func(id string) bool {
				values, threshold := d.metricOf(id)
				return len(values) == 0 || values[len(values)-1] <= threshold
			})
			if shown := d.troubles(); shown != troubles || !slices.Equal(ringing, alarms) {
				return fmt.Errorf("the summary shows %q, and %v ring", shown, ringing)
			}
			return nil
		}))
	}
	await("healthy: fine, no-file: overdue, stops: fine", "SourcesOverdue")
	stop("stops")
	await("healthy: fine, no-file: overdue, stops: silent", "HostsSilent", "SourcesOverdue")
	t.Log("\n" + succeed(t, d.command(d.operator, "status", "--cloud", "--summary")))
	log, err := os.ReadFile(d.log.Name())
	check(t, err)
	for _, line := range []string{`"msg":"source is overdue","source":"exports","host":"no-file"`, `"msg":"host is silent","host":"stops"`} {
		if !bytes.Contains(log, []byte(line)) {
			t.Errorf("the log lacks %s", line)
		}
	}
	if problems, err := d.command(d.operator, "status", "--cloud", "--check").Output(); err == nil ||
		!regexp.MustCompile(`(?m)^silent +host stops, .*\noverdue +source exports, host no-file, `).Match(problems) {
		t.Errorf("--check gave %v: %s", err, problems)
	}

	succeed(t, d.command(d.operator, "dismiss", "--cloud", "--host", "stops", "--reason", "site closed"))
	await("healthy: fine, no-file: overdue, stops: fine", "SourcesOverdue")
	succeed(t, d.command(d.operator, "replay", "--cloud", "--failed", "--host", "stops"))
	await("healthy: fine, no-file: overdue, stops: silent", "HostsSilent", "SourcesOverdue")

	start("stops")
	d.write("no-file/files/late", "at last\n")
	await("healthy: fine, no-file: fine, stops: fine")
	succeed(t, d.command(d.operator, "verify", "--cloud", "healthy/files", "no-file/files"))

	d.write("healthy/files/utf16", "h\x00e\x00l\x00l\x00o\x00 \x00w\x00o\x00r\x00l\x00d\x00\n\x00")
	d.await(map[string]receipt{"healthy": done(1), "stops": done(1), "late": done(1), "utf16": {State: "failed"}})
	succeed(t, d.command(d.operator, "dismiss", "--cloud", "utf16", "--reason", "a test file"))
	succeed(t, d.command(d.operator, "status", "--cloud", "--check"))
	for host := range running {
		stop(host)
	}
}

// troubles is `status --cloud --summary` in a word for each host.
func (d *deployment) troubles() string {
	var words []string
	for line := range strings.Lines(succeed(d.t, d.command(d.operator, "status", "--cloud", "--summary", "--json"))) {
		var row struct {
			Host            string
			Overdue, Silent bool
		}
		check(d.t, json.Unmarshal([]byte(line), &row))
		words = append(words, row.Host+": "+cmp.Or(map[bool]string{true: "overdue"}[row.Overdue]+map[bool]string{true: "silent"}[row.Silent], "fine"))
	}
	return strings.Join(words, ", ")
}
