package config_test

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
	"github.com/snapship/snapship/internal/transform/timestamp"
	"github.com/snapship/snapship/internal/watch"
	"github.com/snapship/snapship/internal/watch/afterread"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("c.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v, in\n%s", err, text)
	}
	return c
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// withSource puts keys in a source, from line 4 on.
func withSource(keys ...string) string {
	return "sources:\n  s:\n    include: /in/*\n    " + strings.Join(keys, "\n    ") + "\n"
}

// withSink puts keys in a sink, from line 4 on.
func withSink(keys ...string) string {
	return "sources: {s: {include: /in/*}}\nsinks:\n  k:\n    " + strings.Join(keys, "\n    ") + "\n"
}

func TestSnapshotExamples(t *testing.T) {
	c := must(config.Load("testdata/snapshot.yaml"))
	sap := decode.Options{Mode: "sap", Keys: `{"recordBytes":400}`}
	csv := decode.Options{Mode: "csv", Keys: `{"delimiter":";","header":true}`}
	text := decode.Options{Encoding: "UTF-16LE", PreambleLines: new(2)}
	same(t, c.Ingest(), map[string]ingest.Source{
		"sapAudit": {Sinks: []string{"logscale"}, Settings: ingest.Settings{Decode: sap}},
		"exports":  {Sinks: []string{"logscale"}, Settings: ingest.Settings{Decode: csv, LineNumbers: true}},
		"drops":    {Sinks: []string{"logscale"}, Settings: ingest.Settings{Decode: text}},
	})
	same(t, must(c.Watch()).Sources, []watch.Source{
		{Name: "sapAudit", Include: []string{"/usr/sap/*/log/*.AUD"}, SettleTime: time.Second, UnsureSettleTime: 30 * time.Second, Decode: sap},
		{Name: "exports", Include: []string{"/var/exports/*.csv"}, Exclude: []string{"/var/exports/tmp-*.csv"}, SettleTime: 5 * time.Second, SkipExisting: true, Decode: csv},
		{Name: "drops", Include: []string{"/var/spool/drops/*.log"}, SettleTime: time.Second, UnsureSettleTime: 30 * time.Second, Decode: text},
	})
	same(t, must(c.Validate()), []string{
		"testdata/snapshot.yaml:3: source sapAudit sets no @timestamp: SAP records state no time zone and none is guessed, so set timezone",
	})
}

func TestCollectorConfig(t *testing.T) {
	t.Setenv("LOGS", "/var/log/app")
	t.Setenv("SITE", "")
	t.Setenv("TOKEN", "t0ken\r")
	c := must(config.Load("testdata/collector.yaml"))

	var ignored []string
	for _, notice := range c.Notices {
		what, _, _ := strings.Cut(strings.SplitN(notice, ": ", 2)[1], " is ignored")
		ignored = append(ignored, what)
	}
	same(t, ignored, []string{"allowRemoteCMD", "fleetManagement", "api", "experimental", "source copy", "queue", "sink fan"})
	same(t, c.LogLevel, slog.LevelWarn)

	blocks := decode.Options{Mode: "block", Keys: `{"beginsWith":"^\\d{4}-.*$"}`}
	same(t, must(c.Watch()), watch.Options{Host: must(os.Hostname()), DataDirectory: "/var/lib/logscale-collector", Sources: []watch.Source{{
		Name: "app", Follow: true, Ordered: true, Include: []string{"/var/log/app/*.log"}, ExcludeExtensions: []string{"gz", "zip"},
		SettleTime: time.Second, InactivityTimeout: 30 * time.Second, Decode: blocks, Fields: map[string]string{"#site": ""},
	}}})
	same(t, c.Ingest(), map[string]ingest.Source{"app": {Sinks: []string{"siem"}, Parser: "acme/app:java", Ordered: true, Settings: ingest.Settings{
		Decode: blocks, Transform: transform.Options{Steps: transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: "DEBUG$"}}},
	}}})

	sinks := must(c.Sinks(nil))
	siem := sinks["siem"]
	same(t, len(sinks), 1)
	same(t, []any{siem.MaxBatchSize, siem.MaxEventSize, siem.Compression, *siem.CompressionLevel, siem.Workers}, []any{28000000, 500000, sink.Deflate, 0, 8})
	request := firstRequest(t, siem)
	same(t, []string{request.URL.String(), request.Header.Get("Authorization")}, []string{"http://siem.example.com/services/collector", "Bearer t0ken"})
}

