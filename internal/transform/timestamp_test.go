package transform_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/timestamp"
)

func timed(format, zone string) transform.Options {
	return transform.Options{Timestamp: timestamp.Options{Field: timestamp.Fields{"message"}, Format: format}, Timezone: zone}
}

func timeOf(rec *event.Record) string {
	if rec.Time.IsZero() {
		return ""
	}
	return rec.Time.Format(time.RFC3339Nano)
}

func TestFormats(t *testing.T) {
	modified := time.Date(2025, time.January, 10, 0, 0, 0, 0, time.UTC)
	f := func(format, zone, text, want, flaw string) {
		t.Helper()
		rec := newRecord(text)
		keep := newChain(t, timed(format, zone)).For(modified).Apply(rec)
		if !keep || rec.Reject != "" || timeOf(rec) != want || !strings.Contains(rec.Mark, flaw) || flaw == "" && rec.Mark != "" {
			t.Errorf("%q as %q: got %q with flaw %q, want %q with %q", text, format, timeOf(rec), rec.Mark, want, flaw)
		}
	}
	const berlin, german = "Europe/Berlin", "%d.%m.%Y %H:%M"

	f("", "", "2026-07-01T12:00:00.123456789Z", "2026-07-01T12:00:00.123456789Z", "")
	f("rfc3339", berlin, "2026-07-01T12:00:00-05:30", "2026-07-01T17:30:00Z", "")
	f("rfc3339", "", "2026-07-01 12:00:00+02", "2026-07-01T10:00:00Z", "")
	f("rfc3339", "", "2026-07-01T12:00:00+0200", "2026-07-01T10:00:00Z", "")
	f("rfc3339", berlin, "2026-07-01 12:00:00,5", "2026-07-01T10:00:00.5Z", "")
	f("rfc3339", "", "2026-07-01T12:00:00", "", "set the source's timezone")
	f("rfc3339", berlin, "2026-07-01T12:00:00 CEST", "", "RFC 3339")
	f("rfc3339", "", "0001-01-01T00:00:00Z", "", "years 1 to 9999")
	f("rfc3339", "", " ", "", "has no time")

	f("unix", "", "1767225600.123456789", "2026-01-01T00:00:00.123456789Z", "")
	f("unix", "", "1.7672256e9", "2026-01-01T00:00:00Z", "")
	f("unix", "", "-0.5", "1969-12-31T23:59:59.5Z", "")
	f("unix", "", "1767225600000", "", "unix_ms")
	f("unix_ms", "", "1767225600123.5", "2026-01-01T00:00:00.1235Z", "")
	f("unix_ms", "", "1767225600", "", "for seconds")
	f("unix_ms", "", "1767225600123456", "", "for microseconds the format is unix_us")
	f("unix_us", "", "1772359200000001.5", "2026-03-01T10:00:00.0000015Z", "")
	f("unix_us", "", "1772359200000000000", "", "unix_ns")
	f("unix_ns", "", "1772359200123456789", "2026-03-01T10:00:00.123456789Z", "")
	f("unix_ns", "", "-1000000000000000001", "1938-04-24T22:13:19.999999999Z", "")
	f("unix_ns", "", "1772359200000", "", "unix_ms")
	f("unix_ns", "", "99999999999999999999", "", "not in epoch nanoseconds")
	f("unix", "", "1.2.3", "", "not in epoch seconds")

	// A year of %Y has four digits.
	f("%d.%m.%Y", "UTC", "01.03.26", "", "%y")
	f("%F", "UTC", "26-03-01", "", "%y")
	f("%F", "UTC", "026-03-01", "", "four digits")
	f("%d.%m.%y", "UTC", "01.03.26", "2026-03-01T00:00:00Z", "")

	// A zone that the format spells out is the time's zone.
	for _, zone := range []string{"", berlin} {
		f("%Y-%m-%dT%H:%M:%SZ", zone, "2026-03-01T10:00:00Z", "2026-03-01T10:00:00Z", "")
		f("[%F %T.%fZ]", zone, "[2026-03-01 10:00:00.5Z]", "2026-03-01T10:00:00.5Z", "")
		f("%a, %d %b %Y %T GMT", zone, "Sun, 01 Mar 2026 10:00:00 GMT", "2026-03-01T10:00:00Z", "")
		f("%Y-%m-%dZ", zone, "2026-03-01Z", "2026-03-01T00:00:00Z", "")
		f("%b %d %T UTC %Y", zone, "Mar 01 10:00:00 UTC 2026", "2026-03-01T10:00:00Z", "")
		f("%F %T -0500", zone, "2026-03-01 10:00:00 -0500", "2026-03-01T15:00:00Z", "")
		f("%F %T GMT%z", zone, "2026-03-01 10:00:00 GMT+0200", "2026-03-01T08:00:00Z", "")
	}
	f("%Y%m%d-1200", berlin, "20260301-1200", "2026-02-28T23:00:00Z", "")
	f("%F %T Zeit", berlin, "2026-03-01 10:00:00 Zeit", "2026-03-01T09:00:00Z", "")

	f(german, berlin, "15.01.2026 12:00", "2026-01-15T11:00:00Z", "")
	f(german, berlin, "1.7.2026 9:00", "2026-07-01T07:00:00Z", "")
	f(german, "-03:30", "01.03.2026 12:00", "2026-03-01T15:30:00Z", "")
	f(german, berlin, "2026-01-15", "", `format "%d.%m.%Y %H:%M"`)
	f(german, berlin, "31.04.2026 12:00", "", "does not exist")
	f(german, berlin, "29.02.2026 12:00", "", "does not exist")
	f("%d/%b/%Y:%T %z", "", "10/Oct/2026:13:55:36 -0700", "2026-10-10T20:55:36Z", "")
	f("%m/%d/%y %I:%M %p", "UTC", "01/02/26 12:05 AM", "2026-01-02T00:05:00Z", "")
	f("%F %T.%f", "UTC", "2026-01-02 03:04:05.1234567", "2026-01-02T03:04:05.123456Z", "")
	f("%d.%m.%Y %T,%f %z", "", "02.01.2026 03:04:05,123456789 +0100", "2026-01-02T02:04:05.123456Z", "")
	f("%F  %T", "UTC", "2026-01-02  03:04:05", "2026-01-02T03:04:05Z", "")

	// Daylight saving, on both sides of Greenwich.
	f(german, berlin, "29.03.2026 01:59", "2026-03-29T00:59:00Z", "")
	f(german, berlin, "29.03.2026 02:30", "2026-03-29T01:30:00Z", "skipped")
	f(german, berlin, "29.03.2026 03:00", "2026-03-29T01:00:00Z", "")
	f(german, berlin, "25.10.2026 02:30", "2026-10-25T00:30:00Z", "occurs twice")
	f(german, berlin, "25.10.2026 03:00", "2026-10-25T02:00:00Z", "")
	f(german, "America/New_York", "08.03.2026 02:30", "2026-03-08T07:30:00Z", "skipped")
	f(german, "America/New_York", "01.11.2026 01:30", "2026-11-01T05:30:00Z", "occurs twice")
	f(german+" %Z", berlin, "25.10.2026 02:30 CET", "2026-10-25T01:30:00Z", "")
	f(german+" %Z", berlin, "25.10.2026 02:30 CEST", "2026-10-25T00:30:00Z", "")
	f(german+" %Z", "", "25.10.2026 02:30 UTC", "2026-10-25T02:30:00Z", "")
	f(german+" %Z", berlin, "25.10.2026 02:30 PST", "", "abbreviation")

	// With no year, the last such day before the file was written.
	f("%b %d %T", "UTC", "Jan  2 03:04:05", "2025-01-02T03:04:05Z", "")
	f("%b %e %T", "UTC", "Dec 31 23:59:59", "2024-12-31T23:59:59Z", "")
	f("%b %e %T", "UTC", "Feb 29 00:00:00", "2024-02-29T00:00:00Z", "")
	f("%b %e %T", "UTC", "Mar  1 00:00:00", "2024-03-01T00:00:00Z", "")
	f("%b %e %T", "UTC", "Feb 30 00:00:00", "", "does not exist")
}

