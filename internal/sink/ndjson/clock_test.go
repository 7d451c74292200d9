package ndjson

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestClockAgreesWithTheTimePackage(t *testing.T) {
	var c clock
	random, at := rand.New(rand.NewPCG(1, 2)), time.Unix(0, 0).In(time.FixedZone("", 19800))
	for range 5000 {
		unit := []time.Duration{1, time.Microsecond, time.Millisecond, time.Second, 24 * time.Hour}[random.IntN(5)]
		at = at.Add(time.Duration(int64(unit) * (random.Int64N(2001) - 1000))).Truncate(min(unit, time.Second))
		if got, want := string(c.append(nil, at)), `,"@timestamp":"`+at.UTC().Format(time.RFC3339Nano)+`"`; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
