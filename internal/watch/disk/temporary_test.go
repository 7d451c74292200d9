package disk

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTemporary(t *testing.T) {
	dir := t.TempDir()
	anyName := func(string) bool { return true }
	check := func(include, name string, selectsName func(string) bool, want bool) {
		t.Helper()
		var s Scanner
		for pattern := range strings.SplitSeq(include, " ") {
			glob, err := ParseGlob(filepath.Join(dir, pattern))
			if err != nil {
				t.Fatal(err)
			}
			s.Include = append(s.Include, glob)
		}
		path := filepath.Join(dir, name)
		if got := s.Temporary(path, selectsName); got != want || !s.Takes(path) {
			t.Errorf("%s under %s: temporary %v, taken %v", name, include, got, s.Takes(path))
		}
	}
	for name := range strings.FieldsSeq(`a.csv.filepart .a.csv.Xy12Zq .~tmp~/a.csv .in.a.csv. .pureftpd-upload.5f.15
		a.crdownload a.csv.part a.download ~$a.xlsx A.TMP .~lock.a.csv# .syncthing.a.tmp ~syncthing~a.tmp
		a.csv.0123abcd.partial a._COPYING_ out/_temporary/0/part-0 .nfs0123456789abcdef01234567 .fuse_hidden01
		.a.csv.swp a.csv~ #a.csv# .#a.csv .snapship-123.part`) {
		check("**", name, anyName, true)
	}
	for name := range strings.FieldsSeq(`a.csv .hidden.log a.part1 tmp a.tmp.csv part-00000 a.backup #1.csv ~ my_temporary/a`) {
		check("**", name, anyName, false)
	}
	check(".", "a.tmp", anyName, true)
	check("*.csv*", "a.csv.part", anyName, true)
	check("*.*", "a.tmp", anyName, true)
	check("*.xlsx", "~$a.xlsx", anyName, true)
	check("*.tmp", ".syncthing.a.tmp", anyName, true)

	check("a.tmp", "a.tmp", anyName, false)
	check("*.tmp", "a.tmp", anyName, false)
	check("* *.tmp", "a.tmp", anyName, false)
	check("*.{csv,part}", "a.csv.part", anyName, false)
	check(".*", ".a.csv.Xy12Zq", anyName, false)
	check("*.ndjson", ".app.ndjson", anyName, false)
	check("_temporary/*", "_temporary/a", anyName, false)
	check("*", "a.tmp", func(path string) bool { return strings.HasSuffix(path, ".tmp") }, false)
}
