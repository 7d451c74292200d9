package cloud_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/cloud"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

func s3Event(name, when string, o bucket.Object, key string) string {
	return fmt.Sprintf(`{"Records":[{"eventVersion":"2.1","eventSource":"aws:s3","eventTime":%q,"eventName":%q,
		"s3":{"bucket":{"name":%q},"object":{"key":%q,"size":%d,"eTag":%q,"sequencer":"0A1B"}}}]}`, when, name, o.Bucket, key, o.Size, o.Revision)
}

func bridgeEvent(kind string, o bucket.Object, key string) string {
	return fmt.Sprintf(`{"version":"0","detail-type":%q,"source":"aws.s3","time":"2026-03-02T12:00:00Z",
		"detail":{"bucket":{"name":%q},"object":{"key":%q,"size":%d,"etag":%q}}}`, kind, o.Bucket, key, o.Size, o.Revision)
}

func formEncoded(key string) string { return strings.ReplaceAll(url.QueryEscape(key), "%2F", "/") }

func created(o bucket.Object) string {
	return s3Event("ObjectCreated:Put", "2026-03-02T12:00:00.123Z", o, formEncoded(o.Key))
}

func queued(body string) events.SQSEvent {
	return events.SQSEvent{Records: []events.SQSMessage{{MessageId: "1", Body: body}}}
}

func TestEveryShapeOfNotification(t *testing.T) {
	shapes := map[string]func(bucket.Object) string{
		"S3": created,
		"another store": func(o bucket.Object) string {
			return s3Event("s3:ObjectCreated:CompleteMultipartUpload", "2026-03-02T12:00:00.123456", o, url.QueryEscape(o.Key))
		},
		"SNS to a queue": func(o bucket.Object) string { return fmt.Sprintf(`{"Type":"Notification","Message":%q}`, created(o)) },
		"SNS to the function": func(o bucket.Object) string {
			return fmt.Sprintf(`{"Records":[{"Sns":{"MessageId":"1","Message":%q}}]}`, created(o))
		},
		"EventBridge":          func(o bucket.Object) string { return bridgeEvent("Object Created", o, o.Key) },
		"EventBridge, encoded": func(o bucket.Object) string { return bridgeEvent("Object Created", o, formEncoded(o.Key)) },
	}
	test(t, func(r *rig) {
		r.include("in/**").Fields = map[string]string{"site": "cloud"}
		var want []string
		for name, shape := range shapes {
			for way, wrap := range map[string]func(string) any{
				"direct": func(body string) any { return json.RawMessage(body) },
				"queued": func(body string) any { return queued(body) },
			} {
				key := "in/" + name + "/" + way + " a+b %41 März.log"
				r.handle(wrap(shape(r.aws.Put(r, key, []byte("x\n")))))
				want = append(want, r.url(key))
				r.arrived("@collect.file", want...)
			}
		}
		r.handle(r.receive(len(want)))
		r.list()
		r.sweep(time.Minute, 0)
		r.arrived("@collect.file", want...)
		if site := r.receiver.Values("site")[0]; site != "cloud" || r.calls["PutObjectTagging"] > 0 {
			r.Errorf("site %q, after %v", site, r.calls)
		}
	})
}

func TestNewsOfNoNewObject(t *testing.T) {
	test(t, func(r *rig) {
		source := r.include("in/**")
		source.Exclude, source.ExcludeExtensions, source.FileRegex = []string{"tmp"}, []string{"bak"}, regexp.MustCompile(`^inv`)
		for _, key := range []string{"out/inv.log", "in/tmp/inv.log", "in/inv.BAK", "in/other.log"} {
			r.handle(r.put(key, "x\n"))
		}
		o := bucket.Object{Object: drop.Object{Bucket: r.aws.Bucket, Key: "in/inv.log"}}
		r.handle(queued(`{"Service":"Amazon S3","Event":"s3:TestEvent","Time":"2026-03-02T12:00:00.000Z","Bucket":"b","RequestId":"1"}`))
		r.handle(queued(s3Event("ObjectRemoved:Delete", "", o, o.Key)))
		r.handle(queued(bridgeEvent("Object Deleted", o, o.Key)))
		for _, o.Key = range []string{"in/inv/", "drops/folder/"} {
			r.handle(queued(created(o)))
		}
		if len(r.calls) > 0 {
			r.Errorf("they took %v", r.calls)
		}
		for _, junk := range []string{`{}`, `[1]`, `{"snapship":2}`, `{"Type":"Notification","Message":"hello"}`} {
			if _, err := r.invoke(json.RawMessage(junk)); err == nil {
				r.Errorf("%s was taken for a notification", junk)
			}
		}
		r.list()
		r.sweep(time.Minute, 0)
		r.arrived("message")
	})
}

