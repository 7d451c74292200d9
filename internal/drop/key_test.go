package drop

import (
	"errors"
	"flag"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestKeySpelling(t *testing.T) {
	f := func(v Version, want string) {
		t.Helper()
		if got, err := v.key("", ".zst"); err != nil || got != strings.Replace(want, "HASH", HashPath(v.Path), 1) {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
	}
	at := time.Unix(1772452800, 5)
	f(Version{Source: "exports", Host: "erp-01.acme", Path: "/var/inv.csv", Modified: at, Size: 9}, "drops/v1/erp-01.acme/exports/HASH/1772452800000000005_9/inv.csv.zst")
	f(Version{Source: "a_b/c", Host: "..", Path: `C:\in\ä +%.log`, Modified: at, Revision: "f0"}, "drops/v1/_2E./a_5Fb_2Fc/HASH/1772452800000000005_0_f0/_____.log.zst")
	f(Version{Source: "s", Host: "h", Path: "/.log", Stream: "x1", Offset: 10, Size: 5}, "drops/v1/h/s/HASH/sx1_10_15/_log.zst")
	f(Version{Source: "s", Host: "h", Path: "/old", Modified: time.Unix(-1, 0)}, "drops/v1/h/s/HASH/-1000000000_0/old.zst")
	f(Version{Source: "s", Host: "h", Path: `/ends in \`, Modified: time.Unix(0, 0)}, "drops/v1/h/s/HASH/0_0/_.zst")
	if got := HashPath("/var/inv.csv"); got != "684f98c0d95d81484223a8931009b03a" {
		t.Errorf("the path's hash is %s", got)
	}
}

func TestKeyHoldsTheIdentity(t *testing.T) {
	safe := regexp.MustCompile(`^[A-Za-z0-9._/-]+$`)
	name := rapid.StringN(1, -1, 60)
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		v := Version{
			Source: name.Draw(t, "source"), Host: name.Draw(t, "host"), Path: "/" + string(rapid.SliceOf(rapid.Byte()).Draw(t, "path")),
			Modified: time.Unix(0, rapid.Int64().Draw(t, "mtime")), Size: rapid.Int64Range(0, 1<<50).Draw(t, "size"),
			Revision: rapid.SampledFrom([]string{"", "9a-2"}).Draw(t, "revision"),
		}
		if rapid.Bool().Draw(t, "segment") {
			v.Stream, v.Offset = "s0", rapid.Int64Range(0, 1<<50).Draw(t, "offset")
		}
		key, err := v.key("", ".zst")
		if err != nil || !safe.MatchString(key) || strings.Contains(key, "/.") || !strings.HasPrefix(key, HostPrefix(v.Host)) {
			t.Fatalf("key %q, %v", key, err)
		}
		if other := name.Draw(t, "other host"); other != v.Host && strings.HasPrefix(key, HostPrefix(other)) {
			t.Fatalf("%q lies under the prefix of %q", key, other)
		}
		if id, _, err := ParseKey(key); err != nil || id != v.ID() {
			t.Fatalf("%q gives %+v, %v", key, id, err)
		}
	})
}

func TestAnIdentityHasOneSpelling(t *testing.T) {
	const good = "drops/v1/host/source/0123456789abcdef0123456789abcdef/17_9/name"
	if _, _, err := ParseKey(good); err != nil {
		t.Fatal(err)
	}
	f := func(part, instead string) {
		t.Helper()
		key := strings.Replace(good, part, instead, 1)
		if id, _, err := ParseKey(key); !errors.Is(err, ErrGone) {
			t.Errorf("%q gives %+v, %v", key, id, err)
		}
	}
	f("v1", "v2")
	f("host", "_68ost")
	f("host", "a_2fb")
	f("host", "_FF")
	f("host", "a/b")
	f("source", "s%41")
	f("17_9", "017_9")
	f("17_9", "17_99999999999999999999")
	f("17_9", "sx_9_8")
	f("name", "")
}

func TestNamesThatMakeNoKey(t *testing.T) {
	for _, host := range []string{"", "\xff", strings.Repeat("ä", 200)} {
		if key, err := (Version{Source: "s", Host: host, Path: "/a"}).key("", ""); err == nil {
			t.Errorf("host %q gives %q", host, key)
		}
	}
}
