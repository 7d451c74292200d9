package health_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/catalog"
	"github.com/snapship/snapship/internal/catalog/health"
	"github.com/snapship/snapship/internal/cloudtest"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/ledger/dynamo"
	"github.com/snapship/snapship/internal/option"
)

var erp = ledger.Origin{Source: "exports", Host: "erp-01"}

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-01-02 15:04 -07", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func read(yaml string) (e health.Expectation, err error) {
	node, err := option.Parse("snapship.yaml", []byte(yaml))
	if err != nil {
		return e, err
	}
	return e, e.Read(node)
}

func judge(t *testing.T, yaml string, h ledger.History, now time.Time) health.Source {
	t.Helper()
	expect, err := read(yaml)
	if err != nil {
		t.Fatal(err)
	}
	h.Origin = erp
	return health.Judge(health.Evidence{Expected: map[string]health.Expectation{erp.Source: expect}, Histories: []ledger.History{h}}, now).Sources[0]
}

func TestDeadlines(t *testing.T) {
	// arrival is empty if nothing has come since the source was first seen.
	check := func(yaml, since, arrival, want string) {
		t.Helper()
		h, deadline := ledger.History{Since: at(t, since)}, at(t, want)
		if arrival != "" {
			h.Latest = []ledger.Arrival{{At: at(t, arrival), Records: 1}}
		}
		onTime, late := judge(t, yaml, h, deadline), judge(t, yaml, h, deadline.Add(time.Second))
		if !onTime.Deadline.Equal(deadline) || onTime.Overdue || !late.Overdue {
			t.Errorf("%s: deadline %v, overdue %v and then %v", yaml, onTime.Deadline, onTime.Overdue, late.Overdue)
		}
	}
	const long, weekdays, nights = "2026-01-01 00:00 +00", `{by: "0 6 * * MON-FRI", timezone: Europe/Berlin}`, `{by: "30 2 * * *", timezone: Europe/Berlin}`
	check("every: 24h", long, "", "2026-01-02 00:00 +00")
	check("every: 24h", long, "2026-03-28 12:00 +01", "2026-03-29 13:00 +02")
	check(`by: "0 6 * * *"`, long, "", "2026-01-01 06:00 +00")
	check(`by: "0 6 13 * FRI"`, "2026-01-10 00:00 +00", "", "2026-01-13 06:00 +00")

	check(weekdays, long, "2026-03-26 02:00 +01", "2026-03-27 06:00 +01")
	check(weekdays, long, "2026-03-26 06:00 +01", "2026-03-27 06:00 +01")
	check(weekdays, long, "2026-03-27 02:00 +01", "2026-03-30 06:00 +02")
	check(weekdays, long, "2026-10-23 02:00 +02", "2026-10-26 06:00 +01")

	// On 29 March the clock never shows 02:30, and on 25 October it shows it twice.
	check(nights, long, "2026-03-28 01:00 +01", "2026-03-29 03:30 +02")
	check(nights, long, "2026-03-29 03:10 +02", "2026-03-30 02:30 +02")
	check(nights, long, "2026-10-24 01:00 +02", "2026-10-25 02:30 +01")
	check(nights, long, "2026-10-25 01:00 +02", "2026-10-26 02:30 +01")
	check(nights, long, "2026-10-25 02:40 +02", "2026-10-26 02:30 +01")
	check(`{by: "30 2 * * *", timezone: America/New_York}`, long, "2026-03-07 01:00 -05", "2026-03-08 03:30 -04")
}

func TestANightlyFileIsNeverOverdueAndAMissingOneAlwaysIs(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"} {
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, deadline := range []string{"0 0", "15 2", "30 23"} {
			yaml := fmt.Sprintf(`{by: "%s * * *", timezone: %s}`, deadline, name)
			for day := range 365 {
				noon := time.Date(2026, 1, 1+day, 12, 0, 0, 0, location)
				h := ledger.History{Latest: []ledger.Arrival{{At: noon}}}
				if due := judge(t, yaml, h, noon).Deadline; !due.After(noon.AddDate(0, 0, 1)) || !due.Before(noon.AddDate(0, 0, 2)) {
					t.Fatalf("%s: after a file at %v the deadline is %v", yaml, noon, due.In(location))
				}
			}
		}
	}
}