func TestObjectsThatChangeBeforeTheyAreRead(t *testing.T) {
	test(t, func(r *rig) {
		r.include("*")
		deleted, overwritten, read := r.put("deleted", "a\n"), r.put("overwritten", "b\n"), r.put("read", "c\n")
		r.handle(read)
		r.remove("read")
		r.remove("deleted")
		newer := r.put("overwritten", "d\n")
		for range 2 {
			for _, notification := range []events.SQSEvent{deleted, overwritten, newer, read} {
				r.handle(notification)
			}
		}
		r.arrived("message", "c", "d")
		r.item(r.url("deleted"), ledger.Failed, "it was deleted")
		r.counted("FilesFailed", 2)
		r.must(cloud.Present(r.Context(), r.aws.S3, r.item(r.url("overwritten"), ledger.Done, "")))
		if err := cloud.Present(r.Context(), r.aws.S3, r.item(r.url("overwritten"), ledger.Failed, "overwritten")); !errors.Is(err, drop.ErrGone) {
			r.Errorf("the overwritten version: %v", err)
		}
	})
}

func TestAnObjectThatChangesWhileItWaits(t *testing.T) {
	test(t, func(r *rig) {
		r.include("*")
		r.receiver.Answer = unavailable
		r.handle(r.put("a", "old\n"))
		r.receiver.Answer = nil
		r.handle(r.put("a", "new\n"))
		r.sweep(time.Hour, 1)
		r.item(r.url("a"), ledger.Failed, "overwritten")
		r.arrived("message", "new")
	})
}

func TestCompressedObjects(t *testing.T) {
	test(t, func(r *rig) {
		r.include("*")
		var gzipped, zipped bytes.Buffer
		gz := gzip.NewWriter(&gzipped)
		_, err := io.WriteString(gz, "inflated once\n")
		r.must(errors.Join(err, gz.Close()))
		archive := zip.NewWriter(&zipped)
		for _, name := range []string{"first", "second"} {
			member, _ := archive.Create(name + ".log")
			_, err = io.WriteString(member, name)
			r.must(err)
		}
		r.must(archive.Close())

		_, err = r.aws.S3.PutObject(r.Context(), &s3.PutObjectInput{
			Bucket: &r.aws.Bucket, Key: aws.String("a.log.gz"), Body: bytes.NewReader(gzipped.Bytes()), ContentEncoding: aws.String("gzip"),
		})
		r.must(err)
		r.handle(r.receive(1))
		r.handle(r.put("b.zip", zipped.String()))
		r.handle(r.put("empty.log", ""))
		r.arrived("message", "inflated once", "first", "second")
		r.arrived("@collect.member", "", "first.log", "second.log")
		r.counted("FilesDone", 3)
	})
}

func TestObjectsFromBeforeTheSource(t *testing.T) {
	test(t, func(r *rig) {
		r.put("existing", "a\n")
		r.include("*").SkipExisting = true
		r.sweep(time.Minute, 0)
		r.handle(r.put("new", "b\n"))
		r.list()
		r.item(r.url("existing"), ledger.Skipped, "processExisting")

		r.include("*").MaxAge = time.Hour
		r.handle(r.put("old", "c\n"))
		r.item(r.url("old"), ledger.Skipped, "maxAge")

		r.put("unannounced", "d\n")
		r.include("*")
		r.list()
		r.sweep(time.Minute, 1)
		r.arrived("message", "b", "d")
		r.counted("FilesSkipped", 2)
	})
}
