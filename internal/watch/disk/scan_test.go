//go:build unix

package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/watch/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plant makes empty files in a new working directory.
func plant(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range names {
		must(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, nil, 0o600)))
	}
}

func scanner(t *testing.T, include string, exclude ...string) *disk.Scanner {
	t.Helper()
	glob, err := disk.ParseGlob(include)
	must(t, err)
	s := &disk.Scanner{Include: []disk.Glob{glob}}
	for _, pattern := range exclude {
		exclusion, err := disk.ParseExclusion(pattern)
		must(t, err)
		s.Exclude = append(s.Exclude, exclusion)
	}
	return s
}

func scan(s *disk.Scanner) (names string, faults []disk.Fault) {
	dir, _ := os.Getwd()
	var found []string
	faults = s.Scan(func(f disk.File) { found = append(found, strings.TrimPrefix(f.Path, dir+"/")) })
	slices.Sort(found)
	return strings.Join(found, " "), faults
}

func TestGlobs(t *testing.T) {
	all := []string{"a.csv", "b.log", "in/c.csv", "in/tmp-d.csv", "in/deep/e.csv", "x[1]/f.csv"}
	plant(t, all...)
	check := func(want, include string, exclude ...string) {
		t.Helper()
		s := scanner(t, include, exclude...)
		if got, _ := scan(s); got != want {
			t.Errorf("%s without %q gives %q, want %q", include, exclude, got, want)
		}
		for _, name := range all {
			path, _ := filepath.Abs(name)
			if takes := s.Takes(path); takes != slices.Contains(strings.Fields(want), name) {
				t.Errorf("%s without %q: Takes(%s) is %v", include, exclude, name, takes)
			}
		}
	}
	check("a.csv", "a.csv")
	check("a.csv", "*.csv")
	check("a.csv b.log", "?.{csv,log}")
	check("in/c.csv in/tmp-d.csv", "in")
	check("in/c.csv in/tmp-d.csv", "i*/")
	check("in/deep/e.csv", "*/*/*.csv")
	check("in/c.csv in/deep/e.csv in/tmp-d.csv", "in/**/*.csv")
	check("in/c.csv in/deep/e.csv in/tmp-d.csv", "in/**.csv")
	check("in/deep/e.csv", "in/de**.csv")
	check("x[1]/f.csv", "x[1]/*.csv")
	check("x[1]/f.csv", `x\[1\]/*.csv`)
	check("in/c.csv in/deep/e.csv", "in/**", "tmp-*")
	check("in/c.csv in/deep/e.csv", "in/**", "in/tmp-*")
	check("in/c.csv in/tmp-d.csv", "in/**", "in/deep")
	check("in/c.csv in/tmp-d.csv", "in/**", "**/deep/**")
}

func TestBadGlob(t *testing.T) {
	for _, pattern := range []string{"", "/logs/[a", "/logs/{a,b"} {
		if _, err := disk.ParseGlob(pattern); err == nil {
			t.Errorf("%q is accepted", pattern)
		}
	}
}

func TestOnlyLiteralLinksAreFollowed(t *testing.T) {
	plant(t, "in/a", "private/key")
	must(t, errors.Join(os.Symlink("in", "current"), os.Symlink("../private/key", "in/file"), os.Symlink("../private", "in/dir")))
	must(t, syscall.Mkfifo("in/pipe", 0o600))
	if got, faults := scan(scanner(t, "current/**")); got != "current/a" || len(faults) != 3 {
		t.Errorf("got %q, %v", got, faults)
	}
	if got, _ := scan(scanner(t, "in/file")); got != "in/file" {
		t.Errorf("a link that is named gives %q", got)
	}
}

func TestWhatIsSwappedInAfterTheScanIsNotOpened(t *testing.T) {
	for name, swap := range map[string]func() error{
		"link":           func() error { return errors.Join(os.Remove("in/sub/a"), os.Symlink("../other/a", "in/sub/a")) },
		"directory link": func() error { return errors.Join(os.RemoveAll("in/sub"), os.Symlink("other", "in/sub")) },
		"FIFO":           func() error { return errors.Join(os.Remove("in/sub/a"), syscall.Mkfifo("in/sub/a", 0o600)) },
	} {
		t.Run(name, func(t *testing.T) {
			plant(t, "in/sub/a", "in/other/a")
			var seen disk.File
			scanner(t, "in/s*/*").Scan(func(f disk.File) { seen = f })
			must(t, swap())
			if _, _, err := seen.Open(); !errors.Is(err, disk.ErrLink) && !errors.Is(err, disk.ErrNotRegular) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestStirred(t *testing.T) {
	plant(t, "in/sub/a")
	must(t, os.Chtimes("in/sub", time.Time{}, time.Unix(1, 0)))
	s := scanner(t, "in/**")
	if scan(s); s.Changed() {
		t.Error("nothing has changed, and the tree has stirred")
	}
	if must(t, os.WriteFile("in/sub/b", nil, 0o600)); !s.Changed() {
		t.Error("a new file goes unnoticed")
	}
}
