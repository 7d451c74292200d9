package config_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/option"
)

func errorOf[T any](_ T, err error) error { return err }

// wantError also sees to it that no error holds hunter2, the secret of these tests.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*option.Error](err); !ok {
		t.Errorf("got %v, want a config error with %q", err, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %q, want %q", err, part)
		}
	}
}

func loadFails(t *testing.T) func(text, line, cause string) {
	return func(text, line, cause string) {
		t.Helper()
		wantError(t, errorOf(config.Parse("c.yaml", []byte(text))), "c.yaml:"+line+": ", cause)
	}
}

func TestBadSources(t *testing.T) {
	f := loadFails(t)
	f("sources:\n  s:\n    inculde: /in/*", "3", `sources.s: unknown key "inculde"; did you mean "include"?`)
	f("sources:\n  s:\n    type: file", "2", "needs include")
	f("sources:\n", "1", "needs sources")
	f(withSource("settle_time: 1"), "4", `"settleTime"`)
	f(withSource("delimiter: ';'"), "4", "use one of: addLineNumber")
	f(withSource("include: /other/*"), "4", "given twice, first on line 3")
	f(withSource("type: snapshot"), "4", "file_snapshot")
	f(withSource("mode:", "  type: cvs"), "5", `did you mean "csv"?`)
	f(withSource("settleTime: soon"), "4", "not a time span")
	f(withSource("settleTime: -1s"), "4", "at least")
	f(withSource("maxAge: 999999d"), "4", "not a time span")
	f(withSource("addLineNumber: 1"), "4", "neither true nor false")
	f(withSource("preambleLines: 1.5"), "4", "whole number")
	f(withSource("encoding: klingon"), "4", "encoding")
	f(withSource("fileRegex: ("), "4", "missing closing )")
	f(withSource("exclude: '[a'"), "4", "exclude")
	f(withSource("exclude: ~/tmp"), "4", "${HOME}")
	f(withSource("afterRead: move"), "4", "{moveTo: DIRECTORY}")
	f(withSource("since: 2026-01-01"), "4", "with a zone")
	f(withSource("transforms:", "- {type: filter, expression: a > 1}"), "5", "$.a")
	f(withSource("transforms:", "- {type: regex_filter, pattern: a}"), "5", "needs mode")
	f(withSource("transforms:", "- {type: static_fields, fields: {'@collect.host': a}}"), "5", "another name")
}

func TestContradictions(t *testing.T) {
	f := loadFails(t)
	f(withSource("mode:", "  type: csv", "  recordBytes: 400"), "6", "no meaning in mode csv")
	f(withSource("mode:", "  type: csv", `  delimiter: '\t'`), "6", "one character")
	f(withSource("mode: {type: csv, columns: {type: header, names: [a]}}"), "4", "belong to type list")
	f(withSource("mode: {type: csv, columns: {type: list}}"), "4", "with names")
	f(withSource("mode: block"), "4", "beginsWith")
	f(withSource("mode: json", "multiLineBeginsWith: a"), "5", "contradicts mode")
	f(withSource("multiLineBeginsWith: a", "multiLineContinuesWith: b"), "5", "cannot be combined")
	f(withSource("flushInterval: 1"), "4", "belongs to type file")
	f(withSource("type: file", "afterRead: delete"), "5", "file_snapshot")
	f(withSource("type: file", "allOrNothing: true"), "5", "file_snapshot")
	f(withSource("timezone: UTC"), "4", "set timestamp")
	f(withSource("since: 2026-01-01T00:00:00Z"), "4", "set timestamp")
	f(withSource("timestamp:", "  pattern: .*", "  format: '%F %T'"), "6", "none is guessed")
	f(withSource("timestamp: {field: at}"), "4", "records are text")
	f(withSource("mode: csv", "transforms: {type: filter, expression: $.a > 1}"), "5", "for CSV its columns")
	f(withSource("transforms:", "- type: filter", "  pattern: a"), "6", "does not belong to type filter")
}

func TestBadSinks(t *testing.T) {
	f := loadFails(t)
	const url = "url: https://logs.example.com"
	f(withSink(url), "3", "needs a type")
	f(withSink("type: splunc"), "4", `did you mean "splunk"?`)
	f(withSink("type: logscale", url), "3", "needs token")
	f(withSink("type: logscale", url, "token: t", "index: i"), "7", "does not belong to type logscale")
	f(withSink("type: stdout", url), "5", "does not belong")
	f(withSink("type: elasticsearch", url), "3", "needs index")
	f(withSink("type: http", url, "password: hunter2"), "6", "go together")
	f(withSink("type: http", url, "token: hunter2", "headers: {authorization: hunter2}"), "7", "one way")
	f(withSink("type: http", url, "headers: {a: b, A: c}"), "6", "given twice")
	f(withSink("type: http", url, "tls: {caCert: a, caFile: b}"), "6", "cannot be combined")
	f(withSink("type: splunk", url, "token: t", "compression: deflate"), "7", "gzip or none")
	f(withSink("type: splunk", url, "token: t", "compression: zstd"), "7", "gzip or none")
	f(withSink("type: http", url, "tls: {keyFile: a}"), "6", "needs certFile")
	f(withSink("type: hec", url, "token: t", "acknowledgements: true"), "7", "does not belong")
	f(withSink("type: elasticsearch", url, "index: i", "auth: {aws: {region: eu-west-1}}"), "7", "needs aws.service")
	f(withSink("type: elasticsearch", url, "index: i", "auth: {aws: {service: es}}", "apiKey: hunter2"), "7", "one way")
	same(t, len(parse(t, withSink("type: stdout", "encodingCodec: json")).Notices), 1)
	same(t, len(parse(t, withSource()+"  db: {type: database, query: q}").Notices), 1)
	f(withSink("type: http", url, "workers: 0"), "6", "from 1")
	for _, size := range []string{"0", "1,5MB", "1.000", "5Mb", "5MB/s", "-1"} {
		f(withSink("type: stdout", "maxSendRate: "+size), "5", "not a size")
	}
	f(withSink("type: loopback"), "1", "is a loopback")
	f(withSource("sink: logscal")+"sinks: {logscale: {type: stdout}}", "4", `did you mean "logscale"?`)
	f(withSource()+"sinks: {a: {type: stdout}, b: {type: stdout}}", "2", "needs a sink; use one of: a, b")
}

