package transform_test

import (
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
	"github.com/snapship/snapship/internal/transform/timestamp"
)

// says reports whether err holds want, or is nil if want is empty.
func says(err error, want string) bool {
	if err == nil || want == "" {
		return err == nil && want == ""
	}
	return strings.Contains(err.Error(), want)
}

func TestHeaderMustHaveTheNeededColumns(t *testing.T) {
	f := func(opts transform.Options, want string) {
		t.Helper()
		if err := newChain(t, opts).CheckColumns([]string{"id", "status", "http.method", "user"}); !says(err, want) {
			t.Errorf("%+v: got %v, want %q", opts, err, want)
		}
	}
	f(where(`$.status >= 500 && $["http.method"] == "GET" && $.user.name == "x"`), "")
	f(where(`$.Status >= 500`), `the filter $.Status >= 500 needs the column "Status", which the file lacks; did you mean "status"?`)
	f(where(`$.id == 1 || lower($.staus) in ["a"]`), `did you mean "status"?`)
	f(where(`$.http.method == "GET"`), `$["http.method"]`)
	f(where(`$.message contains "x"`), `it has ["id" "status" "http.method" "user"]`)
	f(transform.Options{Steps: transform.Steps{&filter.Expression{Mode: filter.Exclude, Expression: `$.Id == 1`}}}, `did you mean "id"?`)

	f(where(`$.a == nil`), "")
	f(where(`nil != $.a && $.a > 1 && $.a.b == 2`), "")
	f(where(`($.a ?? $.b ?? 0) > 1`), "")
	f(where(`$.a != nil && $.b > 1`), `"b"`)
	f(where(`($.a ?? 0) > $.b`), `"b"`)

	stamp := func(field string) transform.Options {
		return transform.Options{Timestamp: timestamp.Options{Field: timestamp.Fields{field}}}
	}
	f(stamp("http.method"), "")
	f(stamp("user.created"), "")
	f(stamp("ID"), `timestamp needs the column "ID", which the file lacks; did you mean "id"?`)

	if err := newChain(t, where(`$.a > 1`)).CheckColumns(nil); err != nil {
		t.Errorf("with no header: %v", err)
	}
}

func TestDroppingEverythingForAFieldThatNoRecordHas(t *testing.T) {
	f := func(expression, want string, records ...string) {
		t.Helper()
		chain := newChain(t, where(expression))
		for range 2 { // one file says nothing of the next
			file := chain.For(time.Time{})
			for _, data := range records {
				file.Apply(newRecord(data))
			}
			if err := file.CheckFilters(true, func(string) {}); !says(err, want) {
				t.Errorf("%s: got %v, want %q", expression, err, want)
			}
			chain = file
		}
	}
	f(`$.Status >= 500`, `none has the field "Status" that the filter $.Status >= 500 needs; did you mean "status"?`, `{"status":500}`)
	f(`$.http.staus >= 500`, `did you mean "status"?`, `{"http":{"status":500}}`)
	f(`$.htp.status >= 500`, `did you mean "http"?`, `{"http":{"status":500}}`)
	f(`$.http.status >= 500`, `did you mean $["http.status"]?`, `{"http.status":500}`)
	f(`$.code >= 500`, "test it with `!= nil`", `{"status":500}`)
	f(`$.status >= 500`, "the records are text", `500 failed`)

	f(`$.status >= 500`, "", `{}`, `{"status":200}`, `{}`)
	f(`$.status >= 500`, "", `{"status":null}`)
	f(`$.status >= 500`, "")
	f(`$.level == "ERROR" && $.error.code == 5`, "", `{"level":"INFO"}`)
	f(`$.error != nil && $.error.code == 5`, "", `{}`, `{"error":{}}`)
	f(`($.retries ?? 0) > 3`, "", `{}`)
}

