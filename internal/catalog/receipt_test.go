package catalog

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
)

func TestAReceiptIsOneJSONLineWithFixedNames(t *testing.T) {
	item := ledger.Item{
		File: drop.Version{Source: "s", Host: "h", Path: "/f", Modified: time.Unix(60, 0), Size: 9},
		Sink: "out", State: ledger.Waiting, Error: "why", Started: time.Unix(61, 0),
		Checkpoint: ledger.Checkpoint{Counts: ledger.Counts{Read: 6, Delivered: 3, Filtered: 2, Rejected: 1}},
	}
	const want = `{"source":"s","host":"h","path":"/f","modified":"1970-01-01T00:01:00Z","size":9,"sink":"out","state":"waiting",` +
		`"read":6,"delivered":3,"filtered":2,"rejected":1,"marked":0,"started":"1970-01-01T00:01:01Z","finished":null,"error":"why"}`
	if got, _ := json.Marshal(Receipts([]ledger.Item{item})[0]); string(got) != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestAFollowedFileHasOneReceipt(t *testing.T) {
	segment := func(offset int64, state ledger.State) ledger.Item {
		return ledger.Item{File: drop.Version{Stream: "x", Offset: offset, Size: 10}, State: state, Checkpoint: ledger.Checkpoint{Counts: ledger.Counts{Read: 1}}}
	}
	check := func(state ledger.State, why string, segments ...ledger.Item) {
		t.Helper()
		got := Receipts(segments)
		if len(got) != 1 || got[0].State != state || got[0].Error != why || got[0].Size != 30 || got[0].Read != int64(len(segments)) {
			t.Errorf("%+v", got)
		}
	}
	check(ledger.Done, "", segment(20, ledger.Done), segment(0, ledger.Done), segment(10, ledger.Done))
	check(ledger.Failed, "", segment(0, ledger.Failed), segment(10, ledger.Running), segment(20, ledger.Done))
	check(ledger.Waiting, "bytes 10-20 have not arrived", segment(0, ledger.Done), segment(20, ledger.Done))
}
