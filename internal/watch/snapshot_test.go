package watch_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch/state"
	"github.com/snapship/snapship/internal/watch/trackers"
)

// long is more than a decoder reads at once.
func long(mark string) (text string, records []string) {
	for i := range 30 {
		records = append(records, fmt.Sprintf("%s %d %s", mark, i, strings.Repeat("x", 40_000)))
	}
	return strings.Join(records, "\n") + "\n", records
}

func TestFileIsReadOnceItHasSettled(t *testing.T) {
	simulate(t, func(r *rig) {
		r.start()
		for range 5 {
			r.append("a.log", "line\n")
			r.pass(900 * time.Millisecond)
			r.expect()
		}
		r.pass(400 * time.Millisecond)
		r.expect("line", "line", "line", "line", "line")
	})
}

func TestPreallocatedCopyWithOldMtimeIsNotReadEarly(t *testing.T) {
	simulate(t, func(r *rig) {
		old := time.Now().Add(-time.Hour)
		r.start()
		for _, text := range []string{"\x00\x00\x00\x00\x00\x00", "a\n", "a\nb\n", "a\nb\nc\n"} {
			r.put("copy.log", text, 0, old)
			r.pass(800 * time.Millisecond)
			r.expect()
		}
		r.pass(time.Second)
		r.expect("a", "b", "c")
	})
}

func TestWhatMakesANewVersion(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("a.log", "one\n")
		r.onceOK("one")
		r.onceOK()

		r.write("a.log", "one\n") // tomorrow's inventory
		r.onceOK("one")

		r.put("a.log", "one\n", 0, r.stamp("a.log").Time()) // only ctime moves
		r.onceOK()

		r.put("a.log", "two\n", 0, r.stamp("a.log").Time())
		r.onceOK("two")
		r.onceOK()
		r.expectSaid(0, "has grown")

		r.start()
		r.append("a.log", "three\n")
		r.pass(2 * time.Second)
		r.append("a.log", "four\n")
		r.pass(2 * time.Second)
		r.expect("two", "three", "two", "three", "four")
		r.expectSaid(1, "type: file")
	})
}

func TestShipAndRunKeepTheirOwnState(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("a.log", "one\n")
		r.onceOK("one")
		r.purpose = state.Ship
		clear(r.progress)
		r.onceOK("one")
		r.expectReceipts("a.log shipped")
	})
}

func TestFilesStartOldestFirst(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.Ordered = true
		now := time.Now()
		r.put("z", "z\n"+strings.Repeat("\n", 100_000), 0, now.Add(-time.Hour))
		for _, name := range []string{"log.2", "log.10", "log.1"} {
			r.put(name, name, 0, now)
		}
		r.write("a", "a")
		r.down.Store(true)
		r.start()
		r.pass(time.Minute)
		r.down.Store(false)
		r.pass(2 * time.Minute)
		r.expect("z", "log.1", "log.10", "log.2", "a")
	})
}

func TestRotatedFileIsNotNew(t *testing.T) {
	for _, running := range []bool{true, false} {
		t.Run(fmt.Sprint("running=", running), func(t *testing.T) {
			simulate(t, func(r *rig) {
				catchUp := r.onceOK
				if running {
					r.start()
					catchUp = func(want ...string) { r.Helper(); r.pass(3 * time.Second); r.expect(want...) }
				}
				r.write("app.log.1", "same\n")
				catchUp("same")

				r.rename("app.log.1", "app.log.2")
				r.write("app.log.1", "same\n")
				catchUp("same")

				r.compress("app.log.2", "app.log.3.gz")
				r.compress("app.log.1", "app.log.2.gz")
				r.must(os.Chtimes(r.path("app.log.2.gz"), time.Time{}, r.stamp("app.log.2.gz").Time().Truncate(time.Second)))
				catchUp()

				r.rename("app.log.3.gz", "app.log.4.gz")
				r.rename("app.log.2.gz", "app.log.3.gz")
				catchUp()

				r.write("kept", "kept\n")
				catchUp("kept")
				r.put("copy", "kept\n", 0, r.stamp("kept").Time()) // the old path still holds it
				catchUp("kept")
			})
		})
	}
}

