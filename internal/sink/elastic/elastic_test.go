package elastic_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestContract(t *testing.T) {
	sinktest.Contract(t, "type: elasticsearch, index: i", `{"errors":false}`)
}

func TestWireFormat(t *testing.T) {
	check := func(keys string, meta event.Meta, rec event.Record, want string) {
		t.Helper()
		sinktest.Equal(t, "event", sinktest.Encoded(keys, meta, rec), want+"\n")
	}
	meta := event.Meta{ID: "abc", Source: "s", Host: "h", Path: "/f", Modified: time.UnixMilli(1500)}
	const (
		keys   = `type: elasticsearch, index: 'a"b', ` + sinktest.URL
		action = `{"create":{"_index":"a\"b","_id":"abc-0-7"}}` + "\n"
		fields = `"@collect.file":"/f","@collect.modified":1500,"@collect.host":"h","@collect.source_name":"s"`
	)
	check(keys, meta, event.Record{Data: []byte("a"), Number: 7}, action+`{"message":"a",`+fields+`,"@timestamp":"1970-01-01T00:00:01.5Z"}`)
	check(keys, meta, event.Record{Data: []byte(`{"@timestamp":"2026-01-01"}`), Object: true, Number: 7}, action+`{"@timestamp":"2026-01-01",`+fields+`}`)
}

func TestReplies(t *testing.T) {
	check := func(answer func(*sinktest.Exchange), arrived, rejected, waitsFor string) {
		t.Helper()
		sinktest.CheckReply(t, sinktest.Elasticsearch, answer, arrived, rejected, waitsFor)
	}
	check(sinktest.FailingItem("b", 400, "mapper_parsing_exception"), "ac", "b", "")
	check(sinktest.Once(sinktest.FailingItem("b", 429, "es_rejected_execution_exception")), "abc", "", "")
	check(sinktest.FailingItem("b", 429, "cluster_block_exception"), "ac", "", "cluster_block_exception")
	check(sinktest.FailingItem("a", 404, "index_not_found_exception"), "bc", "", "index_not_found_exception")
	check(sinktest.FailingItem("a", 503, "unavailable_shards_exception"), "bc", "", "unavailable_shards_exception")
	check(sinktest.FailingItem("a", 500, "i_o_exception"), "bc", "", "i_o_exception")
	check(sinktest.FailingItem("a", 400, "illegal_argument_exception"), "bc", "a", "")
	check(sinktest.FailingItem("a", 400, "script_exception"), "bc", "a", "")
	check(sinktest.FailingItem("b", 500, "fail_processor_exception"), "ac", "b", "")
	check(sinktest.FailingItem("c", 500, "find_match"), "ab", "c", "")
	second := func(errors, item string) func(*sinktest.Exchange) {
		return func(x *sinktest.Exchange) {
			x.Keep(x.Events[0], x.Events[2])
			x.Reply(200, `{"errors":`+errors+`,"items":[{"create":{"status":201}},{"create":`+item+`},{"create":{"status":201}}]}`)
		}
	}
	check(second("false", `{"status":201,"failure_store":"used"}`), "ac", "b", "")
	check(second("true", `{"status":400,"error":{"type":"illegal_argument_exception","reason":"pipeline with id [x] does not exist"}}`), "ac", "", "pipeline with id")
	check(sinktest.Once(func(x *sinktest.Exchange) { x.Keep(x.Events...); x.Drop() }), "abc", "", "")
	check(sinktest.Replying(200, `{"errors":true,"items":[]}`), "", "", "no acknowledgement")
	check(sinktest.Replying(200, `{"ok":1}`), "", "", "no acknowledgement")
}

func TestBulkAsksForWhatItReads(t *testing.T) {
	r := sinktest.NewRig(t, sinktest.Elasticsearch, func(x *sinktest.Exchange) {
		for _, member := range []string{"items.*.failure_store", "items.*.error.caused_by.reason"} {
			sinktest.Equal(t, member, slices.Contains(strings.Split(x.Request.URL.Query().Get("filter_path"), ","), member), true)
		}
		x.Reply(200, `{"errors":true,"items":[{"create":{"status":201}},{"create":{"status":400,"error":{"type":"mapper_parsing_exception",`+
			`"reason":"failed to parse","caused_by":{"reason":"field name cannot be an empty string"}}}}]}`)
	})
	sinktest.Equal(t, "reason", r.Send(t.Context(), "/f", "a", "b").Rejects[0].Reason, "mapper_parsing_exception: failed to parse: field name cannot be an empty string")
}

