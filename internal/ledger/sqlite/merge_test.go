package sqlite_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/ledgertest"
	"github.com/snapship/snapship/internal/ledger/sqlite"
)

type merging struct {
	*testing.T
	*sqlite.Store
	dir string
}

func newMerging(t *testing.T) merging {
	dir := t.TempDir()
	store, err := sqlite.Open(filepath.Join(dir, "ledger.db"))
	m := merging{t, store, dir}
	m.must(err)
	t.Cleanup(func() { m.must(store.Close()) })
	return m
}

func (m merging) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

// put writes side by side, so that the items share commits.
func (m merging) put(n int64, item func(int64) ledger.Item) {
	var writers errgroup.Group
	writers.SetLimit(256)
	for i := range n {
		writers.Go(func() error { return ledger.Put(m.Context(), m, item(i)) })
	}
	m.must(writers.Wait())
}

func (m merging) count(q ledger.Query) (items, records int64) {
	for item, err := range m.List(m.Context(), q) {
		m.must(err)
		items, records = items+1, records+item.Checkpoint.Counts.Read
	}
	return items, records
}

func (m merging) size() (bytes int64) {
	entries, err := os.ReadDir(m.dir)
	m.must(err)
	for _, entry := range entries {
		info, err := entry.Info()
		m.must(err)
		bytes += info.Size()
	}
	return bytes
}

func TestMerges(t *testing.T) { ledgertest.RunMerges(t, newMerging(t).Store) }

func TestABacklogIsMergedAndItsRoomGivenBack(t *testing.T) {
	m := newMerging(t)
	m.put(5000, func(n int64) ledger.Item {
		item := ledgertest.Segment(n)
		item.Settings = json.RawMessage(fmt.Sprintf(`"%1000s"`, ""))
		return item
	})
	m.must(m.MergeAll(t.Context()))
	if items, records := m.count(ledger.Query{}); items != 1 || records != 10_000 || m.size() > 1<<20 {
		t.Errorf("%d items hold %d records in %d bytes", items, records, m.size())
	}

	middle := ledgertest.Segment(2500).File.Modified
	if items, _ := m.count(ledger.Query{Since: middle, Until: middle.Add(time.Second)}); items != 1 {
		t.Error("a query for a time within the merged item misses it")
	}
	m.must(m.RenameSource(t.Context(), "app", "renamed"))
	late := ledgertest.Segment(7)
	late.File.Source = "renamed"
	if item, err := m.Get(t.Context(), late.ID()); err != nil || !item.Clean() {
		t.Errorf("after a rename, a merged segment is %+v, %v", item, err)
	}
}

var followedFiles = flag.Int64("followed", 1, "how many followed files to simulate for 30 days")

// What is left after a merge does not depend on how many segments an hour had, so each has two.
// Every file is rotated once a day.
func TestAMonthOfFollowing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, files := newMerging(t), *followedFiles
		var most int64
		for day := range 30 {
			start := time.Now()
			time.Sleep(24 * time.Hour)
			m.put(files*48, func(i int64) ledger.Item {
				n := i / files
				item := ledgertest.Segment(n)
				item.File.Path, item.File.Stream = fmt.Sprintf("/var/log/services/app-%d.log", i%files), fmt.Sprintf("S%07dD%07d", i%files, day)
				item.File.Modified = start.Add(time.Duration(n) * 30 * time.Minute)
				item.Started, item.Finished, item.FirstDelivered = item.File.Modified, item.File.Modified, item.File.Modified
				item.Start.Head, item.Checkpoint.Position.Head = ledgertest.Sample().Start.Head, ledgertest.Sample().Start.Head
				item.Settings = ledgertest.Sample().Settings
				return item
			})
			m.must(m.MergeAll(t.Context()))
			most = max(most, m.size())
		}
		items, records := m.count(ledger.Query{})
		t.Logf("%d files: %d items, and at most %.1f MB", files, items, float64(most)/1e6)
		if items > files*(7*24+24) || records != files*30*96 || most > 10e6+files*400e3 {
			t.Errorf("%d items hold %d records, and took %d bytes", items, records, most)
		}
	})
}