func TestUnfinishedVersionKeepsItsIdentity(t *testing.T) {
	for name, rotate := range map[string]func(*rig){
		"renamed":                     func(r *rig) { r.rename("a.log", "b.log") },
		"compressed":                  func(r *rig) { r.compress("a.log", "a.log.gz") },
		"compressed beyond the globs": func(r *rig) { r.compress("a.log", "old.gz") },
		"touched":                     func(r *rig) { r.put("a.log", "", 0, r.stamp("a.log").Time()) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.source.Include = []string{r.path("*.log*")}
				r.write("a.log", "1\n2\n3\n")
				r.onRecord = func(drop.File, string) error { r.down.Store(true); return errDown }
				if r.once().OK() {
					r.Error("the pass ended well")
				}
				r.expect("1")
				r.onRecord = nil
				rotate(r)
				r.once()
				r.down.Store(false)
				r.onceOK("2", "3")
				r.onceOK()
			})
		})
	}
}

func TestRenameDuringReadChangesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		text, records := long("a")
		r.write("a.log", text)
		r.onRecord = func(_ drop.File, record string) error {
			if record == records[0] {
				r.compress("a.log", "a.log.gz")
				time.Sleep(5 * time.Second)
			}
			return nil
		}
		r.start()
		r.pass(2 * time.Minute)
		r.expect(records...)
		r.expectSaid(0, "level=")
	})
}

func TestFileThatChangesDuringReadIsAbandoned(t *testing.T) {
	for _, keepMtime := range []bool{false, true} {
		t.Run(fmt.Sprint("keepMtime=", keepMtime), func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.source.Ordered, r.purpose = true, state.Ship
				oldText, oldRecords := long("old")
				newText, newRecords := long("new")
				r.write("a.log", oldText)
				r.onRecord = func(file drop.File, record string) error {
					if record == oldRecords[0] {
						r.put("a.log", newText, 0, map[bool]time.Time{true: file.Modified, false: time.Now()}[keepMtime])
					}
					return nil
				}
				r.once()
				abandoned := len(r.records) - len(newRecords)
				if abandoned < 1 || abandoned >= len(oldRecords) {
					r.Fatalf("%d records of the old version arrived", abandoned)
				}
				r.expect(append(oldRecords[:abandoned], newRecords...)...)
				r.expectReceipts("a.log failed this version", "a.log shipped")
			})
		})
	}
}

func TestProcessExistingAppliesToTheFirstStartOnly(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.SkipExisting = true
		r.write("old.1", "old\n")
		r.onceOK()
		r.expectReceipts("old.1 skipped")
		r.compress("old.1", "old.2.gz")
		r.write("new", "new\n")
		r.onceOK("new")
	})
}

func TestMaxAge(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.MaxAge = time.Hour
		r.put("old", "old\n", 0, time.Now().Add(-2*time.Hour))
		r.write("late", "late\n")
		r.down.Store(true)
		r.once()
		r.down.Store(false)
		r.pass(2 * time.Hour) // a file does not age out while it waits for the sink
		r.onceOK("late")
		r.expectReceipts("old skipped it is older than maxAge")
		r.source.MaxAge = 0
		r.onceOK("old")
	})
}

func TestSelection(t *testing.T) {
	simulate(t, func(r *rig) {
		r.data = r.path("state")
		r.source.Include = []string{r.path("**")}
		r.source.Exclude = []string{"*.tmp"}
		r.source.ExcludeExtensions = []string{"zip", "tar.gz"}
		r.source.FileRegex = regexp.MustCompile(`^inv-\d|^watch`)
		for _, name := range []string{"inv-1", "sub/inv-2", "inv-3.tmp", "inv-4.ZIP", "inv-6.tar.gz", "other", "state/inv-5"} {
			r.write(name, name)
		}
		r.onceOK("inv-1", "sub/inv-2")
	})
}

