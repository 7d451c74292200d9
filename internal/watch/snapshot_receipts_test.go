package watch_test

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/state"
)

func TestFileThatKeepsChangingHasAReceiptAndOneWarning(t *testing.T) {
	simulate(t, func(r *rig) {
		r.start()
		for tick := range 300 {
			r.append("app.log", "tick\n")
			r.pass(300 * time.Millisecond)
			if tick == 1 || tick == 190 {
				r.expectReceipts("app.log waiting it keeps changing")
				r.expectSaid(0, "level=")
			}
		}
		r.expect()
		r.expectReceipts("app.log waiting it keeps changing")
		r.expectSaid(1, "`type: file`")
	})
}

// queueBehindAnOutage has a.log refused by the sink, and b.log waiting for its turn.
func (r *rig) queueBehindAnOutage() {
	r.source.Ordered = true
	r.write("a.log", "a\n")
	r.write("b.log", "b\n")
	r.down.Store(true)
	r.start()
	r.pass(time.Millisecond)
	r.expectReceipts("a.log waiting", "b.log waiting")
	r.pass(5 * time.Second)
}

// expectFailed checks which files the Handler has closed as failed.
func (r *rig) expectFailed(want string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, p := range r.progress {
		if p.state == ledger.Failed {
			got = append(got, filepath.Base(p.file.Path))
		}
	}
	if strings.Join(got, " ") != want {
		r.Errorf("%q failed, want %q\n%s", got, want, &r.log)
	}
}

func TestQueuedFileThatGoesAwayIsAccountedFor(t *testing.T) {
	for name, test := range map[string]struct {
		change     func(*rig)
		failed     string
		alsoArrive []string
	}{
		"deleted":    {func(r *rig) { r.remove("b.log") }, "b.log", nil},
		"rewritten":  {func(r *rig) { r.write("b.log", "c\n") }, "b.log", []string{"c"}},
		"longer":     {func(r *rig) { r.write("b.log", "c and more\n") }, "b.log", []string{"c and more"}},
		"renamed":    {func(r *rig) { r.rename("b.log", "c.log") }, "", []string{"b"}},
		"compressed": {func(r *rig) { r.compress("b.log", "b.log.1.gz") }, "", []string{"b"}},
		"touched":    {func(r *rig) { r.put("b.log", "", 0, r.stamp("b.log").Time()) }, "", []string{"b"}},
		"rotated":    {func(r *rig) { r.rename("b.log", "b.log.1"); r.write("b.log", "c\n") }, "", []string{"b", "c"}},
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " restart=", restart), func(t *testing.T) {
				simulate(t, func(r *rig) {
					r.queueBehindAnOutage()
					if restart {
						r.stop()
					}
					test.change(r)
					if restart {
						r.start()
					}
					r.pass(5 * time.Second)
					r.down.Store(false)
					r.pass(30 * time.Second)
					r.expect(append([]string{"a"}, test.alsoArrive...)...)
					r.expectFailed(test.failed)
					r.expectReceipts()
				})
			})
		}
	}
}

func TestOverwrittenFileHasFailedThoughItsTurnComesBeforeTheNextScan(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.PollInterval = time.Hour
		r.queueBehindAnOutage()
		r.write("b.log", "c and more\n")
		r.down.Store(false)
		r.pass(2 * time.Hour)
		r.expect("a", "c and more")
		r.expectFailed("b.log")
	})
}

func TestQueuedFileDoesNotAgeOut(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.MaxAge = 4 * time.Second
		r.queueBehindAnOutage()
		r.stop()
		r.rename("b.log", "c.log")
		r.down.Store(false)
		r.onceOK("a", "b")
	})
}

func TestFileThatItsWriterTakesBack(t *testing.T) {
	simulate(t, func(r *rig) {
		r.start()
		r.write("a.new", "a")
		r.write("scratch", "x\n")
		r.pass(300 * time.Millisecond)
		r.append("a.new", "\n")
		r.rename("a.new", "a")
		r.must(os.Rename(r.path("scratch"), r.data+"/scratch"))
		r.pass(2 * time.Second)
		r.expect("a")
		r.expectReceipts("scratch skipped it went away")

		r.must(os.Rename(r.data+"/scratch", r.path("scratch")))
		r.pass(2 * time.Second)
		r.expect("x")
		r.expectReceipts()
	})
}

func TestFileThatIsFinishedAndRenamedDuringAStop(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("app.log.1", "1\n")
		r.start()
		r.pass(time.Millisecond)
		r.stop()
		r.append("app.log.1", "2\n")
		r.rename("app.log.1", "app.log.2")
		r.write("app.log.1", "3\n")
		r.onceOK("1", "2", "3")
		r.rename("app.log.2", "app.log.3")
		r.write("new", "4\n")
		r.start()
		r.pass(time.Millisecond)
		r.stop()
		r.append("new", "5\n")
		r.rename("new", "newer")
		r.onceOK("4", "5")
		r.expectReceipts()
	})
}

