package ingest_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
	"github.com/snapship/snapship/internal/transform/timestamp"
)

func keeping(expression string) transform.Options {
	return transform.Options{Steps: transform.Steps{&filter.Expression{Expression: expression}}}
}

func TestMarkedEventsAreCounted(t *testing.T) {
	r := newRig(t, "a.log", "2026-03-01T10:00:00Z ok\nyesterday bad\n2026-03-01T10:00:00Z M\xfcller\n")
	r.settings.Transform.Timestamp = timestamp.Options{Pattern: `^\S+`}
	r.expect(drop.Done, ledger.Counts{Read: 3, Delivered: 3, Marked: 2}, "")
}

func TestAFilterThatNamesNoFieldFailsTheFileUntilItIsCorrected(t *testing.T) {
	for name, content := range map[string]string{"a.csv": "id,status\n1,500\n2,503\n", "a.jsonl": `{"status":500}` + "\n" + `{"status":503}`} {
		r := newRig(t, name, content)
		r.settings.Transform = keeping("$.Status >= 500")
		if result := r.deliver(t.Context()); result.Outcome != drop.Failed || !strings.Contains(result.Item.Error, `did you mean "status"`) {
			t.Errorf("%s: %+v", name, result.Item)
		}
		equal(t, "requests", r.Requests(), 0)
		r.settings.Transform = keeping("$.status >= 500")
		r.replay(ledger.ReplayFailed)
		r.expect(drop.Done, counts(2, 0, 0), "")
	}
}

func TestASegmentWithoutTheFieldGetsANote(t *testing.T) {
	r := newRig(t, "a.jsonl", `{"n":1}`+"\n")
	r.job.Stream, r.settings.Transform = "x", keeping("$.status >= 500")
	r.expect(drop.Done, counts(0, 1, 0), "")
	equal(t, "notes", len(r.item().Notes), 1)
}

func TestTodaysFiltersApplyToAWaitingFile(t *testing.T) {
	r := newRig(t, "a.log", "keep\nprivate\n")
	r.Answer = refusing
	r.expect(drop.Waiting, counts(0, 0, 0), "401")
	r.Answer, r.settings.Transform = nil, keeping(`$.message != "private"`)
	r.expect(drop.Done, counts(1, 1, 0), "")
	equal(t, "messages", r.Values("message"), []string{"keep"})
}

func TestAReceiptAddsUpWhenFiltersChangeInMidFile(t *testing.T) {
	rapid.Check(t, func(draw *rapid.T) {
		var content strings.Builder
		var broken int64
		kinds := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 60).Draw(draw, "kinds")
		for i, kind := range kinds {
			if kind == 3 {
				broken++
				content.WriteString("{oops\n")
			} else {
				fmt.Fprintf(&content, `{"n":%d,"kind":%d}`+"\n", i, kind)
			}
		}
		r := newRig(t, "a.jsonl", content.String())
		r.sink.MaxBatchSize, r.sink.Workers = 700, 2
		for {
			dropped, before := rapid.IntRange(0, 2).Draw(draw, "dropped"), len(r.Events())
			r.settings.Transform = keeping(fmt.Sprint("$.kind != ", dropped))
			result := r.interrupt()
			if slices.Contains(r.Values("kind")[before:], fmt.Sprint(dropped)) {
				draw.Fatal("a record was sent that today's filter drops")
			}
			if result.Outcome != drop.HandedOff {
				break
			}
		}
		var listed int64
		for _, reject := range r.rejects() {
			listed += reject.Len()
		}
		sent := int64(len(r.Events()))
		got, want := r.item().Checkpoint.Counts, counts(sent, int64(len(kinds))-sent-broken, broken)
		if got != want || listed != broken || int64(len(slices.Compact(r.sorted("n")))) != sent {
			draw.Fatalf("counts %+v, want %+v; %d rejects listed; sent %v", got, want, listed, r.Values("n"))
		}
	})
}

func TestAnItemOfFormat1IsCountedUnderTheFiltersThatItWasSentWith(t *testing.T) {
	r := newRig(t, "a.log", "a1\nb2\na3\nb4\na5\n")
	settled := event.Ranges{{First: 1, Last: 3}}
	item := ledger.Item{
		File: r.job.Version, State: ledger.Waiting, Stamp: ledger.Stamp{Token: "t", Serial: 1},
		Settings:   json.RawMessage(`{"transform":{"filters":[{"pattern":"a"}]}}`),
		Checkpoint: ledger.Checkpoint{Settled: settled, Uncounted: settled, Counts: counts(2, 0, 0)},
	}
	equal(t, "storing", r.ledger.Swap(t.Context(), ledger.Stamp{}, &item), nil)
	r.Answer, r.settings.Transform = refusing, keeping(`$.message startsWith "b"`)
	r.expect(drop.Waiting, counts(2, 0, 0), "401")
	r.Answer = nil
	r.expect(drop.Done, counts(3, 2, 0), "")
	equal(t, "messages", r.Values("message"), []string{"b4"})
}

func TestTheEdgesSettingsFillInTheClouds(t *testing.T) {
	check := func(cloud decode.Options, edge, field, want, note string) {
		t.Helper()
		r := newRig(t, "a.txt", "name\nM\xfcller\n")
		r.settings.Decode, r.job.Settings = cloud, []byte(edge)
		item := r.deliver(t.Context()).Item
		equal(t, "events", strings.Join(r.Values(field), " "), want)
		if said := item.Error + strings.Join(item.Notes, "; "); !strings.Contains(said, note) {
			t.Errorf("the item says %q, want %q", said, note)
		}
	}
	const csv = `{"decode":{"mode":"csv","header":true,"encoding":"windows-1252"}}`
	check(decode.Options{}, csv, "name", "Müller", "")
	check(decode.Options{Encoding: "windows-1251"}, csv, "name", "Mьller", `sets encoding to "windows-1252" and the cloud to "windows-1251"`)
	check(decode.Options{Mode: "line"}, csv, "message", "name Müller", "header was not used")
	check(decode.Options{}, `{"transform":{"steps":[{"type":"later"}]}}`, "message", "", "upgrade the functions")
	check(decode.Options{}, `{"decode":{"later":1}}`, "message", "", "upgrade the functions")
	check(decode.Options{}, `{"decode":{"encoding":"none"}}`, "message", "", "cannot be used")
	check(decode.Options{}, `[`, "message", "", "cannot be used")
	check(decode.Options{}, strings.Repeat(" ", 1<<20), "message", "", "longer than")
}

func TestReplayOfRejectsTakesANewEncodingThatKeepsTheRecords(t *testing.T) {
	r := newRig(t, "a.csv", "id,name\n1,Meier\n2,M\xfcller\n")
	r.expect(drop.Rejected, counts(1, 0, 1), "")
	first := r.item().FirstDelivered

	r.settings.Decode.Encoding = "UTF-16LE"
	r.replay(ledger.ReplayRejects)
	r.expect(drop.Rejected, counts(1, 0, 1), "")
	equal(t, "noted", strings.Contains(strings.Join(r.item().Notes, ""), "does not give the same records"), true)

	r.settings.Decode.Encoding = "windows-1252"
	r.replay(ledger.ReplayRejects)
	r.Answer = refusing
	r.expect(drop.Waiting, counts(1, 0, 1), "401")
	r.Answer = nil
	r.expect(drop.Done, counts(2, 0, 0), "")
	equal(t, "names", r.Values("name"), []string{"Meier", "Müller"})
	equal(t, "first delivered", !first.IsZero() && first.Equal(r.item().FirstDelivered), true)
}