func TestReadyMarker(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.ReadyMarker, r.source.AfterRead.Delete = ".done", true
		r.write("a.csv.done", "stale")
		r.write("a.csv", "a\n")
		r.start()
		r.pass(10 * time.Second)
		r.expect()
		r.expectReceipts("a.csv waiting no readyMarker")
		r.write("a.csv.done", "fresh")
		r.pass(time.Second)
		r.expect("a")
		r.expectFiles(".")
	})
}

func TestSAPFileWaitsForWholeRecords(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.Decode = decode.Options{Mode: "sap", Keys: `{"recordBytes":200}`}
		record := fmt.Sprintf("%-200s", "2AU120260101000000")
		r.write("a.AUD", record+record[:50])
		r.start()
		r.pass(5 * time.Minute)
		r.expect()
		r.expectSaid(1, "recordBytes")
		r.expectReceipts("a.AUD waiting its size, 250, is no multiple")
		r.append("a.AUD", record[50:])
		r.pass(2 * time.Second)
		if got := r.take(); len(got) != 2 {
			r.Errorf("got %q", got)
		}
		r.expectReceipts()
	})
}

func TestOnce(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("a", "a\n")
		r.onRecord = func(drop.File, string) error { r.write("late", "late\n"); return nil }
		summary := r.once()
		r.expect("a")
		if !summary.OK() || summary.Files[ledger.Done] != 1 || summary.Bytes[ledger.Done] != 2 {
			r.Errorf("summary is %+v", summary)
		}

		r.onRecord, r.source.Include = nil, []string{r.path("late"), r.path("missing.csv"), r.path("none/*")}
		if summary := r.once(); summary.Faults != 1 {
			r.Errorf("summary is %+v", summary)
		}
		r.expect("late")
		r.expectSaid(1, "missing.csv error")
	})
}

func TestOnceGivesUpOnAFileThatKeepsGrowing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("busy", "x\n")
		written := make(chan struct{})
		go func() {
			defer close(written)
			for range 60 {
				r.put("busy", "x\n", os.O_APPEND, time.Now())
				time.Sleep(333 * time.Millisecond)
			}
		}()
		if summary := r.once(); summary.Files[ledger.Waiting] != 1 {
			r.Errorf("summary is %+v", summary)
		}
		<-written
		r.expect()
		r.expectSaid(1, "keeps changing")
	})
}

func TestDryRunChangesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("a", "a\n")
		r.onceOK("a")
		r.write("b", "b\n")
		r.dryRun, r.source.AfterRead.Delete = true, true
		r.onceOK("b")
		r.expectFiles(".", "a", "b")
		clear(r.progress)
		r.dryRun = false
		r.onceOK("b")
	})
}

func TestVanishedFileIsPrunedAfter90Days(t *testing.T) {
	simulate(t, func(r *rig) {
		r.purpose = state.Ship
		r.write("a", "a\n")
		r.write("b", "b\n")
		r.onceOK("a", "b")
		r.remove("a")
		r.onceOK()
		r.pass(89 * 24 * time.Hour)
		r.onceOK()
		r.expectReceipts("a shipped", "b shipped")
		r.pass(2 * 24 * time.Hour)
		r.onceOK()
		r.expectReceipts("b shipped")
	})
}

func TestFindOpensAVersionWhereverItLies(t *testing.T) {
	for _, follow := range []bool{false, true} {
		t.Run(fmt.Sprint("follow=", follow), func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.source.Follow = follow
				r.write("a.log", "a\n")
				r.onceOK("a")
				r.compress("a.log", "a.log.1.gz")
				r.write("a.log", "b\n")
				store := r.prepare(true)
				defer store.Close()
				for _, p := range r.progress {
					open, err := new(trackers.Finder).Find(r.Context(), r.options(), store, p.file)
					r.must(err)
					_ = r.decode(r.Context(), drop.File{Version: p.file, Open: open}, &progress{})
					r.expect("a")
					r.remove("a.log.1.gz")
					if _, err := new(trackers.Finder).Find(r.Context(), r.options(), store, p.file); !errors.Is(err, drop.ErrGone) {
						r.Errorf("a deleted version gives %v", err)
					}
				}
			})
		})
	}
}
