//go:build integration && linux

package localstack_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/google/go-cmp/cmp"

	"github.com/snapship/snapship/internal/sink/sinktest"
	"github.com/snapship/snapship/localstack/stack"
)

func TestFilesArriveInVictoriaLogsOnce(t *testing.T) {
	store, d := startVictoriaLogs(t), deploy(t, nil)
	guarded := requireTokens(t, store, map[string]string{"splunk": "Splunk hec-token", "elasticsearch": "ApiKey api-key"})
	secret := storeSecret(t, "hec-token")
	_, err := ssm.NewFromConfig(account.admin.Config()).PutParameter(t.Context(),
		&ssm.PutParameterInput{Name: aws.String("/" + secret), Type: "SecureString", Value: aws.String("api-key")})
	check(t, err)
	d.start(0, fmt.Sprintf(`
sources:
  logs: {type: file_snapshot, include: files/*.log, sink: hec}
  invoices: {type: file_snapshot, include: files/*.csv, mode: {type: auto}, sink: bulk}
  audit: {type: file_snapshot, include: files/*.AUD, mode: {type: sap, recordBytes: 400}, sink: lines}
sinks:
  hec: {type: splunk, url: "%[1]s/insert/splunk", token: "${secretsmanager:%[2]s}"}
  bulk: {type: elasticsearch, url: "%[1]s/insert/elasticsearch", index: invoices, apiKey: "${ssm:/%[2]s}"}
  lines: {type: http, url: "%[1]s/insert/jsonline"}
`, guarded, secret))
	check(t, os.CopyFS(filepath.Join(d.dir, "files"), os.DirFS("testdata/demo/files")))
	const oddName = "März + 100% ok.log"
	d.write("files/"+oddName, "one line\n")

	d.ship()
	notifications := d.drain()
	d.await(map[string]receipt{"app.log": done(3), "invoices.csv": done(3), "audit_20260302.AUD": done(2), oddName: done(1)})

	// None of this may send anything.
	check(t, d.asAdmin().Send(t.Context(), notifications...))
	check(t, os.RemoveAll(filepath.Join(d.dir, "state")))
	d.ship()
	d.invokeSweep(d.listEverything())
	d.invokeSweep(d.timers["Due"])
	d.drain()

	expect := func(query, field string, want ...string) {
		t.Helper()
		if diff := cmp.Diff(want, queryVictoriaLogs(t, store, query, field)); diff != "" {
			t.Errorf("%s: %s", query, diff)
		}
	}
	expect(`* | count() as events`, "events", "9")
	expect(`"@collect.source_name":=invoices`, "customer", "Bäckerei Nord", "Harbour; Sons", "東京商事")
	expect(`"@collect.source_name":=audit`, "transaction", "FBL5N", "SESSION_MANAGER")
	// VictoriaLogs keeps HEC's metadata under "fields".
	expect(`"one line"`, "fields.@collect.file", filepath.Join(d.dir, "files", oddName))
	expect(`"slow query"`, "fields.@collect.host", "erp-01")
}

func storeSecret(t *testing.T, value string) (name string) {
	name = "snapship/" + uniqueName()
	_, err := secretsmanager.NewFromConfig(account.admin.Config()).CreateSecret(t.Context(),
		&secretsmanager.CreateSecretInput{Name: &name, SecretString: &value})
	check(t, err)
	return name
}

