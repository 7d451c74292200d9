package retry_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/retry"
)

func TestThePauseDoublesUpToItsLimit(t *testing.T) {
	backoff := retry.Backoff{First: time.Second, Max: time.Minute}
	for failures, want := range map[int]time.Duration{
		1: time.Second, 2: 2 * time.Second, 6: 32 * time.Second, 7: time.Minute, math.MaxInt: time.Minute,
	} {
		if got := backoff.After(failures); got != want {
			t.Errorf("after %d failures: %v, want %v", failures, got, want)
		}
	}
}

func TestJitterSpreadsPausesAroundTheirLength(t *testing.T) {
	backoff := retry.Backoff{First: time.Second, Max: time.Minute, Jitter: true}
	seen := map[time.Duration]bool{}
	for range 100 {
		pause := backoff.After(2)
		if pause < time.Second || pause >= 3*time.Second {
			t.Fatalf("a pause of %v", pause)
		}
		seen[pause] = true
	}
	if len(seen) == 1 {
		t.Error("all pauses are the same")
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := retry.Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
