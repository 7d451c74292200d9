package cloud_test

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/cloud"
	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink/sinktest"
	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
)

func twoLines() drop.File { return droptest.File("/a.log", []byte("one\ntwo\n")) }

func TestAFileArrivesOnce(t *testing.T) {
	test(t, func(r *rig) {
		file := twoLines()
		file.Fields = map[string]string{"site": "Köln"}
		notification := r.ship(file)
		r.handle(notification)
		if want := map[string]int{"GetObject": 1, "PutItem": 2, "UpdateItem": 1, "PutObjectTagging": 1}; !maps.Equal(r.calls, want) {
			r.Errorf("a small file took %v", r.calls)
		}

		if !r.upload(file) {
			r.Error("a new shipper uploaded the file again")
		}
		r.handle(notification)
		r.list()
		r.sweep(time.Hour, 0)
		r.arrived("message", "one", "two")
		r.arrived("site", "Köln", "Köln")
		r.arrived("@collect.modified", "1772452800123", "1772452800123")
		if item := r.item("/a.log", ledger.Done, ""); item.Checkpoint.Counts != (ledger.Counts{Read: 2, Delivered: 2}) || !r.expires(item.Object) {
			r.Errorf("%+v", item)
		}
		r.counted("FilesDone", 1)
		r.counted("RecordsDelivered", 2)
	})
}

func TestANewMtimeOrHostMakesAnotherFile(t *testing.T) {
	test(t, func(r *rig) {
		touched, elsewhere := twoLines(), twoLines()
		touched.Modified, elsewhere.Host = touched.Modified.Add(time.Nanosecond), "erp-02"
		r.handle(r.ship(twoLines()))
		r.handle(r.ship(touched, elsewhere))
		r.arrived("message", "one", "one", "one", "two", "two", "two")
		r.arrived("@collect.host", "erp-01", "erp-01", "erp-01", "erp-01", "erp-02", "erp-02")
	})
}

func TestRacingHandlersDeliverOnce(t *testing.T) {
	test(t, func(r *rig) {
		notification := r.ship(twoLines())
		notification.Records = append(notification.Records, notification.Records[0])
		var handlers sync.WaitGroup
		for range 16 {
			handlers.Go(func() { r.handle(notification) })
		}
		handlers.Wait()
		r.arrived("message", "one", "two")
		r.counted("FilesDone", 1)
	})
}

func TestNamesArriveAsTheyAre(t *testing.T) {
	test(t, func(r *rig) {
		const host, source = "Büro 1+1%", "a/b _%2F"
		r.sources[source] = r.sources["exports"]
		paths := []string{"/in/a b.log", "/in/a+b.log", "/in/100%.log", "/in/a%20b.log", "/März/日本語.log", `C:\in\a&b=?#.log`, "/in/\"a\"\n"}
		var files []drop.File
		for _, path := range paths {
			file := droptest.File(path, []byte("x\n"))
			file.Host, file.Source = host, source
			files = append(files, file)
		}
		r.handle(r.ship(files...))
		r.arrived("@collect.file", paths...)
		r.arrived("@collect.host", slices.Repeat([]string{host}, len(paths))...)
		r.arrived("@collect.source_name", slices.Repeat([]string{source}, len(paths))...)
	})
}

