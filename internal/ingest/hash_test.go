package ingest_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/ledger"
)

func sha256Of(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func TestAFileWithoutAHashGetsOneThroughItsHandOffs(t *testing.T) {
	content, _ := table(600, 4000)
	packed, _ := gzipped(content)
	for name, content := range map[string]string{"a.csv": content, "a.csv.gz": packed, "empty": ""} {
		r := newRig(t, name, content)
		r.sink.MaxBatchSize = 200_000
		for outcome := drop.HandedOff; outcome == drop.HandedOff; {
			outcome = r.interrupt().Outcome
		}
		equal(t, name, r.item().SHA256, sha256Of(content))
	}
}

func TestALargeFileGetsItsSHA256AlsoIfItsRecordsEndEarly(t *testing.T) {
	padding := strings.Repeat(`{"a":1},`, 100_000)
	for content, want := range map[string]drop.Outcome{"[" + padding + "{}]": drop.Done, `[{"a":1},nonsense` + padding: drop.Failed} {
		r := newRig(t, "a.json", "")
		file, told := droptest.Large("/a.json", []byte(content))
		r.job.File = file
		equal(t, "outcome", r.deliver(t.Context()).Outcome, want)
		equal(t, "stored and told", []string{r.item().SHA256, *told}, []string{sha256Of(content), sha256Of(content)})
	}
}

// An item has no XXH3 if a replay of a skipped file made it.
func TestALargeFileIsComparedWithAnItemThatHasNoXXH3(t *testing.T) {
	first, ids := table(600, 4000)
	f := func(finished bool, offered string) {
		t.Helper()
		r := newRig(t, "a.csv", "")
		r.sink.MaxBatchSize = 200_000
		r.job.File = droptest.Hashed("/a.csv", []byte(first))
		r.interrupt()
		if finished {
			r.deliver(t.Context())
		}
		want := len(ids)
		if offered != first {
			want += len(r.Values("id"))
		}
		r.job.File, _ = droptest.Large("/a.csv", []byte(offered))
		equal(t, "hash", r.deliver(t.Context()).Item.SHA256, sha256Of(offered))
		equal(t, "events", len(r.Values("id")), want)
	}
	for _, finished := range []bool{false, true} {
		f(finished, first)
		f(finished, strings.Replace(first, "xx", "xy", 1))
	}
}

// Only a host that has lost its state offers such a file.
func TestOtherBytesNeverGoOnFromTheCheckpointOfALargeFile(t *testing.T) {
	first, ids := table(600, 4000)
	second := strings.ReplaceAll(first, "x", "y")
	r := newRig(t, "a.csv", "")
	r.sink.MaxBatchSize = 200_000
	r.job.File, _ = droptest.Large("/a.csv", []byte(first))
	equal(t, "outcome", r.interrupt().Outcome, drop.HandedOff)
	equal(t, "hash of the half-read file", r.item().SHA256, "")
	before := len(r.Values("id"))

	file, told := droptest.Large("/a.csv", []byte(second))
	r.job.File = file
	result := r.deliver(t.Context())
	equal(t, "ids", slices.Sorted(slices.Values(r.Values("id")[before:])), ids)
	equal(t, "stored and told", []string{result.Item.SHA256, *told}, []string{sha256Of(second), sha256Of(second)})
	equal(t, "state of the first", r.item().State, ledger.Waiting)
}
