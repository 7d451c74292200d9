package rotation_test

import (
	"slices"
	"testing"

	"github.com/snapship/snapship/internal/watch/follow/rotation"
)

func TestOrigins(t *testing.T) {
	check := func(from string, want []rotation.Mark, names ...string) {
		t.Helper()
		for _, name := range names {
			var got []rotation.Mark
			for _, origin := range rotation.Origins(name) {
				if origin.Path == from {
					got = append(got, origin.Mark)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s from %s: got %v, want %v", name, from, got, want)
			}
		}
	}
	rotated, numbered, copied := []rotation.Mark{rotation.Rotated}, []rotation.Mark{rotation.Numbered}, []rotation.Mark{rotation.Copied}
	check("app.log", rotated, "app.log.1", "app.log-1", "app.log.12.gz", "app.log.ZST", "app.log.1.zip", "app.log.1.tar.gz",
		"app.log-20260101", "app.log-2026010112.xz", "app.log.2026-01-01_10.2", "app.log.2026-01", "app.log-1767225600",
		"app-2026-01-01.log", "app.20260101.3.log.gz")
	check("app.log", numbered, "app.1.log", "app-2.log.gz", "app_001.log")
	check("app.log", copied, "app.log.old", "app.log.bak.gz", "app.log~", "app.log.copy", "app - Copy (2).log", "app (1).log", "app.bak.log")
	check("app.log", nil, "app.log", "app-error.log", "myapp.log.1", "app2.log.1", "app.logger", "app-2.log.1")
	check("messages", rotated, "messages.1", "messages-20260101.gz")
	check("messages", numbered, "messages-2")
	check("messages", copied, "messages.old")
	check("messages", nil, "messages.log", "messages-error")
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
