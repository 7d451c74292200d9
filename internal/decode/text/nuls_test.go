package text_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/event"
)

func TestRunsOfNULs(t *testing.T) {
	for _, name := range []string{"UTF-8", "UTF-16LE", "windows-1252"} {
		for _, size := range []int{4, 16, 4096, 200_000} {
			check := func(opts decode.Options, data string, want ...string) {
				t.Helper()
				opts.Encoding = name
				data = decodetest.Encoded(t, name, strings.ReplaceAll(data, "@", strings.Repeat("\x00", size)))
				got := decodetest.Checker(t, "", opts)(data, want...)
				if len(got.Notes) != 1 || !strings.Contains(got.Notes[0], fmt.Sprint(size, " NUL bytes")) {
					t.Errorf("%.40q: notes %q", data, got.Notes)
				}
				sample := decodetest.NewSample(t, opts, data, 1+400/size)
				sample.CheckResume()
				sample.CheckFailingInput()
				sample.CheckGrowing(true)
			}
			check(decode.Options{}, "@one\ntwo", "one", "two")
			check(decode.Options{}, "one\n@two\n@\nthree@\n@", "one", "two", "three")
			check(decode.Options{}, "one\nhal@two\ncu@", "one", "~hal", "two", "~cu")
			check(withHeader, "@a,b\nx@,1\n2,25@3,4\n", `{"a":"x","b":"1"}`, `~{"a":"2","b":"25"}`, `{"a":"3","b":"4"}`)
			check(decode.Options{Mode: "json"}, "{}\n{\"a\":1@{\"b\":2}\n", "{}", "!not valid JSON", `{"b":2}`)
		}
	}
	check := decodetest.Checker(t, "", decode.Options{})
	check(decodetest.Gzipped(strings.Repeat("\x00", 4096)+"one"), "one")
	check(strings.Repeat("\x00", 4096))
	check(strings.Repeat("\x00", 4096)+decodetest.Encoded(t, "UTF-16LE", "one\ntwo\n"), decodetest.Fault("UTF-16"))
	decodetest.Checker(t, "", decode.Options{Keys: `{"delimiter":"\u0000"}`})("a\x00\x00\x00\x00\x00b", "a", "b")
}

func TestHugeRunOfNULsTakesNoMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	decodetest.Read(t, decodetest.Huge("a\x00\n\x00", "\x00", 64<<20, "b\x00"), decode.Options{Encoding: "UTF-16LE"}, event.Position{}).Want(t, "a", "b")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 4<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}