func TestFoundFieldsSurviveAResume(t *testing.T) {
	chain := newChain(t, where(`$.status >= 500`))
	first, second := chain.For(time.Time{}), chain.For(time.Time{})
	first.Apply(newRecord(`{"status":200}`))
	second.Apply(newRecord(`{}`))
	if second.CheckFilters(true, func(string) {}) == nil {
		t.Fatal("two files share what they found")
	}
	if second.AddFound(first.Found()); second.CheckFilters(true, func(string) {}) != nil {
		t.Error(second.CheckFilters(true, func(string) {}))
	}
}

func TestFilterThatKeepsRecordsNotesAnAbsentField(t *testing.T) {
	file := newChain(t, configured(t, `{type: filter, mode: exclude, expression: $.levl == "DEBUG"}`)).For(time.Time{})
	file.Apply(newRecord(`{"level":"DEBUG"}`))
	var notes string
	if err := file.CheckFilters(false, func(note string) { notes += note }); err != nil || !strings.Contains(notes, `did you mean "level"?`) {
		t.Errorf("got %v, and the notes %q", err, notes)
	}
}

func TestRemovedFieldThatAFileWithNoHeaderLacks(t *testing.T) {
	const absent = "absent"
	f := func(fields, want string, records ...string) {
		t.Helper()
		file := newChain(t, configured(t, `[{type: regex_filter, mode: exclude, pattern: skip}, {type: drop_fields, fields: [`+fields+`]}]`))
		for _, data := range records {
			file.Apply(newRecord(data))
		}
		_, doubted := file.Unconfirmed()
		noted := false
		err := file.Confirm(func(string) { noted = true })
		if noted != (want == absent) || doubted != (err != nil) || !says(err, strings.TrimPrefix(want, absent)) || says(err, "canary") {
			t.Errorf("%s in %s: noted is %v, doubted %v, and the error %v", fields, records, noted, doubted, err)
		}
	}
	f("person.born", "", `{}`, `{"person":{"Born":1}}`, `{"person":{"born":1}}`)
	f("person.born", "", `{"skip":1}`)
	f("person.born", absent, `{"id":1}`, `{"person":{"name":"born"},"city":{"born":1}}`)
	f("ip", absent, `{"id":1,"zip":2}`)
	f("username", absent, `{"user":1,"hostname":2}`)
	f("password, passwd", absent, `{"password":{"passwd":1}}`)

	f("person.born", `did you mean "person.Born"?`, `{}`, `{"person":[{"Born":1}]}`, `{}`)
	f("persn.born", `did you mean "person.born"?`, `{"person":{"born":1}}`)
	f("person.born", `did you mean "born"?`, `{"born":1}`)
	for _, slip := range []string{"salry", "slaary", "SALARY", "sallery"} {
		f(slip, `did you mean "salary"?`, `{"salary":1}`)
	}
	f("naem", `did you mean "name"?`, `{"name":1}`)
	f("user_id", `did you mean "userId"?`, `{"userId":1}`)
	f("born", "inside another field", `{"canary":{"born":1}}`)
	f("a.b.c", "write a path", `{"a.b":{"c":1}}`)
	f("password", "needs a parse step", `{"log":"{\"password\":1}"}`)
	f("salary", "the records are text", `ann,5000`)
}

func TestStepsOnText(t *testing.T) {
	f := func(steps, want string) {
		t.Helper()
		if _, err := newChain(t, configured(t, "["+steps+"]")).CheckText(); !says(err, want) {
			t.Errorf("%s: got %v, want %q", steps, err, want)
		}
	}
	const parse = `{type: parse, pattern: '(?P<user>\S+)'}, `
	f(`{type: drop_fields, fields: salary}`, "records are text")
	f(parse+`{type: filter, expression: $.usr == "a"}`, `did you mean "user"?`)
	f(parse+`{type: redact, fields: usr}`, `did you mean "user"?`)
	f(parse+`{type: drop_fields, fields: [message, login]}`, `needs the field "login"`)
	f(parse+`{type: drop_fields, fields: [message, user]}`, "")
	f(parse+`{type: rename_fields, fields: {old: new}}, {type: drop_fields, fields: salary}`, "")
}
