package watch_test

import (
	"os"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/state"
)

func TestDeleteWaitsForACleanDelivery(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.AfterRead.Delete = true
		r.write("good", "good\n")
		r.write("bad", "%PDF-1.7\n\x00\x00")
		r.down.Store(true)
		r.start()
		r.pass(time.Minute)
		r.expectFiles(".", "bad", "good")
		r.down.Store(false)
		r.pass(2 * time.Minute)
		r.expect("good")
		r.expectFiles(".", "bad")
	})
}

func TestDeleteSparesOtherContentUnderTheSameStamp(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.AfterRead.Delete = true
		modified := time.Now()
		r.put("a", "one\n", 0, modified)
		r.onRecord = func(_ drop.File, record string) error {
			if record == "one" {
				r.put("a", "two\n", 0, modified)
			}
			return nil
		}
		r.onceOK("one", "two")
		r.expectFiles(".")

		r.put("a", "six\n", 0, modified)
		r.onceOK("six")
		r.put("a", "two\n", 0, modified)
		r.onceOK()
		r.put("b", "two\n", 0, modified) // a file that afterRead took was not renamed
		r.onceOK("two")
		r.expectFiles(".")
	})
}

func TestDeleteSparesWhatAnotherStateShipped(t *testing.T) {
	simulate(t, func(r *rig) {
		r.purpose = state.Ship
		r.write("a", "one\n")
		r.onceOK("one")
		r.put("a", "two\n", 0, r.stamp("a").Time())
		r.data, r.source.AfterRead.Delete = r.TempDir(), true
		r.onceOK()
		r.onceOK()
		r.expectFiles(".", "a")
		r.expectSaid(1, "afterRead leaves the file")
	})
}

func TestDeleteWaitsForEverySourceOfTheFile(t *testing.T) {
	simulate(t, func(r *rig) {
		slow := r.source
		slow.Name, slow.SettleTime = "slow", 10*time.Second
		r.others, r.source.AfterRead.Delete = []watch.Source{slow}, true
		r.write("a", "a\n")
		r.start()
		r.pass(time.Minute)
		r.expect("a", "a")
		r.expectFiles(".")
	})
}

func TestMoveTo(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.Include = []string{r.path("**.csv")}
		r.source.AfterRead.MoveTo = r.path("in/archive/2026")
		r.write("in/a.csv", "one\n")
		r.onceOK("one")
		r.put("in/a.csv", "two\n", 0, time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
		r.onceOK("two")
		r.onceOK()
		r.expectFiles("in", "archive")
		r.expectFiles("in/archive/2026", "a-20260301T120000Z.csv", "a.csv")
		if got := r.read("in/archive/2026/a.csv"); got != "one\n" {
			r.Errorf("the first file now holds %q", got)
		}
	})
}

func TestMoveIsFinishedAfterACrash(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("a", "a\n")
		r.write("archive", "a file where the directory should be")
		r.source.Include, r.source.AfterRead.MoveTo = []string{r.path("a")}, r.path("archive")
		if r.once().OK() {
			r.Error("the pass ended well")
		}
		r.expect("a")
		r.expectSaid(1, "afterRead cannot act")

		r.remove("archive")
		r.must(os.Mkdir(r.path("archive"), 0o755))
		r.must(os.Link(r.path("a"), r.path("archive/a")))
		r.onceOK()
		r.expectFiles(".", "archive")
		r.expectFiles("archive", "a")
	})
}

func TestMoveToAnotherFileSystem(t *testing.T) {
	far, err := os.MkdirTemp("/dev/shm", "snapship-test-") //nolint:usetesting // it must lie apart from TempDir
	if err != nil {
		t.Skip("there is no second file system:", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(far) })
	simulate(t, func(r *rig) {
		r.source.AfterRead.MoveTo = far
		r.write("a", "a\n")
		modified := r.stamp("a").Modified
		r.onceOK("a")
		r.expectFiles(".")
		r.dir = far
		r.expectFiles(".", "a")
		if r.read("a") != "a\n" || r.stamp("a").Modified != modified {
			r.Errorf("the copy holds %q, and is %+v", r.read("a"), r.stamp("a"))
		}
	})
}