func TestSegmentsArriveInAnyOrder(t *testing.T) {
	test(t, func(r *rig) {
		const content = "id,name\n1,a\n2,b\n3,c\n"
		segment := func(start event.Position, size int64) drop.File {
			file := droptest.File("/app.csv", []byte(content[:start.Offset+size]))
			file.Stream, file.Offset, file.Size, file.Start = "k3", start.Offset, size, start
			return file
		}
		head := json.RawMessage(`{"v":1,"delimiter":",","columns":["id","name"]}`)
		receipt := func() catalog.Receipt {
			var receipts []catalog.Receipt
			err := (&catalog.Catalog{Ledger: r.ledger}).Receipts(r.Context(), catalog.Selection{}, func(r catalog.Receipt) error {
				receipts = append(receipts, r)
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			return receipts[0]
		}

		r.handle(r.ship(segment(event.Position{Offset: 16, Records: 2, Lines: 3, Head: head}, 4), segment(event.Position{}, 12)))
		r.ship(segment(event.Position{Offset: 12, Records: 1, Lines: 2, Head: head}, 4)) // whose notification is lost
		if got := receipt(); got.State != ledger.Waiting || got.Error != "bytes 12-16 have not arrived" {
			r.Errorf("%+v", got)
		}
		r.list()
		r.sweep(time.Minute, 1)
		r.arrived("name", "a", "b", "c")
		r.arrived("@collect.line", "2", "3", "4")
		if got := receipt(); got.State != ledger.Done || got.Counts != (ledger.Counts{Read: 3, Delivered: 3}) || got.Size != 20 {
			r.Errorf("%+v", got)
		}
	})
}

func TestOnlyCleanFilesExpire(t *testing.T) {
	test(t, func(r *rig) {
		r.sink.MaxEventSize = 200
		rejects, poison := droptest.File("/rejects.log", slices.Repeat([]byte("x"), 300)), droptest.File("/cut.gz", []byte("\x1f\x8b\x08\x00"))
		notifications := r.ship(rejects, poison, twoLines())
		r.handle(notifications)
		r.handle(notifications)
		r.sweep(time.Hour, 0)
		r.arrived("message", "one", "two")
		if r.expires(r.item("/rejects.log", ledger.Done, "").Object) || r.expires(r.item("/cut.gz", ledger.Failed, "gzip").Object) {
			r.Error("an object that a replay needs will expire")
		}
		r.counted("FilesFailed", 1)
		r.counted("RecordsRejected", 1)
	})
}

func TestAFileStaysDueUntilItIsTagged(t *testing.T) {
	test(t, func(r *rig) {
		r.denied = []string{"PutObjectTagging"}
		r.handle(r.ship(twoLines()))
		r.sweep(time.Hour, 1)
		r.denied = nil
		r.sweep(time.Hour, 1)
		r.sweep(time.Hour, 0)
		r.arrived("message", "one", "two")
		if !r.expires(r.item("/a.log", ledger.Done, "").Object) {
			r.Error("the object is kept for ever")
		}
	})
}

func TestAnExpiredObjectThatIsShippedAgain(t *testing.T) {
	test(t, func(r *rig) {
		late := r.ship(twoLines())
		r.handle(late)
		item := r.item("/a.log", ledger.Done, "")
		r.must(cloud.Present(r.Context(), r.aws.S3, item))
		r.remove(item.Object.Key)
		if err := cloud.Present(r.Context(), r.aws.S3, item); !errors.Is(err, drop.ErrGone) {
			r.Errorf("an expired object: %v", err)
		}
		r.handle(late)
		r.handle(r.ship(twoLines()))
		r.arrived("message", "one", "two")
		if len(r.items()) != 1 || !r.expires(item.Object) {
			r.Errorf("%+v", r.items())
		}
	})
}

func TestUnreadableObjectsFailOnce(t *testing.T) {
	test(t, func(r *rig) {
		batch := r.ship(twoLines())
		deleted := r.aws.Objects(r)[0].Key
		r.remove(deleted)
		stray := "drops/v1/h/s/0123456789abcdef0123456789abcdef/17_9/name"
		for _, key := range []string{stray, "drops/v2/later"} {
			batch.Records = append(batch.Records, r.put(key, "text").Records...)
		}
		r.handle(batch)
		r.handle(batch)
		r.list()
		r.sweep(time.Hour, 0)
		r.item(r.url(deleted), ledger.Failed, "it was deleted")
		r.item(r.url(stray), ledger.Failed, "lacks snapship's metadata")
		r.item(r.url("drops/v2/later"), ledger.Failed, "needs a later snapship")
		r.counted("FilesFailed", 3)

		r.ship(twoLines()) // the object is restored
		for _, item := range r.items() {
			_, err := ledger.RequestReplay(r.Context(), r.ledger, item, ledger.ReplayFailed)
			r.must(err)
		}
		r.sweep(time.Minute, 3)
		r.sweep(time.Hour, 0)
		r.arrived("message", "one", "two")
		r.item(r.url(deleted), ledger.Skipped, "its receipt is under /a.log")
		r.item(r.url(stray), ledger.Failed, "lacks snapship's metadata")
	})
}

func TestAMessageFailsOnlyWhileItsFileHasNoItem(t *testing.T) {
	test(t, func(r *rig) {
		batch := r.ship(twoLines())
		id := batch.Records[0].MessageId
		batch.Records = append(batch.Records, events.SQSMessage{MessageId: "junk", Body: "hello"})
		f := func(denied string, want ...string) {
			r.Helper()
			r.denied = []string{denied}
			if failed, err := r.invoke(batch); err != nil || !slices.Equal(failed, want) {
				r.Errorf("without %s: %q, %v", denied, failed, err)
			}
		}
		f("GetObject", id, "junk")
		f("PutItem", id, "junk")
		r.arrived("message")

		source := r.sources["exports"]
		delete(r.sources, "exports")
		f("nothing", "junk")
		r.item("/a.log", ledger.Waiting, `no source "exports"`)
		r.sources["exports"], r.denied = source, []string{"GetObject"}
		r.sweep(time.Hour, 1)
		r.item("/a.log", ledger.Waiting, "AccessDenied")
		r.denied = nil
		r.sweep(time.Hour, 1)
		r.arrived("message", "one", "two")
		r.counted("MessagesFailed", 5)
	})
}

func TestTheEdgesSettingsAndHashTravelWithTheObject(t *testing.T) {
	test(t, func(r *rig) {
		r.sources["exports"] = ingest.Source{Sinks: []string{"out"}, Settings: ingest.Settings{Transform: transform.Options{
			Steps: transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: "cloud"}},
		}}}
		r.edge = map[string]ingest.Source{"exports": {Settings: ingest.Settings{
			Decode:    decode.Options{Encoding: "windows-1252"},
			Transform: transform.Options{Steps: transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: "edge"}}},
		}}}
		file := droptest.Hashed("/a.log", []byte("M\xfcller\nedge\ncloud\n"))
		r.ship(file)
		r.list()
		r.denied = []string{"GetObject"} // a first claim that cannot see the label must freeze nothing
		r.sweep(time.Minute, 1)
		r.denied = nil
		r.sweep(time.Hour, 1)
		r.arrived("message", "Müller")
		if item := r.item("/a.log", ledger.Done, ""); item.SHA256 != file.SHA256 || item.Checkpoint.Counts.Filtered != 2 {
			r.Errorf("%+v", item)
		}
	})
}