func TestARejectKeepsItsPlaceAndSample(t *testing.T) {
	r := sinktest.NewRig(t, sinktest.Elasticsearch, sinktest.FailingItem("b", 400, "document_parsing_exception"))
	got := &sinktest.Receipt{}
	stream := r.Sink.Open(t.Context(), sink.Delivery{Meta: sinktest.Meta("/f"), Commit: got.Commit})
	for i, line := range []string{"a", "b", "c"} {
		sinktest.Equal(t, "write", stream.Write(&event.Record{Data: []byte(line), Number: int64(i + 1), Line: 7, Member: line + ".log"}), nil)
	}
	sinktest.Equal(t, "close", stream.Close(), nil)
	reject := got.Rejects[0]
	if reject.First != 2 || reject.Line != 7 || reject.Member != "b.log" || !strings.HasPrefix(reject.Sample, `{"message":"b"`) || !strings.HasPrefix(reject.Reason, "document_parsing_exception") {
		t.Errorf("%+v", reject)
	}
}

func TestAnIndexThatTakesNoIDs(t *testing.T) {
	for _, problem := range []string{
		`"type":"illegal_argument_exception","reason":"Document ID is not supported in create/index operation request"`,
		`"type":"document_parsing_exception","reason":"failed to parse","caused_by":{"reason":"_id must be unset or set to [x] but was [y]"}`,
	} {
		answer := func(x *sinktest.Exchange) {
			if x.Events[0].ID == "" {
				x.Accept()
				return
			}
			item := `{"create":{"status":400,"error":{` + problem + `}}}`
			x.Reply(200, `{"errors":true,"items":[`+strings.Repeat(item+",", len(x.Events)-1)+item+`]}`)
		}
		sinktest.CheckReply(t, sinktest.Elasticsearch, answer, "", "", "ids: false")
		sinktest.CheckReply(t, sinktest.Elasticsearch+", ids: false", answer, "abc", "", "")
	}
	sinktest.CheckReply(t, sinktest.Elasticsearch+", ids: false", sinktest.FailingItem("b", 409, "version_conflict_engine_exception"), "ac", "b", "")
}

func TestWithoutIDsEveryAnswerIsStored(t *testing.T) {
	r := sinktest.NewRig(t, sinktest.Elasticsearch+", ids: false, workers: 1", func(x *sinktest.Exchange) {
		x.Items(func(e sinktest.Event) (int, string) {
			if e.Text("message")[3]%2 == 0 {
				return 403, "security_exception"
			}
			return 201, ""
		})
	})
	got := r.Send(t.Context(), "/f", sinktest.Numbered(2000)...)
	sinktest.Equal(t, "delivered", int(got.Delivered), len(r.Events()))
}

func TestCheckAsksAboutTheIndex(t *testing.T) {
	check := func(index string, status int, settings, cluster, want string) {
		t.Helper()
		r := sinktest.NewRig(t, "type: elasticsearch, url: 'https://sink.test/es', index: "+index, func(x *sinktest.Exchange) {
			switch x.Request.Method + " " + x.Request.URL.Path {
			case "POST /es/_bulk":
				x.Reply(400, `{"error":{"type":"parse_exception","reason":"request body is required"}}`)
			case "GET /es/" + index + "/_settings":
				x.Reply(status, settings)
			case "GET /es/_cluster/settings":
				x.Reply(200, cluster)
			}
		})
		if err := r.Sink.Check(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	const blocked, open = `{"settings":{"index":{"blocks":{"write":"true"}}}}`, `{"settings":{"index":{"uuid":"x"}}}`
	check("logs", 200, `{"old":`+blocked+`,"new":`+open+`}`, "", "<nil>")
	check("logs", 200, `{"logs":`+blocked+`}`, "", "blocked")
	check("logs", 403, "", "", "<nil>")
	check("logs", 404, "", `{"defaults":{"action":{"auto_create_index":"true"}}}`, "<nil>")
	check("logs", 404, "", `{"persistent":{"action":{"auto_create_index":"false"}}}`, "does not exist")
	check("Logs", 404, "", "", "lower case")
}

// The integration suite holds the signature against botocore's.
func TestRequestsAreSigned(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "dummy/session/token", "AWS_REGION": "us-east-1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "http://127.0.0.1:1", "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	r := sinktest.NewRig(t, sinktest.Elasticsearch+", compression: none, auth: {aws: {service: aoss, region: eu-west-1}}", func(x *sinktest.Exchange) {
		login := x.Request.Header.Get("Authorization")
		if !strings.Contains(login, "/eu-west-1/aoss/aws4_request") || !strings.Contains(login, "x-amz-content-sha256") || strings.Contains(login, "content-length") {
			t.Errorf("Authorization: %s", login)
		}
		sinktest.Equal(t, "hash", x.Request.Header.Get("X-Amz-Content-Sha256"), fmt.Sprintf("%x", sha256.Sum256(x.Body)))
		x.Reply(401, "x-amz-security-token:"+x.Request.Header.Get("X-Amz-Security-Token"))
	})
	if err := r.Send(t.Context(), "/f", "a").Err; !strings.Contains(fmt.Sprint(err), "x-amz-security-token:***") {
		t.Error(err)
	}
}
