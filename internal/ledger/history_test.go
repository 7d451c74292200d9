package ledger_test

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/ledger"
)

func TestAHistoryKnowsTheLastArrivalForAnyMinimum(t *testing.T) {
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	for round := range 100 {
		shrinking := round%10 == 0 // the worst case, in which the history must forget
		halves, want := [2]ledger.Histories{{}, {}}, map[int64]time.Time{}
		for _, i := range random.Perm(200) {
			at, records := now.Add(-time.Duration(i)*time.Hour), random.Int64N(200)
			if shrinking {
				records = int64(i)
			}
			halves[i%2].Add(&ledger.Item{Checkpoint: ledger.Checkpoint{Counts: ledger.Counts{Delivered: records}}}, at)
			for least := range records + 1 {
				if at.After(want[least]) {
					want[least] = at
				}
			}
		}
		h := halves[0].Of(ledger.Origin{}).Plus(*halves[1].Of(ledger.Origin{}))
		if again := h.Union(h); h.Files != 200 || len(h.Latest) > 32 || !reflect.DeepEqual(again, h) {
			t.Fatalf("%+v, and with itself %+v", h, again)
		}
		for least := range int64(201) {
			if got := h.Last(least); got.After(want[least]) || !shrinking && !got.Equal(want[least]) {
				t.Fatalf("round %d, at least %d records: got %v, want %v", round, least, got, want[least])
			}
		}
	}
}