func TestAFileWithTooFewRecordsMeetsNothing(t *testing.T) {
	now, histories := time.Now(), ledger.Histories{}
	for hours, records := range map[int]int64{30: 100, 2: 5, 1: 0} {
		item := &ledger.Item{File: drop.Version{Source: erp.Source, Host: erp.Host}, State: ledger.Done}
		item.Checkpoint.Counts = ledger.Counts{Delivered: records, Rejected: 50}
		histories.Add(item, now.Add(-time.Duration(hours)*time.Hour))
	}
	for yaml, want := range map[string]bool{
		"{every: 90m}": false, "{every: 90m, minRecords: 1}": true,
		"{every: 24h, minRecords: 5}": false, "{every: 24h, minRecords: 6}": true, "{every: 48h, minRecords: 6}": false,
	} {
		if got := judge(t, yaml, *histories[erp], now).Overdue; got != want {
			t.Errorf("%s: overdue is %v", yaml, got)
		}
	}
}

func TestWrongExpectationsAreNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		"{minRecords: 1}":                        "needs either every",
		`{every: 1h, by: "0 6 * * *"}`:           "needs either every",
		"{every: 1h, timezone: UTC}":             "belongs with by",
		`{by: "06:00"}`:                          "five fields",
		`{by: "@every 1h"}`:                      "five fields",
		`{by: "0 6 30 2 *"}`:                     "never comes",
		`{by: "CRON_TZ=UTC 0 6 * * *"}`:          "set timezone",
		`{by: "0 6 * * *", timezone: Local}`:     "is unknown",
		`{by: "0 6 * * *", timezone: Mars/Hill}`: "is unknown",
		"{evry: 1h}":                             "every",
	} {
		if _, err := read(yaml); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", yaml, err)
		}
	}
}

