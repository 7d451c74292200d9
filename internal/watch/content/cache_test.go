package content

import (
	"fmt"
	"testing"

	"github.com/snapship/snapship/internal/watch/disk"
)

func TestSumsAreSharedBetweenSourcesOnly(t *testing.T) {
	var cache SumCache
	passes := 0
	check := func(source string, changed int64, want string) {
		t.Helper()
		got, err := cache.Get(source, disk.File{Stamp: disk.Stamp{Changed: changed}}, func() (Sums, error) {
			passes++
			return Sums{SHA256: fmt.Sprint(passes)}, nil
		})
		if err != nil || got.SHA256 != want {
			t.Errorf("source %s got the sums of pass %s, want %s (%v)", source, got.SHA256, want, err)
		}
	}
	check("a", 1, "1")
	check("b", 1, "1")
	check("b", 1, "2")
	check("a", 2, "3")
}
