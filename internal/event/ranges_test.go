package event

import (
	"math/rand/v2"
	"testing"
)

func TestRangesAgreeWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var ranges Ranges
		set := map[int64]bool{}
		for range random.IntN(12) {
			first := random.Int64N(60) + 1
			r := Range{first, first + random.Int64N(5)}
			ranges = ranges.Add(r)
			for n := r.First; n <= r.Last; n++ {
				set[n] = true
			}
		}
		for i := 1; i < len(ranges); i++ {
			if ranges[i].First <= ranges[i-1].Last+1 {
				t.Fatalf("ranges touch: %v", ranges)
			}
		}
		cut := random.Int64N(70)
		after := ranges.After(cut)
		for n := range int64(70) {
			if ranges.Has(n) != set[n] || after.Has(n) != (set[n] && n > cut) ||
				ranges.Covers(Range{n, n + 2}) != (set[n] && set[n+1] && set[n+2]) {
				t.Fatalf("%v, and %v after %d, are wrong about %d", ranges, after, cut, n)
			}
		}
	}
}

func TestRejectsJoinOnlyWhenAdjacentAndAlike(t *testing.T) {
	var rejects []Reject
	for _, r := range []struct {
		number int64
		reason string
	}{{1, "a"}, {2, "a"}, {3, "b"}, {5, "b"}} {
		rec := Record{Number: r.number, Data: []byte("x\xff")}
		rejects = AppendReject(rejects, rec.Rejected(r.reason))
	}
	want := []Range{{1, 2}, {3, 3}, {5, 5}}
	if len(rejects) != len(want) {
		t.Fatalf("got %v, want the ranges %v", rejects, want)
	}
	for i, reject := range rejects {
		if reject.Range != want[i] || reject.Sample != `x\xff` {
			t.Errorf("reject %d is %+v, want the range %v and a valid sample", i, reject, want[i])
		}
	}
}
