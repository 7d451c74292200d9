package ledger

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/drop"
)

func TestAReceiptIsOneJSONLineWithFixedNames(t *testing.T) {
	item := Item{
		File: drop.Version{Source: "s", Host: "h", Path: "/f", Modified: time.Unix(60, 0), Size: 9},
		Sink: "out", State: Waiting, Error: "why", Started: time.Unix(61, 0),
		Checkpoint: Checkpoint{Counts: Counts{Read: 6, Delivered: 3, Filtered: 2, Rejected: 1}},
	}
	const want = `{"source":"s","host":"h","path":"/f","modified":"1970-01-01T00:01:00Z","size":9,"sink":"out","state":"waiting",` +
		`"read":6,"delivered":3,"filtered":2,"rejected":1,"marked":0,"started":"1970-01-01T00:01:01Z","finished":null,"error":"why"}`
	if got, _ := json.Marshal(Receipts([]Item{item})[0]); string(got) != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestAFollowedFileHasOneReceipt(t *testing.T) {
	segment := func(offset int64, state State) Item {
		return Item{File: drop.Version{Stream: "x", Offset: offset, Size: 10}, State: state, Checkpoint: Checkpoint{Counts: Counts{Read: 1}}}
	}
	check := func(state State, why string, segments ...Item) {
		t.Helper()
		got := Receipts(segments)
		if len(got) != 1 || got[0].State != state || got[0].Error != why || got[0].Size != 30 || got[0].Read != int64(len(segments)) {
			t.Errorf("%+v", got)
		}
	}
	check(Done, "", segment(20, Done), segment(0, Done), segment(10, Done))
	check(Failed, "", segment(0, Failed), segment(10, Running), segment(20, Done))
	check(Waiting, "bytes 10-20 have not arrived", segment(0, Done), segment(20, Done))
}