// requireTokens stands before VictoriaLogs, which asks for none. It has the
// Authorization header for each /insert/API.
func requireTokens(t *testing.T, store string, tokens map[string]string) (guarded string) {
	target, err := url.Parse(store)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/insert/"), "/")
		if got := r.Header.Get("Authorization"); got != tokens[api] {
			t.Errorf("%s came with the Authorization %q, want %q", r.URL.Path, got, tokens[api])
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// queryVictoriaLogs returns one field of the rows that a LogsQL query gives, sorted.
func queryVictoriaLogs(t *testing.T, store, query, field string) (values []string) {
	t.Helper()
	_, err := call(t.Context(), http.MethodPost, store+"/internal/force_flush", "")
	check(t, err)
	rows, err := call(t.Context(), http.MethodGet, store+"/select/logsql/query?query="+url.QueryEscape(query), "")
	check(t, err)
	for line := range bytes.Lines(rows) {
		var row map[string]string
		check(t, json.Unmarshal(line, &row))
		values = append(values, row[field])
	}
	slices.Sort(values)
	return values
}

func TestOnlyCleanlyDeliveredObjectsExpire(t *testing.T) {
	d := deploy(t, nil)
	_, sink := startReceiver(t)
	d.start(0, `
sources:
  all: {type: file_snapshot, include: files, mode: {type: json}, sink: out}
sinks:
  out: {type: http, url: "`+sink+`"}`)
	d.write("files/clean.jsonl", "{\"n\":1}\n")
	d.write("files/flawed.jsonl", "{\"n\":1}\n{\"n\":}\n{\"n\":3}\n")
	d.ship()
	d.await(map[string]receipt{"clean.jsonl": done(1), "flawed.jsonl": {State: "done", Read: 3, Delivered: 2, Rejected: 1}})

	var bucket struct {
		LifecycleConfiguration struct {
			Rules []struct{ TagFilters []types.Tag }
		}
	}
	check(t, d.Properties(t.Context(), "Bucket", &bucket))
	expiring := bucket.LifecycleConfiguration.Rules[0].TagFilters[0]
	got := map[string]bool{}
	for _, object := range d.objects() {
		tags, err := account.admin.S3().GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: &d.Bucket, Key: object.Key})
		check(t, err)
		if !strings.HasPrefix(*object.Key, "drops/") { // a heartbeat
			continue
		}
		_, name, _ := strings.Cut(filepath.Base(*object.Key), "-") // after the hash
		got[name] = slices.ContainsFunc(tags.TagSet, func(tag types.Tag) bool {
			return *tag.Key == *expiring.Key && *tag.Value == *expiring.Value
		})
	}
	if diff := cmp.Diff(map[string]bool{"clean.jsonl.zst": true, "flawed.jsonl.zst": false}, got); diff != "" {
		t.Errorf("the objects that the lifecycle rule selects: %s", diff)
	}
}

func TestSweepFindsObjectsWhoseNotificationWasLost(t *testing.T) {
	external := uniqueName()
	_, err := account.admin.S3().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &external})
	check(t, err)
	d := deploy(t, map[string]string{"ExternalBucket": external})
	receiver, sink := startReceiver(t)
	d.start(0, `
sources:
  ours: {type: file_snapshot, include: files, sink: out}
  theirs: {type: file_snapshot, include: "s3://`+external+`/logs/*.log", sink: out}
sinks:
  out: {type: http, url: "`+sink+`"}`)

	d.write("files/shipped.log", "a\n")
	d.ship()
	_, err = d.asAdmin().Client.PurgeQueue(t.Context(), &sqs.PurgeQueueInput{QueueUrl: &d.QueueURL})
	check(t, err)
	check(t, put(t, account.admin, external, "logs/announced.log"))
	check(t, put(t, account.admin, external, "logs/silent.log"))
	check(t, d.asAdmin().Send(t.Context(), `{"source": "aws.s3", "detail-type": "Object Created",
		"detail": {"bucket": {"name": "`+external+`"}, "object": {"key": "logs/announced.log"}}}`))
	d.await(map[string]receipt{"announced.log": done(1)})

	d.invokeSweep(d.listEverything())
	d.await(map[string]receipt{"announced.log": done(1), "silent.log": done(1), "shipped.log": done(1)})
	if events := receiver.Events(); len(events) != 3 {
		t.Errorf("got %v, want one event of each file", events)
	}
}

func startReceiver(t *testing.T) (receiver *sinktest.Receiver, url string) {
	receiver = new(sinktest.Receiver)
	server := httptest.NewServer(receiver)
	t.Cleanup(server.Close)
	return receiver, server.URL
}

// asAdmin is the queue for one who may send to it.
func (d *deployment) asAdmin() stack.Mapping {
	return stack.Mapping{Client: sqs.NewFromConfig(account.admin.Config()), QueueURL: d.QueueURL}
}

// listEverything is the payload of the slow schedule, with no grace for new objects.
func (d *deployment) listEverything() []byte {
	return bytes.Replace(d.timers["List"], []byte("}"), []byte(`, "minAge": "0s"}`), 1)
}

// objects lists all but the heartbeats.
func (d *deployment) objects() []types.Object {
	listing, err := account.admin.S3().ListObjectsV2(d.t.Context(), &s3.ListObjectsV2Input{Bucket: &d.Bucket})
	check(d.t, err)
	return slices.DeleteFunc(listing.Contents, func(o types.Object) bool { return strings.HasPrefix(*o.Key, "hosts/") })
}

func put(t *testing.T, as stack.Cloud, bucket, key string) error {
	_, err := as.S3().PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader("a line\n")})
	return err
}
