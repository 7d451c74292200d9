package config_test

import (
	"testing"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/option"
)

func TestDeployedKeyOfRedact(t *testing.T) {
	deploy := func(include, key string) ([]option.SecretRef, error) {
		return parse(t, "sinks: {out: {type: stdout}}\nsources:\n  s:\n    include: "+include+
			"\n    transforms: [{type: redact, detect: email, with: hash, key: '"+key+"'}]").Deployable()
	}
	same(t, must(deploy("/in/*", "${ssm:/key}")), []option.SecretRef{{Service: "ssm", Name: "/key"}})
	wantError(t, errorOf(deploy("/in/*", "0123456789abcdef")), "c.yaml:5: ", "bundled")
	// An edge host can keep the key to itself. Nobody but the functions reads a bucket.
	for _, key := range []string{"${KEY}", "${file:/key}"} {
		same(t, len(must(deploy("/in/*", key))), 0)
		wantError(t, errorOf(deploy("s3://bucket/in/*", key)), "c.yaml:5: ", "the functions do not have")
	}
}

func TestShapingErrorsHaveALine(t *testing.T) {
	f := func(line, cause string, lines ...string) {
		t.Helper()
		wantError(t, errorOf(config.Parse("c.yaml", []byte(withSource(lines...)))), "c.yaml:"+line+": ", cause)
	}
	f("4", "named group", "pathPattern: /in/(.*)")
	f("5", "too short", "transforms:", "- {type: redact, detect: email, with: hash, key: short}")
	f("5", "records are text", "transforms:", "- {type: drop_fields, fields: salary}")
	f("6", `did you mean "user"?`, "transforms:", `- {type: parse, pattern: '(?P<user>\S+)'}`, "- {type: filter, expression: $.usr == 1}")
	f("4", `also in "message"`, "transforms:", "- {type: parse, format: json}", "- {type: drop_fields, fields: salary}")
}
