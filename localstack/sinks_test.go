//go:build integration && linux

package localstack_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestOTLPArrivesInVictoriaLogs(t *testing.T) {
	store := startVictoriaLogs(t)
	for _, compression := range []string{"gzip", "zstd"} {
		r := sinktest.NewRig(t, "type: otlp, url: '"+store+"/insert/opentelemetry', maxBatchSize: 100kB, compression: "+compression, nil)
		check(t, r.Sink.Check(t.Context()))
		lines := sinktest.Numbered(3000)
		check(t, r.Send(t.Context(), "/"+compression, lines...).Err)
		sinktest.Equal(t, compression, queryVictoriaLogs(t, store, `log.file.path:="/`+compression+`" host.name:=erp-01 service.name:=src`, "_msg"), lines)
	}

	meta := sinktest.Meta("/object")
	meta.Fields = map[string]string{"site": "Köln"}
	stream := sinktest.NewRig(t, "type: otlp, url: '"+store+"/insert/opentelemetry'", nil).Sink.Open(t.Context(), sink.Delivery{Meta: meta, Commit: new(sinktest.Receipt).Commit})
	check(t, stream.Write(&event.Record{Data: []byte(`{"id":12345678901234567890,"who":{"age":7}}`), Object: true, Number: 1, Time: time.Unix(1767225600, 5e8)}))
	check(t, stream.Close())
	for field, want := range map[string]string{"id": "12345678901234567890", "who.age": "7", "site": "Köln", "_time": "2026-01-01T00:00:00.5Z"} {
		sinktest.Equal(t, field, queryVictoriaLogs(t, store, `log.file.path:="/object"`, field), []string{want})
	}
	sinktest.Equal(t, "a wrong path passes the check", sinktest.NewRig(t, "type: otlp, url: '"+store+"'", nil).Sink.Check(t.Context()) == nil, false)
}

func TestOpenSearchReplies(t *testing.T) {
	server := startOpenSearch(t)
	put := func(path, body string) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, server+path, strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		answer, err := http.DefaultClient.Do(request)
		check(t, err)
		defer answer.Body.Close()
		sinktest.Equal(t, "status for "+path, answer.StatusCode, http.StatusOK)
	}
	open := func(path, keys string) sinktest.Rig {
		return sinktest.NewRig(t, "type: elasticsearch, retryFor: 1ms, url: '"+server+path+"', "+keys, nil)
	}
	count := func(index string) int {
		t.Helper()
		_, err := call(t.Context(), http.MethodPost, server+"/"+index+"/_refresh", "")
		check(t, err)
		answer, err := call(t.Context(), http.MethodGet, server+"/"+index+"/_count", "")
		check(t, err)
		return int(gjson.GetBytes(answer, "count").Int())
	}

	for index, keys := range map[string]string{"packed": "compression: zstd", "anonymous": "ids: false"} {
		r := open("", "maxBatchSize: 300kB, index: "+index+", "+keys)
		check(t, r.Sink.Check(t.Context()))
		got := r.Send(t.Context(), "/f", sinktest.Numbered(3000)...)
		check(t, got.Err)
		sinktest.Equal(t, keys, []int{int(got.Delivered), count(index)}, []int{3000, 3000})
	}

	for name, processor := range map[string]string{
		"grok":    `{"field":"message","patterns":["^%{INT} "]}`,
		"dissect": `{"field":"message","pattern":"%{n} %{rest}"}`,
		"fail":    `{"if":"ctx.message == 'bad'","message":"no"}`,
		"script":  `{"source":"ctx.n = Integer.parseInt(ctx.message.substring(0, 1))"}`,
	} {
		put("/_ingest/pipeline/"+name, `{"processors":[{"`+name+`":`+processor+`}]}`)
		r := open("?pipeline="+name, "index: "+name)
		got := r.Send(t.Context(), "/f", "1 a", "bad", "3 c")
		check(t, got.Err)
		sinktest.Equal(t, name, []int{int(got.Delivered), got.Rejected(), count(name)}, []int{2, 1, 2})
		got = r.Send(t.Context(), "/g", "bad", "bad")
		sinktest.Equal(t, name+" fails every record, and the file waits", got.Suspect() && len(got.Settled) == 0, true)
	}
	got := open("?pipeline=missing", "index: logs").Send(t.Context(), "/f", "a", "b")
	sinktest.Equal(t, "a missing pipeline: "+fmt.Sprint(got.Err), len(got.Settled) == 0 && strings.Contains(fmt.Sprint(got.Err), "does not exist"), true)

	fails := func(r sinktest.Rig, want string) {
		t.Helper()
		if err := r.Sink.Check(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the check gave %v, want %q", err, want)
		}
	}
	fails(open("/a/wrong/path", "index: logs"), "no handler found")
	put("/packed/_settings", `{"index.blocks.write":true}`)
	fails(open("", "index: packed"), "blocked")
	put("/_cluster/settings", `{"persistent":{"action.auto_create_index":"false"}}`)
	fails(open("", "index: missing"), "does not exist")
	check(t, open("", "index: anonymous").Sink.Check(t.Context()))
}

// verifySignature has botocore sign a request as it arrived, and prints the signature.
const verifySignature = `
import base64, hashlib, json, re, sys
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
got = json.load(sys.stdin)
headers = {name.lower(): values[0] for name, values in got["Header"].items()}
body = base64.b64decode(got["Body"] or "")
assert headers["x-amz-content-sha256"] == hashlib.sha256(body).hexdigest()
signed = re.search("SignedHeaders=([^,]+)", headers["authorization"])[1].split(";")
request = AWSRequest(got["Method"], got["URL"], {name: headers[name] for name in signed if name != "host"}, body)
request.context["timestamp"] = headers["x-amz-date"]
auth = SigV4Auth(Credentials("test", "dummy", "session"), sys.argv[1], "eu-west-1")
print(auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request))
`

func TestBotocoreAgreesWithTheSignature(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "session",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "http://127.0.0.1:1", "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	for _, service := range []string{"es", "aoss"} {
		receiver := new(sinktest.Receiver)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			request, _ := json.Marshal(map[string]any{"Method": r.Method, "URL": "http://" + r.Host + r.RequestURI, "Header": r.Header, "Body": body})
			verifier := exec.CommandContext(r.Context(), installed("bin/python"), "-c", verifySignature, service)
			verifier.Stdin = bytes.NewReader(request)
			signature, err := verifier.CombinedOutput()
			if login := r.Header.Get("Authorization"); err != nil || !strings.HasSuffix(login, "Signature="+strings.TrimSpace(string(signature))) {
				t.Errorf("%s came with %s, and botocore says %s", r.RequestURI, login, signature)
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			receiver.ServeHTTP(w, r)
		}))
		defer server.Close()
		r := sinktest.NewRig(t, fmt.Sprintf("type: elasticsearch, index: logs, url: '%s/a b?pipeline=p', auth: {aws: {service: %s, region: eu-west-1}}", server.URL, service), nil)
		check(t, r.Sink.Check(t.Context()))
		check(t, r.Send(t.Context(), "/f", "a", "b").Err)
		sinktest.Equal(t, "messages", receiver.Values("message"), []string{"a", "b"})
	}
}