func TestWhoIsExpected(t *testing.T) {
	now, hourly := time.Now(), health.Expectation{Every: time.Hour}
	old := now.Add(-3 * time.Hour)
	beat := func(host string, ago, interval time.Duration, source string, expect health.Expectation) health.Heartbeat {
		return health.Heartbeat{Host: host, At: now.Add(-ago), Interval: interval, Sources: map[string]health.SourceReport{source: {Since: old, Expect: expect}}}
	}
	history := func(source, host string, last time.Time) ledger.History {
		h := ledger.History{Origin: ledger.Origin{Source: source, Host: host}, Since: old}
		if !last.IsZero() {
			h.Latest = []ledger.Arrival{{At: last}}
		}
		return h
	}
	evidence := health.Evidence{
		Expected: map[string]health.Expectation{"a": hourly, "b": {}, "nowhere": hourly, "new": hourly},
		Heartbeats: []health.Heartbeat{
			beat("healthy", 14*time.Minute, health.DefaultInterval, "a", hourly),
			beat("stopped", 16*time.Minute, health.DefaultInterval, "b", health.Expectation{}),
			beat("no-file", 0, health.DefaultInterval, "a", health.Expectation{}),
			beat("own-setting", 0, health.DefaultInterval, "b", hourly),
			beat("dropped-a", 0, health.DefaultInterval, "b", health.Expectation{}),
			beat("cron", 2*time.Hour, 0, "b", health.Expectation{}),
			beat("retired", 2*time.Hour, health.DefaultInterval, "a", hourly),
			beat("came-back", 30*time.Minute, health.DefaultInterval, "a", hourly),
		},
		Histories: []ledger.History{
			history("a", "healthy", now), history("a", "dropped-a", old), history("a", "no-heartbeat", old),
			history("a", "", time.Time{}), history("nowhere", "", time.Time{}), history("gone", "no-heartbeat", old),
		},
		Retired: map[string]ledger.Dismissal{"retired": {At: now.Add(-time.Hour)}, "came-back": {At: now.Add(-time.Hour)}},
	}
	var got []string
	report := health.Judge(evidence, now)
	for _, source := range report.Sources {
		if source.Overdue {
			got = append(got, source.Source+" on "+source.Host)
		}
	}
	for _, host := range report.Hosts {
		if host.Silent {
			got = append(got, host.Host)
		}
	}
	want := []string{"a on came-back", "a on no-file", "a on no-heartbeat", "b on own-setting", "nowhere on ", "came-back", "stopped"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := evidence.Unstarted(); !slices.Equal(got, []ledger.Origin{{Source: "new"}}) {
		t.Errorf("not started: %v", got)
	}
}

func TestTheSummaryOfAThousandHostsNeedsNoScan(t *testing.T) {
	const hosts = 1000
	var mu sync.Mutex
	requests := map[string]int{}
	direct := cloudtest.New(t)
	counted := direct.Through(func(operation string, request *http.Request, send cloudtest.Send) (*http.Response, error) {
		mu.Lock()
		requests[operation]++
		mu.Unlock()
		return send(request)
	})
	write := func(host, version string) {
		beat := health.Heartbeat{Host: host, Version: version, Interval: time.Minute, Sources: map[string]health.SourceReport{"a": {}}}
		if err := beat.Write(t.Context(), direct.S3, direct.Bucket); err != nil {
			t.Fatal(err)
		}
	}
	arrived := time.Now().Add(-time.Hour)
	for i := range hosts - 2 {
		host, sent := fmt.Sprint("site/", i), ledger.Histories{}
		write(host, "1")
		for back := range ledger.HistoryDays - 1 {
			sent.Add(&ledger.Item{File: drop.Version{Source: "a", Host: host}}, arrived.AddDate(0, 0, -back))
		}
		if err := dynamo.New(direct.DynamoDB, direct.Table).AddHistory(t.Context(), *sent.Of(ledger.Origin{Source: "a", Host: host})); err != nil {
			t.Fatal(err)
		}
	}
	direct.Put(t, "hosts/damaged", []byte("{"))
	direct.Put(t, "hosts/newer", []byte(`{"format":2,"sources":7}`))
	direct.Put(t, "hosts/of/another/tool", nil)

	heartbeats := &health.Heartbeats{Client: counted.S3, Bucket: counted.Bucket}
	gather := func(fetches int) health.Report {
		t.Helper()
		clear(requests)
		evidence, err := health.Gather(t.Context(), dynamo.New(counted.DynamoDB, counted.Table), heartbeats, nil)
		want := map[string]int{"Query": 9, "ListObjectsV2": 2, "GetObject": fetches}
		if err != nil || !maps.Equal(requests, want) {
			t.Fatalf("requests: %v, error: %v", requests, err)
		}
		return health.Judge(evidence, time.Now())
	}
	report := gather(hosts)
	if len(report.Hosts) != hosts || report.Hosts[0].Unreadable == "" || !strings.Contains(report.Hosts[1].Unreadable, "upgrade") {
		t.Errorf("%d hosts, first %+v", len(report.Hosts), report.Hosts[:2])
	}
	clear(requests)
	files := catalog.Catalog{Ledger: dynamo.New(counted.DynamoDB, counted.Table), Followed: []string{}}
	rows, err := files.Summary(t.Context(), catalog.Selection{}, report)
	if err != nil || len(rows) != hosts-2 || len(requests) != 1 || requests["Query"] > 40 {
		t.Fatalf("%d rows, requests: %v, error: %v", len(rows), requests, err)
	}
	t.Log(requests)
	if row := rows[len(rows)-1]; row.Files[ledger.Done] != ledger.HistoryDays-1 || len(row.Days) != ledger.HistoryDays-1 {
		t.Errorf("%+v", row)
	}
	write("site/0", "2")
	if host := gather(1).Hosts[2]; host.Host != "site/0" || host.Version != "2" {
		t.Errorf("%+v", host)
	}
}
