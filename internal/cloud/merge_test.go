package cloud_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/cloud"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

func TestSegmentsAreMergedOnceTheirObjectsHaveExpired(t *testing.T) {
	test(t, func(r *rig) {
		segment := func(n int64) drop.File {
			file := droptest.File("/app.log", []byte("0\n1\n2\n3\n4\n")[:2*n+2])
			file.Stream, file.Offset, file.Size, file.Start = "S1", 2*n, 2, event.Position{Offset: 2 * n, Records: n, Lines: n, Head: []byte(`{"v":1}`)}
			if n == 0 {
				file.Start.Head = nil
			}
			return file
		}
		expect := func(want string) {
			t.Helper()
			items := r.items()
			slices.SortFunc(items, ledger.OldestFirst)
			var got strings.Builder
			for _, item := range items {
				fmt.Fprintf(&got, "%d+%d:%d ", item.File.Offset, item.File.Size, item.Checkpoint.Counts.Delivered)
			}
			if got.String() != want {
				t.Fatalf("the items are %q, want %q", got.String(), want)
			}
		}
		expire := func(below int64) {
			for _, item := range r.items() {
				if item.File.Offset < 2*below && !item.IsMerged() {
					r.remove(item.Object.Key)
				}
			}
			time.Sleep(25 * time.Hour)
			r.list()
		}
		late := r.ship(segment(0))
		r.handle(late)
		r.handle(r.ship(segment(1), segment(2), segment(3), segment(4)))
		r.arrived("message", "0", "1", "2", "3", "4")
		expire(0)
		expect("0+2:1 2+2:1 4+2:1 6+2:1 8+2:1 ")
		expire(3)
		expect("0+6:3 6+2:1 8+2:1 ")
		expire(5)
		expect("0+10:5 ")
		if err := cloud.Present(t.Context(), r.aws.S3, r.items()[0]); !errors.Is(err, drop.ErrGone) {
			t.Errorf("a merged item seems to have an object: %v", err)
		}

		r.handle(late)
		r.handle(r.ship(segment(1))) // as an edge host with restored state does
		r.list()
		r.sweep(time.Hour, 0)
		r.arrived("message", "0", "1", "2", "3", "4")
		expect("0+10:5 ")
		if !r.expires(r.aws.Objects(r)[0].Object) {
			t.Error("the object that came again is kept for ever")
		}
	})
}
