package watch_test

import (
	"os"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/afterread"
	"github.com/snapship/snapship/internal/watch/content"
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

func TestKeepWinsOverMoveAndMoveOverDelete(t *testing.T) {
	keep, remove, move := afterread.Action{}, afterread.Action{Delete: true}, afterread.Action{MoveTo: "kept"}
	check := func(name string, first, last afterread.Action, want string) {
		for _, lastSees := range []string{"in", "link"} {
			t.Run(name+" in "+lastSees, func(t *testing.T) {
				simulate(t, func(r *rig) {
					r.write("in/a", "a\n")
					r.must(os.Symlink("in", r.path("link")))
					r.source.Include, r.source.AfterRead = []string{r.path("in/*")}, first
					r.others = []watch.Source{{Name: "slow", Include: []string{r.path(lastSees + "/*")}, SettleTime: 10 * time.Second, AfterRead: last}}
					for _, action := range []*afterread.Action{&r.source.AfterRead, &r.others[0].AfterRead} {
						if action.MoveTo != "" {
							action.MoveTo = r.path(action.MoveTo)
						}
					}
					r.onceOK("a", "a")
					r.onceOK()
					for _, dir := range []string{"in", "kept"} {
						if _, err := os.Stat(r.path(dir + "/a")); (err == nil) != (dir == want) {
							r.Errorf("in %s: %v", dir, err)
						}
					}
				})
			})
		}
	}
	check("delete, keep", remove, keep, "in")
	check("keep, move", keep, move, "in")
	check("move, delete", move, remove, "kept")
	check("delete, move", remove, move, "kept")
	check("delete, delete", remove, remove, "")
}

func TestAfterReadComparesTheHashOfVersion1WithTodays(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("a", "a\n")
		r.source.AfterRead.Delete = true
		r.others = []watch.Source{r.source}
		r.others[0].Name = "slow"
		r.refuse = func(file drop.File) drop.Outcome {
			return map[string]drop.Outcome{"logs": drop.Done, "slow": drop.Waiting}[file.Source]
		}
		r.once()
		r.asVersion1(map[string]string{r.path("a"): "a\n"})
		r.refuse = nil
		r.onceOK("a", "a")
		r.expectFiles(".")
	})
}

func TestMoveToTheFilesOwnDirectoryIsRefused(t *testing.T) {
	r := newRig(t)
	r.put("in/a.log", "a\n", 0, time.Now())
	r.must(os.Symlink("in", r.path("link")))
	check := func(include string, action afterread.Action, valid bool) {
		t.Helper()
		action.MoveTo = r.path(action.MoveTo)
		if err := (watch.Source{Include: []string{r.path(include)}, AfterRead: action}).Validate(); (err == nil) != valid {
			t.Errorf("%s with %+v: %v", include, action, err)
		}
	}
	for _, include := range []string{"in", "in/*.log", "in/a.log", "in/later.log", "link/a.log"} {
		check(include, afterread.Action{MoveTo: "in"}, false)
		check(include, afterread.Action{MoveTo: "link"}, false)
		check(include, afterread.Action{MoveTo: "in/done"}, true)
	}
	check("in", afterread.Action{MoveTo: "."}, true)
	check("in/**", afterread.Action{MoveTo: ".", KeepPath: true}, false)
}

func TestMoveToThatBecomesTheFilesOwnDirectory(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.Include, r.source.AfterRead.MoveTo = []string{r.path("in/a")}, r.path("link")
		r.write("in/a", "a\n")
		r.onRecord = func(drop.File, string) error { return os.Symlink("in", r.path("link")) }
		r.once()
		r.expect("a")
		r.expectFiles("in", "a")
		r.expectSaid(1, "own directory")
	})
}

func TestFilesThatLieInMoveToAreNotPassedOverInSilence(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.Include, r.source.AfterRead.MoveTo = []string{r.path("*/a.log")}, r.path("in")
		r.write("in/a.log", "a\n")
		if r.once().OK() {
			r.Error("the pass ended well")
		}
		r.expectSaid(1, "are never read")

		r.remove("in/a.log")
		r.write("other/a.log", "b\n")
		r.onceOK("b")
		r.onceOK()
		r.expectFiles("in", "a.log")
		r.expectSaid(1, "are never read")
	})
}

func TestKeepPath(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.Include = []string{r.path("in/**.csv"), r.path("single.csv")}
		r.source.AfterRead = afterread.Action{MoveTo: r.path("in/done"), KeepPath: true}
		for _, name := range []string{"in/acme/orders.csv", "in/zeta/2026/orders.csv", "in/orders.csv", "single.csv"} {
			r.write(name, name)
		}
		r.onceOK("in/acme/orders.csv", "in/zeta/2026/orders.csv", "in/orders.csv", "single.csv")
		r.source.Include = r.source.Include[:1]
		r.onceOK()
		r.expectFiles("in/done", "acme", "orders.csv", "single.csv", "zeta")
		r.expectFiles("in/acme")
		if got := r.read("in/done/zeta/2026/orders.csv"); got != "in/zeta/2026/orders.csv" {
			r.Errorf("the moved file holds %q", got)
		}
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

func TestDeleteIsFinishedAfterACrashWithTheFileAside(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("a", "a\n")
		r.onceOK("a")
		r.rename("a", ".snapship-"+content.HashBytes([]byte("a"))+".part")
		r.source.AfterRead.Delete = true
		r.onceOK()
		r.expectFiles(".")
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