func TestWhereTheTimeIs(t *testing.T) {
	f := func(field, pattern, data, want string) {
		t.Helper()
		rec := newRecord(data)
		newChain(t, transform.Options{Timestamp: timestamp.Options{Field: slices.DeleteFunc(strings.Split(field, ","), func(s string) bool { return s == "" }), Pattern: pattern, Format: "unix"}}).Apply(rec)
		if timeOf(rec) != want {
			t.Errorf("%s: got %q, want %q", data, timeOf(rec), want)
		}
	}
	const want = "1970-01-01T00:00:07Z"
	f("at", "", `{"at":7}`, want)
	f("created at.utc", "", `{"created at.utc":"7"}`, want)
	f("a.b", "", `{"a":{"b":7}}`, want)
	f("a.b", "", `{"a":{"b":1},"a.b":7}`, want)
	f("$.a.b", "", `{"a.b":1,"a":{"b":7}}`, want)
	f("", `\d+`, `at 7`, want)
	f("", `t=(\d+)|at (\d+)`, `1 at 7`, want)
	f("m", `\d+`, `{"n":1,"m":"at 7"}`, want)
	f("at", "", `{}`, "")
	f("a,b", `x (\d)$`, `{"b":7,"a":" x "}`, want)
	f("a,b", "", `{"a":7}`, "")
	f("", `^\d+`, `at 7`, "")
}

