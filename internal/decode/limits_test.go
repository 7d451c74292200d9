package decode_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/event"
)

func TestGigabyteLineIsOneRejectInFlatMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := decodetest.Read(t, decodetest.Huge("a\n", "x", 1<<30, "\nb"), decode.Options{}, event.Position{})
	runtime.ReadMemStats(&after)
	got.Want(t, "a", "!"+stream.RejectTooLong, "b")
	decodetest.Equal(t, got.Lines(), []int64{1, 2, 3})
	if used := after.TotalAlloc - before.TotalAlloc; used > 2*stream.MaxRecord {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestRecordsPastTheLimit(t *testing.T) {
	check := func(opts decode.Options, before, filler, after string, want ...string) {
		t.Run(string(opts.Mode), func(t *testing.T) {
			t.Parallel()
			decodetest.Read(t, decodetest.Huge(before, filler, stream.MaxRecord, after), opts, event.Position{}).Want(t, want...)
		})
	}
	line := strings.Repeat("x", 1023) + "\n"
	check(decode.Options{Mode: "block", Keys: `{"beginsWith":"^A"}`}, "A1\nA2\n", line, "A3", "A1", "!"+stream.RejectTooLong, "A3")
	check(decode.Options{Mode: "block", Keys: `{"beginsWith":"^A"}`}, "A1\nA2", "x", "\nmore\nA3", "A1", "!"+stream.RejectTooLong, "A3")
	check(decode.Options{Mode: "text"}, "x", line, "", "!"+stream.RejectTooLong)
	check(decode.Options{Mode: "csv"}, "a,b\n1,", "x", "\n3,4", "a,b", "!"+stream.RejectTooLong, "3,4")
	check(decode.Options{Mode: "json"}, `[1,"`, "x", `",2]`, "1", "!set records", "2")
}