func TestQueuedFileThatIsRenamedAndThenOverwrittenHasFailed(t *testing.T) {
	simulate(t, func(r *rig) {
		r.queueBehindAnOutage()
		r.rename("b.log", "c.log")
		r.pass(500 * time.Millisecond)
		r.write("c.log", "c\n")
		r.down.Store(false)
		r.pass(3 * time.Minute)
		r.expect("a", "c")
		r.expectFailed("c.log")
	})
}

func TestFinishedFileThatIsRotatedAwayHasNotFailed(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("old.1", "old\n")
		r.onceOK("old")
		r.queueBehindAnOutage()
		r.source.SettleTime = time.Minute
		r.stop()
		r.rename("old.1", "old.2")
		r.start()
		r.pass(time.Second)
		r.stop()
		r.remove("old.2")
		r.down.Store(false)
		r.onceOK("a", "b")
		r.expectFailed("")
	})
}

func TestTemporaryNamesAreLeftAlone(t *testing.T) {
	simulate(t, func(r *rig) {
		r.source.AfterRead.Delete, r.source.SkipExisting, r.source.PollInterval = true, true, time.Minute
		r.write("a.filepart", "a\n")
		r.write(".b.Xy12Zq", "b\n")
		r.onceOK()
		r.expectReceipts()
		r.start()
		r.pass(62 * time.Minute)
		r.expect()
		r.expectReceipts(".b.Xy12Zq skipped it has the name", "a.filepart skipped it has the name")

		r.rename("a.filepart", "a")
		r.pass(2 * time.Minute)
		r.expect("a")
		r.stop()
		r.onceOK()
		r.expectReceipts(".b.Xy12Zq skipped it has the name")
		r.source.Include = []string{r.path(".*")}
		r.onceOK("b")
		r.expectReceipts()
	})
}

func TestStuckSourceLeavesOthersTheirShare(t *testing.T) {
	simulate(t, func(r *rig) {
		r.smallFiles = 8
		r.source.Include = []string{r.path("stuck*")}
		r.others = []watch.Source{{Name: "well", Include: []string{r.path("well*")}}}
		release := make(chan struct{})
		defer close(release)
		r.onRecord = func(drop.File, string) error { <-release; return nil }
		for _, source := range []struct {
			name    string
			running int
		}{{"stuck", 8}, {"well", 4}} {
			for i := range 10 {
				r.write(fmt.Sprint(source.name, i), "x\n")
			}
			if source.name == "stuck" {
				r.start()
			}
			r.pass(2 * time.Second)
			if got := len(r.take()); got != source.running {
				r.Errorf("%d files of source %s are under way", got, source.name)
			}
		}
	})
}

func TestABacklogKeepsItsOrderAndItsReceipts(t *testing.T) {
	simulate(t, func(r *rig) {
		r.smallFiles, r.purpose = 1, state.Ship
		release := make(chan struct{})
		r.onRecord = func(drop.File, string) error { <-release; return nil }
		put := func(name string, age int) { r.put(name, name+"\n", 0, time.Now().Add(-time.Duration(age)*time.Minute)) }
		for age, name := range []string{"newest", "renamed", "removed", "grown", "next", "first"} {
			put(name, age)
		}
		r.start()
		r.pass(3 * time.Second)
		r.expect("first")
		if f := r.watcher.Figures(); f.Files[ledger.Waiting] != 5 || f.Bytes[ledger.Waiting] != 34 || time.Since(f.OldestWaiting) != 3*time.Second {
			r.Errorf("the figures are %+v", f)
		}
		put("late", 10)
		r.rename("renamed", "renamed.1")
		r.remove("removed")
		r.append("grown", "more\n")
		r.pass(3 * time.Second)
		close(release)
		r.pass(time.Second)
		if got, want := r.take(), []string{"late", "next", "renamed", "newest", "grown", "more"}; !slices.Equal(got, want) {
			r.Errorf("the order is %q, want %q", got, want)
		}
		r.expectWaiting("grown failed the file vanished", "removed failed the file vanished")
		if f := r.stop(); f.Files[ledger.Waiting] != 0 || f.Bytes[ledger.Waiting] != 0 || !f.OldestWaiting.IsZero() {
			r.Errorf("the figures end as %+v", f)
		}
	})
}