func TestALargeFileHasItsSHA256OnBothSides(t *testing.T) {
	f := func(path string, content []byte, edge map[string]ingest.Source) {
		test(t, func(r *rig) {
			r.edge = edge
			file, told := droptest.Large(path, content)
			r.handle(r.ship(file))
			want := droptest.Hashed(path, content).SHA256
			if item := r.item(path, ledger.Done, ""); item.SHA256 != want || *told != want {
				r.Errorf("%s: the receipt has %q and the edge host %q, want %s", path, item.SHA256, *told, want)
			}
			if len(content) > 32<<10 {
				return // the stand-in refuses a second upload unread, which may reset the connection under a long body
			}
			if unsure := r.upload(file); unsure {
				r.Errorf("%s: the key does not show what the object holds", path)
			}
		})
	}
	lines, _ := numbered(1000)
	table, _ := parquetOf(t, 30, 3000, 500)
	f("/a.log", lines, nil)
	f("/a.parquet", table, nil) // which is read out of order
	table, _ = parquetOf(t, 2, 10, 10)
	f("/b.parquet", table, nil)
	f("/a.csv", []byte("name,pay\nann,1\n"), shaped("", dropping("pay")))
}

func TestOtherBytesOfALargeFileAreKnownBeforeTheFirstAreRead(t *testing.T) {
	test(t, func(r *rig) {
		first, _ := droptest.Large("/a.log", []byte("one\n"))
		second, _ := droptest.Large("/a.log", []byte("two\n"))
		r.ship(first)
		r.list() // which makes the item, with no SHA-256
		r.handle(r.ship(second))
		r.arrived("message", "two")
		r.sweep(time.Minute, 1)
		r.arrived("message", "one", "two")
	})
}

func TestOtherBytesUnderAKnownMtimeAndSizeAreAVersionOfTheirOwn(t *testing.T) {
	test(t, func(r *rig) {
		r.handle(r.ship(droptest.Hashed("/a.log", []byte("one\n"))))
		second := r.ship(droptest.Hashed("/a.log", []byte("two\n")))
		r.receiver.Answer = func(x *sinktest.Exchange) { x.Reply(401, "") }
		r.handle(second)
		r.receiver.Answer = nil
		r.sweep(time.Hour, 1)
		r.handle(second)
		r.arrived("message", "one", "two")
	})
}

func TestAGapReachesTheLedger(t *testing.T) {
	test(t, func(r *rig) {
		gap := droptest.File("/a.log", nil)
		gap.Stream, gap.Offset, gap.Start.Offset, gap.Size, gap.Gap, gap.Open = "x", 4, 4, 9, "the file was deleted", nil
		r.handle(r.ship(gap))
		item := r.item("/a.log", ledger.Failed, "the file was deleted")
		if _, err := ledger.RequestReplay(r.Context(), r.ledger, item, ledger.ReplayFailed); !item.Gap || item.File.Size != 9 || err == nil {
			r.Errorf("%+v, and its replay gave %v", item, err)
		}
	})
}

func TestAReplayCanLeaveOutAWrongFilterOfTheEdge(t *testing.T) {
	test(t, func(r *rig) {
		r.edge = map[string]ingest.Source{"exports": {Settings: ingest.Settings{
			Transform: transform.Options{Steps: transform.Steps{&filter.Expression{Expression: "$.Status >= 500"}}},
		}}}
		r.handle(r.ship(droptest.File("/a.csv", []byte("status\n500\n"))))
		for _, ignore := range []bool{false, true} {
			item := r.item("/a.csv", ledger.Failed, "did you mean")
			item.IgnoreEdge = ignore
			_, err := ledger.RequestReplay(r.Context(), r.ledger, item, ledger.ReplayFailed)
			r.must(err)
			r.sweep(time.Minute, 1)
		}
		r.arrived("status", "500")
	})
}
