//go:build integration && linux

package localstack_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTroubleRingsAlarmsAndReplayMendsIt(t *testing.T) {
	d := deploy(t, nil)
	receiver, sink := startReceiver(t)
	const config = `
sources:
  wide: {type: file_snapshot, include: files/wide.log, sink: out}
  utf16: {type: file_snapshot, include: files/utf16.log, encoding: ENCODING, sink: out}
sinks:
  out: {type: http, url: "SINK", maxEventSize: LIMIT}`
	d.start(0, strings.NewReplacer("SINK", sink, "ENCODING", "UTF-8", "LIMIT", "1KB").Replace(config))
	wide := strings.Repeat("w", 2000)
	d.write("files/wide.log", "narrow\n"+wide+"\n")
	d.write("files/utf16.log", "h\x00e\x00l\x00l\x00o\x00 \x00w\x00o\x00r\x00l\x00d\x00\n\x00")
	d.ship()
	d.await(map[string]receipt{"wide.log": {State: "done", Read: 2, Delivered: 1, Rejected: 1}, "utf16.log": {State: "failed"}})
	d.invokeSweep(d.timers["Due"])

	for alarm, want := range map[string]bool{"FailedFilesAlarm": true, "RejectsAlarm": true, "BacklogAlarm": false} {
		if rings := d.rings(alarm); rings != want {
			t.Errorf("%s rings: %t", alarm, rings)
		}
	}

	d.start(0, strings.NewReplacer("SINK", sink, "ENCODING", "UTF-16LE", "LIMIT", "1MB").Replace(config))
	succeed(t, d.command(d.operator, "replay", "--cloud", "--failed"))
	succeed(t, d.command(d.operator, "replay", "--cloud", "--rejects"))
	d.await(map[string]receipt{"wide.log": done(2), "utf16.log": done(1)})
	if diff := cmp.Diff([]string{"hello world", "narrow", wide}, slices.Sorted(slices.Values(receiver.Values("message")))); diff != "" {
		t.Error(diff)
	}
}

// rings holds one of the template's alarms against the metrics in the functions' logs.
// It fails if there is no value of that metric at all.
func (d *deployment) rings(id string) bool {
	values, threshold := d.metricOf(id)
	if len(values) == 0 {
		d.t.Fatalf("no function has logged the metric of %s", id)
	}
	return slices.Max(values) > threshold
}

// metricOf returns the logged values of an alarm's metric, oldest first.
func (d *deployment) metricOf(id string) (values []float64, threshold float64) {
	var alarm struct {
		Namespace, MetricName string
		Dimensions            []struct{ Name, Value string }
		Threshold             json.Number
	}
	check(d.t, d.Properties(d.t.Context(), id, &alarm))
	threshold, err := alarm.Threshold.Float64()
	check(d.t, err)
	log, err := os.ReadFile(d.log.Name())
	check(d.t, err)

	for line := range bytes.Lines(log) {
		var members map[string]any
		if json.Unmarshal(line, &members) != nil || !declares(line, alarm.Namespace, alarm.MetricName, alarm.Dimensions[0].Name) {
			continue
		}
		if value, ok := members[alarm.MetricName].(float64); ok && members[alarm.Dimensions[0].Name] == alarm.Dimensions[0].Value {
			values = append(values, value)
		}
	}
	return values, threshold
}

// declares reports whether CloudWatch would take a metric from a line of the log.
func declares(line []byte, namespace, name, dimension string) bool {
	type metric struct{ Name string }
	var embedded struct {
		AWS struct {
			CloudWatchMetrics []struct {
				Namespace  string
				Dimensions [][]string
				Metrics    []metric
			}
		} `json:"_aws"`
	}
	_ = json.Unmarshal(line, &embedded) // another shape declares nothing
	for _, set := range embedded.AWS.CloudWatchMetrics {
		if set.Namespace == namespace && cmp.Equal(set.Dimensions, [][]string{{dimension}}) && slices.Contains(set.Metrics, metric{name}) {
			return true
		}
	}
	return false
}

func TestValidateOnlineTriesBucketTableAndSinks(t *testing.T) {
	d := deploy(t, nil)
	receiver, sink := startReceiver(t)
	d.configure(`
sources:
  all: {type: file_snapshot, include: files, sink: out}
sinks:
  out: {type: logscale, url: "` + sink + `", token: "${secretsmanager:` + storeSecret(t, "hec-token") + `}"}`)

	report := succeed(t, d.command(account.admin, "config", "validate", "--online"))
	for _, want := range []string{"bucket " + d.Bucket + ": ok", "table " + d.Table + ": ok", "sink out: ok"} {
		if !strings.Contains(report, want) {
			t.Errorf("%q is not in:\n%s", want, report)
		}
	}
	if objects, events := d.objects(), receiver.Events(); len(objects)+len(events) > 0 {
		t.Errorf("the check left the objects %v and the events %v", objects, events)
	}

	// An edge host may use the bucket alone.
	report = succeed(t, d.command(d.edge, "config", "validate", "--online"))
	if !strings.Contains(report, "bucket "+d.Bucket+": ok") || account.enforced && strings.Count(report, "AWS denies it") != 2 {
		t.Errorf("with the edge policy:\n%s", report)
	}

	d.Bucket = uniqueName()
	if output, err := d.command(account.admin, "config", "validate", "--online").CombinedOutput(); err == nil || !bytes.Contains(output, []byte("NoSuchBucket")) {
		t.Errorf("with a bucket that does not exist: %v\n%s", err, output)
	}
}
