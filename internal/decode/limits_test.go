package decode

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/event"
)

// repeated is an endless stream of one text.
type repeated struct {
	text string
	at   int
}

func (r *repeated) Read(p []byte) (int, error) {
	n := copy(p, r.text[r.at:])
	r.at = (r.at + n) % len(r.text)
	return n, nil
}

// huge is a pipe that has size bytes of filler between two texts.
func huge(before, filler string, size int64, after string) Input {
	middle := io.LimitReader(&repeated{text: strings.Repeat(filler, 1<<16/len(filler))}, size)
	return Input{Size: -1, Open: func(int64) (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader(before), middle, strings.NewReader(after))), nil
	}}
}

func wantFault(t *testing.T, got result, text string) {
	t.Helper()
	if !isFault(got.err) || !strings.Contains(got.err.Error(), text) {
		t.Errorf("got %v, want a Fault with %q", got.err, text)
	}
}

func TestGigabyteLineIsOneRejectInFlatMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := read(t, huge("a\n", "x", 1<<30, "\nb"), Options{}, event.Position{})
	runtime.ReadMemStats(&after)
	equal(t, got.summary(), []string{"a", "!" + rejectTooLong, "b"})
	equal(t, got.lines(), []int64{1, 2, 3})
	if used := after.TotalAlloc - before.TotalAlloc; used > 2*maxRecord {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestRecordsPastTheLimit(t *testing.T) {
	check := func(opts Options, before, filler, after string, want ...string) {
		t.Run(string(opts.Mode), func(t *testing.T) {
			t.Parallel()
			equal(t, read(t, huge(before, filler, maxRecord, after), opts, event.Position{}).summary(), want)
		})
	}
	line := strings.Repeat("x", 1023) + "\n"
	check(Options{Mode: Block, BeginsWith: "^A"}, "A1\nA2\n", line, "A3", "A1", "!"+rejectTooLong, "A3")
	check(Options{Mode: Block, BeginsWith: "^A"}, "A1\nA2", "x", "\nmore\nA3", "A1", "!"+rejectTooLong, "A3")
	check(Options{Mode: Text}, "x", line, "", "!"+rejectTooLong)
	check(Options{Mode: CSV}, "a,b\n1,", "x", "\n3,4", "a,b", "!"+rejectTooLong, "3,4")
	check(Options{Mode: JSON}, `[1,"`, "x", `",2]`, "1", "!"+rejectLongJSON, "2")
}

func TestXMLLimits(t *testing.T) {
	t.Parallel()
	rows := Options{Mode: XML, Record: "r"}
	got := read(t, huge("<t><r>", `<a b="" c="" d="" e=""/>`, 24*(maxXMLNodes/5+1), "</r><r>next</r></t>"), rows, event.Position{})
	equal(t, got.summary(), []string{"!" + rejectXMLNodes, "next"})
	wantFault(t, read(t, huge("<r>", "=", 1<<40, ""), rows, event.Position{}), "500000 equals signs")
}

func TestLargeXZWindowIsRefused(t *testing.T) {
	_, samples := compressedSamples(t)
	data := []byte(samples["xz"])
	header := data[12 : 12+4*(int(data[12])+1)]
	header[bytes.Index(header, []byte("\x21\x01"))+2] = 36 // LZMA2's code for 1 GiB
	binary.LittleEndian.PutUint32(header[len(header)-4:], crc32.ChecksumIEEE(header[:len(header)-4]))
	wantFault(t, read(t, input("", data), Options{}, event.Position{}), "window above the limit")
}

func TestBombIsRefused(t *testing.T) {
	check := func(size, unpacked int64, refused bool) {
		t.Helper()
		content := layer{strings.NewReader("a"), "zstd", &source{Input: Input{Size: size}, unpacked: unpacked}}
		if _, err := io.ReadAll(content); isFault(err) != refused {
			t.Errorf("%d bytes after %d gave %v", size, unpacked, err)
		}
	}
	check(100, freeExpansion-1, false)
	check(100, freeExpansion, true)
	check(1<<20, 19_000<<20, false)
	check(1<<20, 21_000<<20, true)
}

func TestArchiveLimits(t *testing.T) {
	t.Parallel()
	wantFault(t, read(t, huge("PK\x03\x04", "x", 1<<40, ""), Options{}, event.Position{}), "limit of 32 MiB")

	u := unpacker{source: &source{}, members: maxMembers - 1, yield: func(file, error) bool { return true }}
	err := u.unwrap(strings.NewReader(tarred(t, "a", "", "b", "")), file{})
	wantFault(t, result{err: err}, fmt.Sprint("more members than the limit of ", maxMembers))
}
