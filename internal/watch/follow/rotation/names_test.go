package rotation_test

import (
	"testing"

	"github.com/snapship/snapship/internal/watch/follow/rotation"
)

func TestRolledFrom(t *testing.T) {
	for name, want := range map[string]bool{
		"app.log.1": true, "app.log.12.gz": true, "app.log.ZST": true, "app.log.old": true,
		"app.log-20260101": true, "app.log-2026010112.xz": true, "app.log.2026-01-01_10.2": true,
		"app.log-1767225600": true, "app-2026-01-01.log": true, "app.20260101.3.log.gz": true,
		"app.log": false, "app-2.log": false, "app-error.log": false, "app.log.tmp": false, "myapp.log.1": false,
	} {
		if got := rotation.RolledFrom("/archive/"+name, "/logs/app.log"); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestSeries(t *testing.T) {
	check := func(a, b string, want bool) {
		t.Helper()
		if got := rotation.Series(a) != "" && rotation.Series(a) == rotation.Series(b); got != want {
			t.Errorf("%s and %s: got %v", a, b, got)
		}
	}
	check("/log/audit_20260101", "/log/audit_20260102", true)
	check("/log/20260101000001.AUD", "/log/20260101000002.AUD", true)
	check("/log/a-20260101.log", "/log/b-20260102.log", false)
	check("/log/a/20260101.log", "/log/b/20260102.log", false)
	check("/log/worker-1.log", "/log/worker-2.log", false)
}
