package service_test

import (
	"runtime"
	"testing"

	"github.com/snapship/snapship/internal/service"
)

func TestLimitCores(t *testing.T) {
	all := runtime.GOMAXPROCS(0)
	for _, step := range []struct{ limit, want int }{{1, 1}, {all + 1, all}, {1, 1}, {0, all}} {
		before := runtime.GOMAXPROCS(0)
		if got := service.LimitCores(step.limit); got != before || runtime.GOMAXPROCS(0) != step.want {
			t.Errorf("limit %d: from %d (want %d) to %d (want %d)", step.limit, got, before, runtime.GOMAXPROCS(0), step.want)
		}
	}
}