func TestSHA256IsHandedOverAndKept(t *testing.T) {
	simulate(t, func(r *rig) {
		r.purpose = state.Ship
		text, records := long("a")
		r.write("large", text)
		r.write("small", "a\n")
		r.compress("small", "small.gz")
		check := func(path, got string) {
			if want := fmt.Sprintf("%x", sha256.Sum256([]byte(r.read(strings.TrimPrefix(path, r.dir))))); got != want {
				r.Errorf("%s has the hash %q, want %s", path, got, want)
			}
		}
		r.onRecord = func(file drop.File, _ string) error {
			if file.Path != r.path("large") {
				check(file.Path, file.SHA256)
			} else if file.SHA256 != "" || file.XXH3 != content.HashBytes([]byte(text)) {
				r.Errorf("the large file comes with %q and %q, want its XXH3 alone", file.SHA256, file.XXH3)
			}
			return nil
		}
		r.onceOK(append(records, "a")...)
		for _, item := range r.receipts() {
			check(item.File.Path, item.SHA256)
		}
	})
}

func TestALargeFileIsKnownAfterRotationWhetherOrNotItWasFinished(t *testing.T) {
	simulate(t, func(r *rig) {
		finished, finishedRecords := long("a")
		half, halfRecords := long("b")
		r.write("a.log", finished)
		r.onceOK(finishedRecords...)
		r.write("b.log", half)
		r.onRecord = func(drop.File, string) error { r.down.Store(true); return errDown }
		r.once()
		r.expect(halfRecords[0])

		r.onRecord = nil
		r.down.Store(false)
		r.rename("a.log", "a.log.1")
		r.rename("b.log", "b.log.1")
		r.onceOK(halfRecords[1:]...)
		r.compress("b.log.1", "b.log.2.gz")
		r.onceOK()
		for i, item := range r.receipts() {
			if want := fmt.Sprintf("%x", sha256.Sum256([]byte([]string{finished, half}[i]))); item.SHA256 != want {
				r.Errorf("%s has the hash %q, want %s", item.File.Path, item.SHA256, want)
			}
		}
	})
}

// asVersion1 gives each record the XXH3 of its path's text.
func (r *rig) asVersion1(texts map[string]string) {
	store := r.prepare(true)
	for record, err := range store.All(r.Context()) {
		r.must(err)
		record.Hash = content.HashBytes([]byte(texts[record.Path]))
		r.must(store.Update(r.Context(), func(tx state.Tx) error { return tx.Put(record) }))
	}
	r.must(store.Close())
}

func TestRecordsWithTheHashOfVersion1AreRecognised(t *testing.T) {
	simulate(t, func(r *rig) {
		texts := map[string]string{}
		for _, name := range []string{"touched", "renamed", "packed", "revised", "waiting"} {
			texts[r.path(name)] = name + "\n"
			r.down.Store(name == "waiting")
			r.write(name, name+"\n")
			r.once()
		}
		r.take()
		r.asVersion1(texts)
		clear(r.progress) // so that only the state stands against a repeat

		r.put("touched", "", 0, r.stamp("touched").Time())
		r.put("revised", "REVISED\n", 0, r.stamp("revised").Time())
		r.rename("renamed", "renamed.1")
		r.compress("packed", "packed.gz")
		r.down.Store(false)
		r.source.AfterRead.Delete = true
		r.onRecord = func(file drop.File, _ string) error {
			if !content.IsSHA256(file.SHA256) && (file.XXH3 != content.HashBytes([]byte(texts[file.Path])) || file.Hashed == nil) {
				r.Errorf("%s has the hashes %q and %q", file.Path, file.SHA256, file.XXH3)
			}
			return nil
		}
		r.onceOK("REVISED", "waiting")
		r.expectFiles(".")
	})
}

func TestDebugSaysWhyEachFileWasOrWasNotTaken(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("sent.log", "sent\n")
		r.onceOK("sent")
		r.logLevel, r.source.MaxAge = slog.LevelDebug, time.Hour
		r.source.Include = []string{r.path("*.csv"), r.path("*.log*")}
		r.source.Exclude, r.source.ExcludeExtensions, r.source.FileRegex = []string{"private*"}, []string{"gz"}, regexp.MustCompile(`^[a-z]`)
		r.put("old.log", "old\n", 0, time.Now().Add(-2*time.Hour))
		for name := range strings.FieldsSeq("new.log a.txt private.log a.log.gz 1.log a.log.part sub.log/a.log") {
			r.write(name, "new\n")
		}
		r.start()
		r.pass(5 * time.Second)
		r.expect("new")
		for name, why := range map[string]string{
			"sent.log": "not sent again", "new.log": "is queued", "old.log": "maxAge", "a.txt": "include", "private.log": "exclude matches",
			"a.log.gz": "excludeExtensions", "1.log": "fileRegex", "a.log.part": "unfinished file", "sub.log": "directory",
		} {
			said := 0
			for line := range strings.Lines(r.log.String()) {
				if slices.Contains(strings.Fields(line), "path="+r.path(name)) && strings.Contains(line, why) {
					said++
				}
			}
			if said != 1 {
				r.Errorf("%d lines about %s say %q:\n%s", said, name, why, &r.log)
			}
		}
	})
}
