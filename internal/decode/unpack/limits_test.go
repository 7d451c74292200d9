package unpack

import (
	"io"
	"strings"
	"testing"
)

func TestBombIsRefused(t *testing.T) {
	check := func(size, unpacked int64, refused bool) {
		t.Helper()
		content := layer{strings.NewReader("a"), "zstd", &Source{Size: size, unpacked: unpacked}}
		if _, err := io.ReadAll(content); (err != nil) != refused {
			t.Errorf("%d bytes after %d gave %v", size, unpacked, err)
		}
	}
	check(100, freeExpansion-1, false)
	check(100, freeExpansion, true)
	check(1<<20, 19_000<<20, false)
	check(1<<20, 21_000<<20, true)
}

func TestMembersAreCounted(t *testing.T) {
	u := unpacker{source: &Source{}, members: maxMembers - 1, yield: func(File, error) bool { return true }}
	first, second := u.member(File{}, "tar", "a", strings.NewReader("")), u.member(File{}, "tar", "b", strings.NewReader(""))
	if first != nil || second == nil || !strings.Contains(second.Error(), "more members than the limit") {
		t.Errorf("got %v and %v", first, second)
	}
}
