package transform_test

import (
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
)

func newChain(t testing.TB, opts transform.Options) *transform.Chain {
	t.Helper()
	chain, err := transform.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return chain
}

func where(expression string) transform.Options {
	return transform.Options{Steps: transform.Steps{&filter.Expression{Expression: expression}}}
}

func newRecord(data string) *event.Record {
	return &event.Record{Data: []byte(data), Object: strings.HasPrefix(data, "{")}
}

func outcome(chain *transform.Chain, rec *event.Record) string {
	switch keep := chain.Apply(rec); {
	case !keep:
		return "dropped"
	case rec.Reject != "":
		return "rejected"
	}
	return "kept"
}

func TestExpressions(t *testing.T) {
	f := func(expression, data, want string) {
		t.Helper()
		if got := outcome(newChain(t, where(expression)), newRecord(data)); got != want {
			t.Errorf("%s on %s: %s, want %s", expression, data, got, want)
		}
	}

	// JSON's numbers and CSV's strings are alike.
	f(`$.status >= 500`, `{"status":503}`, "kept")
	f(`$.status >= 500`, `{"status":"500"}`, "kept")
	f(`$.status >= 500`, `{"status":" 1000 "}`, "kept")
	f(`$.status >= 500`, `{"status":"60"}`, "dropped")
	f(`$.status >= 500`, `{"status":4.99e2}`, "dropped")
	f(`$.status == 500`, `{"status":"500.0"}`, "kept")
	f(`$.status == "500"`, `{"status":500}`, "kept")
	f(`$.a > $.b`, `{"a":"10","b":"9"}`, "kept")
	f(`$.a < -1.5`, `{"a":"-2"}`, "kept")
	f(`200 <= $.a < 300`, `{"a":"300"}`, "dropped")
	f(`$.zip == "007"`, `{"zip":"7"}`, "dropped")
	f(`$.day >= "2026-03-01"`, `{"day":"2026-11-01"}`, "kept")
	f(`$.ok`, `{"ok":"TRUE"}`, "kept")
	f(`$.ok == false`, `{"ok":false}`, "kept")
	f(`!$.ok`, `{"ok":true}`, "dropped")

	// A missing field, a null and an empty cell are false, whichever way one asks.
	for _, data := range []string{`{}`, `{"a":null}`, `{"a":""}`, `{"b":{"a":1}}`, `plain text`} {
		for _, expression := range []string{`$.a`, `$.a < 1`, `$.a >= 1`, `$.a == 1`, `$.a != 1`, `$.a in [1]`, `$.a not in [1]`, `$.a not in 1..2`, `$.a + 1 > 0`, `$.a.b.c == 1`, `$.a contains "x"`} {
			f(expression, data, "dropped")
		}
		f(`not ($.a == 1)`, data, "kept")
		f(`not ($.a in [1])`, data, "kept")
	}
	f(`$.a == nil`, `{}`, "kept")
	f(`$.a != nil`, `{"a":""}`, "kept")
	f(`$.a == ""`, `{"a":""}`, "kept")
	f(`$.a != "x"`, `{}`, "dropped")
	f(`($.a ?? 7) == 7`, `{}`, "kept")

	// Fields.
	f(`$.http.status == 1`, `{"x":{"http":2},"http":{"status":1}}`, "kept")
	f(`$["http.status"] == 1`, `{"http":{"status":2},"http.status":1}`, "kept")
	f(`$["a *|#@\\"] == 1`, `{"a b":2,"a *|#@\\":1}`, "kept")
	f(`$["@this"] == 1`, `{"@this":1}`, "kept")
	f(`$.größe == "ü\n"`, `{"gr\u00f6ße":"\u00fc\n"}`, "kept")
	f(`$?.list[1].id == 2`, `{"list":[{"id":1},{"id":2}]}`, "kept")
	f(`$.a == 1`, `{ "s" : "\"a\":2,\\" , "a" : 1 }`, "kept")
	f(`$.message contains "disk"`, `the disk is full`, "kept")

	// Large integers.
	f(`$.n == 12345678901234567890`, `{"n":12345678901234567890}`, "kept")
	f(`$.n == 12345678901234567890`, `{"n":12345678901234567891}`, "dropped")
	f(`$.é > 9007199254740992 && $.é < 99999999999999999999`, `{"é":"9007199254740993"}`, "kept")
	f(`$.n % 2 == 1`, `{"n":12345678901234567891}`, "kept")
	f(`$.n + 1 == -9007199254740992`, `{"n":-9007199254740993}`, "kept")
	f(`$.n > 1`, `{"n":1e999999999}`, "kept")

	// Operators and functions.
	f(`$.a == 1 and ($.b == 2 or $.b == 3)`, `{"a":1,"b":3}`, "kept")
	f(`$.level in ["WARN", "ERROR"]`, `{"level":"ERROR"}`, "kept")
	f(`$.level not in ["WARN", "ERROR"]`, `{"level":"INFO"}`, "kept")
	f(`$.a in 500..599`, `{"a":"599"}`, "kept")
	f(`$.a not in 500..599`, `{"a":"499"}`, "kept")
	f(`"b" in $.tags`, `{"tags":["a","b"]}`, "kept")
	f(`"b" in $.tags`, `{"tags":{"a":"b"}}`, "dropped")
	f(`$.a matches "^5\\d+$"`, `{"a":503}`, "kept")
	f(`$.a not startsWith "/health" && $.a endsWith ".php"`, `{"a":"/x.php"}`, "kept")
	f(`lower(trim($.a)) == "é" && upper($.a) == " É"`, `{"a":" É"}`, "kept")
	f(`len($.a) == 2 && len($.b) == 1`, `{"a":"éé","b":[[1,2]]}`, "kept")
	f(`int($.a) == -2 && abs($.a) * 2 - 1 == 4 && string($.a / 2) == "-1.25"`, `{"a":"-2.5"}`, "kept")
	f(`$.a > ($.slow ? 10 : 1)`, `{"a":5,"slow":true}`, "dropped")

	// What cannot be evaluated is rejected, unless the answer does not depend on it.
	for _, cell := range []string{`"N/A"`, `"1,5"`, `"NaN"`, `"Infinity"`, `"0x1F"`, `"1_0"`, `true`, `[1]`} {
		f(`$.a >= 500`, `{"a":`+cell+`}`, "rejected")
		f(`$.a != 500`, `{"a":`+cell+`}`, "kept")
	}
	f(`$.a != "-" && $.a >= 500`, `{"a":"-"}`, "dropped")
	f(`1 / $.a > 0`, `{"a":0}`, "rejected")
	f(`$.a`, `{"a":"maybe"}`, "rejected")
	f(`$.a contains "x"`, `{"a":["x"]}`, "rejected")
	f(`1 in $.a`, `{"a":"1"}`, "rejected")
}