func TestPlainHTTP(t *testing.T) {
	for _, host := range []string{"localhost:1", "127.0.0.2", "[::1]:1"} {
		parse(t, withSink("type: http", "url: http://"+host))
	}
	for _, remote := range []string{
		withSink("type: http", "url: HTTP://u:hunter2@localhost.example.com"),
		"sources:\n  s: {include: 's3://b/*?scheme=http&endpoint_override=minio.example.com'}\n",
	} {
		wantError(t, errorOf(config.Parse("c.yaml", []byte(remote))), "flags.allowInsecureHTTP")
		parse(t, remote+"flags: {allowInsecureHTTP: true}")
	}
	t.Setenv("URL", "http://logs.example.com")
	wantError(t, errorOf(parse(t, withSink("type: http", "url: $URL")).Sinks(nil)), "c.yaml:5: ", "flags.allowInsecureHTTP")
}

func TestBadYAML(t *testing.T) {
	f := loadFails(t)
	f("sources:\n\ts:\n", "2", "not tabs")
	f("sources:\n\u00a0\u00a0s:\n", "2", "no-break")
	f("sources:\n  s:\n    type:\u00a0file\n    include: a\n", "3", "no-break")
	f(withSource("exclude: *.tmp"), "4", "single quotes")
	f(withSource(`exclude: "C:\Users\x"`), "4", "use single quotes")
	f(withSource(`exclude: "C:\temp\new"`), "4", "use single quotes")
	f(withSource(`fileRegex: "\bx"`), "4", "use single quotes")
	f(withSource("exclude: [${A}/b]"), "4", "in quotes")
	f(withSource("timestamp: {format: %F}"), "4", "single quotes")
	f(withSource("mode:", "  delimiter: |"), "5", "in quotes")
	f(withSource("parser: 'a", "sink: b"), "4", "end of stream")
	f(withSource("parser: M\xfcller"), "4", "save the config as UTF-8")
	f("s\x00o\x00", "1", "byte order mark")
	f(withSource()+"---\nsinks: {}", "6", "one document")
	f("- a", "1", "keys with values")
	wantError(t, errorOf(config.Parse("c.yaml", []byte("# nothing"))), "c.yaml: the config is empty")
	wantError(t, errorOf(config.Load("testdata/none.yaml")), "testdata/none.yaml: cannot read")
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for _, line := range []string{
		"token: *hunter2", "token: &hunter2", "token: !hunter2", "token: !hunter2!x y", "token: @hunter2", "token: 'hunter2", `token: "\hunter2"`, "token: a: hunter2",
		"token:hunter2", "token hunter2", "token: {hunter2}", "token: {hunter2, hunter2}", "token: [hunter2]", "token: ${hunter2:x}", "token: ${hunter2", "token: a$hunter2",
		"tokn: hunter2", "headers: [hunter2]", "headers: {Authorization hunter2}", "headers: {A: x,hunter2}", "tls: {token:hunter2}", "tls: {insecure: no,hunter2}",
		"proxy: hunter2", "proxy: http://u:hunter2%@p", "proxy: http://u:$hunter2@p",
	} {
		c, err := config.Parse("c.yaml", []byte(withSink("type: http", "url: https://logs.example.com", line)))
		if err == nil {
			_, err = c.Validate()
		}
		wantError(t, err, "c.yaml:6: ")
	}
	loadFails(t)(withSink("type: http", "url: u:hunter2@logs.example.com"), "5", "must be a URL")
}

func FuzzParse(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/snapshot.yaml")))
	f.Add(must(os.ReadFile("testdata/collector.yaml")))
	f.Add([]byte("sources: &a {s: {<<: [*a, *a], include: &b [*b], transforms: [{type: filter, expression: $.message}]}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := config.Parse("c.yaml", data)
		if err == nil {
			_, err = c.Validate()
		}
		if _, ok := errors.AsType[*option.Error](err); err != nil && !ok {
			t.Errorf("%T: %v", err, err)
		}
	})
}