func TestDayAndClockInTwoColumns(t *testing.T) {
	chain := newChain(t, transform.Options{Timestamp: timestamp.Options{Field: timestamp.Fields{"day", "clock"}}, Timezone: "UTC"})
	rec := newRecord(`{"clock":"10:00:00","day":"2026-03-01"}`)
	if n := testing.AllocsPerRun(10, func() { chain.Apply(rec) }); n != 0 || timeOf(rec) != "2026-03-01T10:00:00Z" {
		t.Errorf("got %q, with %v allocations", timeOf(rec), n)
	}
	if err := chain.CheckColumns([]string{"day", "Clock"}); !says(err, `did you mean "Clock"?`) {
		t.Error(err)
	}
}

func TestBoundsApplyToTheFormatsOwnTime(t *testing.T) {
	chain := newChain(t, transform.Options{Since: time.Unix(10, 0)})
	for at, want := range map[time.Time]string{time.Unix(9, 0): "dropped", time.Unix(10, 0): "kept", {}: "rejected"} {
		rec := &event.Record{Time: at}
		if got := outcome(chain, rec); got != want || rec.Mark != "" {
			t.Errorf("%v: %s with mark %q, want %s", at, got, rec.Mark, want)
		}
	}
}

func TestSinceAndUntil(t *testing.T) {
	opts := timed("unix", "")
	opts.Since, opts.Until = time.Unix(10, 0), time.Unix(20, 0)
	for data, want := range map[string]string{"9.999": "dropped", "10": "kept", "19.999": "kept", "20": "dropped", "soon": "rejected"} {
		if got := outcome(newChain(t, opts), newRecord(data)); got != want {
			t.Errorf("%s: %s, want %s", data, got, want)
		}
	}
}

func TestClockNeedsAZone(t *testing.T) {
	for zone, want := range map[string]string{"": "", "Asia/Kolkata": "2026-01-01T06:30:00Z"} {
		rec := &event.Record{Clock: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)}
		if newChain(t, transform.Options{Timezone: zone}).Apply(rec); timeOf(rec) != want {
			t.Errorf("%q: got %q, want %q", zone, timeOf(rec), want)
		}
	}
}

func TestEarlierFlawIsKept(t *testing.T) {
	rec := &event.Record{Data: []byte("soon"), Mark: "first"}
	if newChain(t, timed("unix", "")).Apply(rec); !strings.HasPrefix(rec.Mark, "first; the record's time") {
		t.Errorf("got %q", rec.Mark)
	}
}

func TestBadTimeOptions(t *testing.T) {
	wantError(t, timed("%F %T", ""), "none is guessed")
	wantError(t, timed("yyyy-MM-dd", "UTC"), "strftime")
	wantError(t, timed("%F %Q", "UTC"), `"%Q"`)
	wantError(t, timed("%T", "UTC"), "needs a month")
	wantError(t, timed("%Y-%M-%d", "UTC"), "needs a month")
	wantError(t, timed("%F %I:%M", "UTC"), "12-hour")
	wantError(t, timed("unix", "Berlin"), "Europe/Berlin")
	wantError(t, timed("unix", "Local"), "unknown")
	wantError(t, transform.Options{Timezone: "UTC", Since: time.Unix(1, 0), Until: time.Unix(1, 0)}, "later than since")
}

func FuzzTimestamp(f *testing.F) {
	f.Add("%b %e %T %Z", "Feb 29 01:02:03 CET")
	f.Add("unix_ms", "-1.5e12")
	f.Add("rfc3339", "9999-12-31 23:59:59-23")
	f.Fuzz(func(t *testing.T, format, text string) {
		chain, err := transform.New(timed(format, "Europe/Berlin"))
		if err != nil {
			return
		}
		rec := newRecord(text)
		chain.For(time.Unix(1e9, 0)).Apply(rec)
		if _, err := rec.Time.MarshalText(); err != nil || rec.Time.IsZero() && rec.Mark == "" {
			t.Errorf("time %v, flaw %q", rec.Time, rec.Mark)
		}
	})
}