// firstRequest returns what a sink sends, with no network.
func firstRequest(t *testing.T, opts sink.Options) (request *http.Request) {
	opts.Transport = &sinktest.Receiver{Answer: func(x *sinktest.Exchange) { request = x.Request }}
	_ = must(sink.New(opts)).Check(t.Context()) // the request is what counts
	return request
}

func TestKeysBeyondTheCollector(t *testing.T) {
	t.Setenv("SNAPSHIP_TABLE", "from-env")
	c := parse(t, withSource(
		`fileRegex: '^inv-\d+$'`, "settleTime: 0.5", "pollInterval: 250ms", "maxAge: 7d", "readyMarker: .done", "afterRead: {moveTo: /archive/}",
		"ordered: yes", "allOrNothing: True", "mode: {type: csv, columns: [at, '', 007]}", `timestamp: {field: at, format: "%d.%m.%Y"}`,
		"timezone: +01:00", "since: 2026-01-01T01:00:00+01:00", "transforms: [{type: filter, expression: $.at != nil}]",
	)+"host: erp-01\nmetrics: {listen: ':9180'}\naws: {bucket: b, region: r, table: $NOT_SET, queueUrl: q, maxUploadRate: 1.5MiB}\n")

	opts := must(c.Watch())
	s := opts.Sources[0]
	same(t, []any{opts.Host, c.MetricsListen, s.FileRegex.String(), s.SettleTime, s.PollInterval, s.MaxAge, s.ReadyMarker, s.AfterRead, s.Ordered},
		[]any{"erp-01", ":9180", `^inv-\d+$`, 500 * time.Millisecond, 250 * time.Millisecond, 7 * 24 * time.Hour, ".done", afterread.Action{MoveTo: "/archive/"}, true})
	same(t, must(c.Source("")).Settings, ingest.Settings{
		AllOrNothing: true,
		Decode:       decode.Options{Mode: "csv", Keys: `{"columns":["at","","007"]}`},
		Transform: transform.Options{
			Steps:     transform.Steps{&filter.Expression{Expression: "$.at != nil"}},
			Timestamp: timestamp.Options{Field: timestamp.Fields{"at"}, Format: "%d.%m.%Y"},
			Timezone:  "+01:00",
			Since:     time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		},
	})
	same(t, must(c.AWS()), config.AWS{Bucket: "b", Region: "r", Table: "from-env", QueueURL: "q", MaxUploadRate: 3 << 19})
}

func TestScalarsStayAsTyped(t *testing.T) {
	for _, typed := range []string{"007", "no", "1e3", "0x1F", "1.10", "null", "~", "2026-01-01", "12:30:45", "a\tb", `C:\new`, "50$", "12345678901234567890123"} {
		c := parse(t, strings.ReplaceAll(`
sources:
  VALUE:
    include: /in/*
    transforms:
      - type: static_fields
        fields:
          VALUE: VALUE
sinks:
  k:
    type: hec
    url: https://logs.example.com
    token: VALUE
`, "VALUE", typed))
		same(t, must(c.Source(typed)).Fields, map[string]string{typed: typed})
		same(t, firstRequest(t, must(c.Sinks(nil))["k"]).Header.Get("Authorization"), "Bearer "+typed)
	}
}

func TestSavedOtherWays(t *testing.T) {
	clean := string(must(os.ReadFile("testdata/snapshot.yaml")))
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"CRLF":     windows,
		"CR":       strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":      "\ufeff" + clean,
		"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
		"UTF-16BE": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"markers":  "--- " + clean + "---\n",
		"tabs":     strings.ReplaceAll(clean, ": ", ":\t"),
	} {
		t.Run(name, func(t *testing.T) {
			same(t, parse(t, text).Ingest(), parse(t, clean).Ingest())
			wantError(t, errorOf(config.Parse("c.yaml", []byte(strings.Replace(text, "5", "x", 1)))), "c.yaml:17: ")
		})
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	c := parse(t, `
x-defaults: &defaults {parser: first, addLineNumber: true}
sources:
  a: &a {include: /a/*, parser: second, allOrNothing: true, <<: *a}
  b:
    <<: [*defaults, *a]
    addLineNumber: false
`)
	same(t, c.Ingest()["b"], ingest.Source{Parser: "first", Settings: ingest.Settings{AllOrNothing: true}})
}

func TestDefaultDataDirectory(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	same(t, must(parse(t, withSource()).DataDirectory()), filepath.Join(state, "snapship"))
}

func TestOnlySinkNeedsNoNaming(t *testing.T) {
	same(t, parse(t, withSink("type: stdout")).Ingest()["s"].Sinks, []string{"k"})
}
