package ingest_test

import (
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestReplayOfAFailedFileTakesTheNewSettings(t *testing.T) {
	r := newRig(t, "a.log", "h\x00i\x00\n\x00y\x00o\x00\n\x00")
	r.expect(drop.Failed, counts(0, 0, 0), "encoding")
	r.settings.Decode.Encoding = "UTF-16LE"
	r.expect(drop.Failed, counts(0, 0, 0), "encoding")
	r.replay(ledger.ReplayFailed)
	r.expect(drop.Done, counts(2, 0, 0), "")
	equal(t, "messages", r.Values("message"), []string{"hi", "yo"})
	equal(t, "generations", r.Values("@collect.generation"), []string{"", ""})
}

func TestReplayOfRejectsSendsOnlyThose(t *testing.T) {
	medium, long := strings.Repeat("m", 400), strings.Repeat("z", 900)
	r := newRig(t, "a.log", "a\n"+medium+"\nb\n"+long+"\n"+medium+"2\n")
	r.sink.MaxEventSize, r.sink.MaxBatchSize, r.sink.Workers = 300, 600, 1
	r.expect(drop.Rejected, counts(2, 0, 3), "")

	r.sink.MaxEventSize = 600
	r.replay(ledger.ReplayRejects)
	r.interrupt()
	equal(t, "counts midway", r.item().Checkpoint.Counts, counts(3, 0, 2))
	var listed int64
	for _, reject := range r.rejects() {
		listed += reject.Len()
	}
	equal(t, "rejects listed midway", listed, 2)
	r.expect(drop.Rejected, counts(4, 0, 1), "")
	equal(t, "messages", r.sorted("message"), []string{"a", "b", medium, medium + "2"})
	if rejects := r.rejects(); len(rejects) != 1 || rejects[0].First != 4 {
		t.Errorf("rejects: %+v", rejects)
	}
}

func TestReplayOfAllIsANewGeneration(t *testing.T) {
	r := newRig(t, "a.log", "a\n")
	r.sink = sinktest.Options(sinktest.Elasticsearch, r, nil)
	r.expect(drop.Done, counts(1, 0, 0), "")
	r.replay(ledger.ReplayAll)
	r.expect(drop.Done, counts(1, 0, 0), "")
	equal(t, "generations", r.Values("@collect.generation"), []string{"", "1"})
}