func TestRejectNamesCauseAndFilter(t *testing.T) {
	rec := newRecord(`{"status":"N/A"}`)
	newChain(t, where(`$.status >= 500`)).Apply(rec)
	if want := "a value is not a number, in the filter $.status >= 500"; rec.Reject != want {
		t.Errorf("got %q, want %q", rec.Reject, want)
	}
}

func wantError(t *testing.T, opts transform.Options, want string) {
	t.Helper()
	if _, err := transform.New(opts); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%+v: got %v, want %q", opts, err, want)
	}
}

func TestBadExpressions(t *testing.T) {
	wantError(t, where(`$.a >=`), "expression: unexpected token EOF")
	wantError(t, where(`$.a = 1`), "at character 5")
	wantError(t, where(`status >= 500`), "a field is $.status")
	wantError(t, where(`$.level == ERROR`), `text is "ERROR"`)
	wantError(t, where(`$.user-agent == "x"`), `$["a-b"]`)
	wantError(t, where(`$ contains "x"`), "$.message")
	wantError(t, where(`$.a + 1`), "is not a condition")
	wantError(t, where(`$.a + "x" == "y"`), "is not a number")
	wantError(t, where(`not $.a == 1`), "parentheses")
	wantError(t, where(`$.a matches "("`), "missing closing )")
	wantError(t, where(`$.a > now()`), "now() is not supported")
	wantError(t, where(`$.a[$.b] == 1`), "is not a field")
}

func FuzzExpression(f *testing.F) {
	f.Add(`$.a not in [1, "x"] || -$.b % 99999999999999999999 > len($.c)`, `{"a":"x","b":1e30,"c":[1]}`)
	f.Add(`($.a ?? true) ? $.b matches "a+" : abs($.c) in 1..2`, `{"b":"a"}`)
	f.Fuzz(func(t *testing.T, expression, data string) {
		chain, err := transform.New(where(expression))
		if err != nil {
			return
		}
		if first, second := outcome(chain, newRecord(data)), outcome(chain, newRecord(data)); first != second {
			t.Errorf("%s, then %s", first, second)
		}
	})
}
