package cloud_test

import (
	"testing"
	"time"

	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestAnArchivedObjectFailsOnceAndGoesWhenItIsRestored(t *testing.T) {
	test(t, func(r *rig) {
		r.include("in/*")
		r.put("in/a.log", "one\n")
		r.getAnswer = "InvalidObjectState"
		r.list()
		r.sweep(time.Minute, 1)
		r.item(r.url("in/a.log"), ledger.Failed, "restore it")
		r.sweep(24*time.Hour, 0)

		r.getAnswer = ""
		r.handle(map[string]any{"detail-type": "Object Restore Completed", "detail": map[string]any{
			"bucket": map[string]string{"name": r.aws.Bucket}, "object": map[string]string{"key": "in/a.log"},
		}})
		r.sweep(time.Minute, 1)
		r.arrived("message", "one")
	})
}

func TestAnArchivedObjectOfAnEdgeHostGoesOnReplay(t *testing.T) {
	test(t, func(r *rig) {
		shipped := r.ship(droptest.File("/a.log", []byte("one\n")))
		r.getAnswer = "InvalidObjectState"
		r.handle(shipped)
		item := r.item(r.url(r.aws.Objects(r)[0].Key), ledger.Failed, "restore it")
		r.getAnswer = ""
		_, err := ledger.RequestReplay(r.Context(), r.ledger, item, ledger.ReplayFailed)
		r.must(err)
		r.sweep(time.Minute, 1)
		r.arrived("message", "one")
	})
}

func TestANewBucketThatDeniesHavingAnObjectFailsNoFile(t *testing.T) {
	test(t, func(r *rig) {
		r.deployed(time.Now())
		shipped := r.ship(droptest.File("/a.log", []byte("one\n")))
		r.getAnswer = "NoSuchKey"
		if failed, _ := r.invoke(shipped); len(failed) != 1 || len(r.items()) > 0 {
			r.Errorf("messages %q come again, and the items are %+v", failed, r.items())
		}

		r.getAnswer, r.receiver.Answer = "", func(x *sinktest.Exchange) { x.Reply(401, "") }
		r.handle(shipped)
		r.getAnswer, r.receiver.Answer = "NoSuchKey", nil
		r.sweep(time.Minute, 1)
		r.item("/a.log", ledger.Waiting, "first 15 minutes")

		r.getAnswer = ""
		r.sweep(time.Hour, 1)
		r.arrived("message", "one")
		r.counted("FilesFailed", 0)
	})
}

func TestAnObjectDoesNotExpireWhileItsReplayWaitsOrHasRejects(t *testing.T) {
	test(t, func(r *rig) {
		r.handle(r.ship(droptest.File("/a.log", []byte("one\n"))))
		replay := func(answer func(*sinktest.Exchange), state ledger.State, expires bool) {
			r.Helper()
			_, err := ledger.RequestReplay(r.Context(), r.ledger, r.items()[0], ledger.ReplayAll)
			r.must(err)
			r.receiver.Answer = answer
			r.sweep(time.Minute, 1)
			if item := r.item("/a.log", state, ""); r.expires(item.Object) != expires {
				r.Errorf("expires: %v, with %+v", !expires, item)
			}
		}
		replay(func(x *sinktest.Exchange) { x.Reply(401, "") }, ledger.Waiting, false)
		replay(nil, ledger.Done, true)
		source := r.sources["exports"]
		source.Decode.Mode = "json"
		r.sources["exports"] = source
		replay(nil, ledger.Done, false)
	})
}
