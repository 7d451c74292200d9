package unpack_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/decode/unpack"
	"github.com/snapship/snapship/internal/event"
)

// noise is an even number of bytes of lines that do not compress well.
func noise(size int) string {
	var text strings.Builder
	for random := rand.New(rand.NewPCG(1, 2)); text.Len() < size; {
		fmt.Fprintf(&text, "%016x%015x\n", random.Uint64(), random.Uint64()>>4)
	}
	return text.String()
}

// compressedSamples holds the lines "line 1" to "line 200" in each format.
func compressedSamples(t testing.TB) (lines []string, samples map[string]string) {
	for i := range 200 {
		lines = append(lines, fmt.Sprint("line ", i+1))
	}
	text := strings.Join(lines, "\n") + "\n"
	samples = map[string]string{"gzip": decodetest.Gzipped(text), "zstd": decodetest.Zstded(text)}
	for format, name := range map[string]string{"bzip2": "lines.bz2", "xz": "lines.xz"} {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		samples[format] = string(data)
	}
	return lines, samples
}

func TestCompression(t *testing.T) {
	check := decodetest.Checker(t, "x.log", decode.Options{})
	lines, samples := compressedSamples(t)
	for format, data := range samples {
		check(data, lines...)
		check(data+data, slices.Concat(lines, lines)...)
		if !unpack.Compressed([]byte(data[:10])) {
			t.Errorf("%s is not seen as compressed", format)
		}
	}
	check(decodetest.Gzipped("a\n")+decodetest.Gzipped("b\n"), "a", "b")
	check(decodetest.Gzipped(decodetest.Zstded("a")), "a")
	check("\x50\x2a\x4d\x18\x01\x00\x00\x00x"+decodetest.Zstded("a"), "a")
	check("BZh9 is text\n", "BZh9 is text")
	decodetest.Checker(t, "x.gz", decode.Options{})("plain\n", "plain")
	decodetest.Checker(t, "x.csv.gz", decode.Options{Mode: decode.Auto})(decodetest.Gzipped("\uFEFF\"id\",x\n1,2\n"), `{"id":"1","x":"2"}`)

	damaged := []byte(decodetest.Gzipped("a\nb"))
	damaged[len(damaged)-5]++
	check(string(damaged), "a", decodetest.Fault("checksum"))
	check("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00", decodetest.Fault("window above the limit"))
	nested := "a"
	for range 5 + 1 {
		check(nested, "a")
		nested = decodetest.Gzipped(nested)
	}
	check(nested, decodetest.Fault("nested deeper"))
}

func TestInflate(t *testing.T) {
	lines, samples := compressedSamples(t)
	want := strings.Join(lines, "\n") + "\n"
	samples["plain"] = want
	for format, data := range samples {
		r, err := unpack.Inflate(strings.NewReader(data))
		if err != nil {
			t.Fatal(format, err)
		}
		got, err := io.ReadAll(r)
		if err != nil || string(got) != want || r.Close() != nil {
			t.Errorf("%s: got %.20q, %v", format, got, err)
		}
	}
}

func TestEveryCutIsAFault(t *testing.T) {
	lines, samples := compressedSamples(t)
	text := strings.Join(lines, "\n") + "\n"
	samples["zip"], samples["tar"] = decodetest.Zipped(t, "a", text), decodetest.Tarred(t, "a", text)
	samples["second zstd frame"] = decodetest.Zstded("") + samples["zstd"]
	for format, data := range samples {
		from, to, step := 10, len(data), 1
		if format == "tar" {
			from, to, step = 512, to-512, 16 // one block of the end mark is enough
		}
		for size := from; size < to; size += step {
			got := decodetest.Read(t, decodetest.Input("", []byte(data[:size])), decode.Options{}, event.Position{})
			if format == "second zstd frame" && size == len(decodetest.Zstded("")) {
				continue
			}
			if !decodetest.IsFault(got.Err) || !strings.Contains(got.Err.Error(), "cut short") {
				t.Fatalf("%s cut at %d of %d: %v", format, size, len(data), got.Err)
			}
			for i, rec := range got.Records {
				if string(rec.Data) != lines[i] {
					t.Fatalf("%s cut at %d: record %q", format, size, rec.Data)
				}
			}
		}
	}
}

func TestCutGzipGivesItsWholeRecordsAndThePlace(t *testing.T) {
	data := decodetest.Gzipped(noise(200 << 10))
	got := decodetest.Read(t, decodetest.Input("", []byte(data[:60000])), decode.Options{}, event.Position{})
	want := fmt.Sprintf("after record %d: the gzip data is cut short, at byte 60000", len(got.Records))
	if len(got.Records) < 3000 || got.Err.Error() != want || len(got.Records[len(got.Records)-1].Data) != 31 {
		t.Errorf("got %d records and %v", len(got.Records), got.Err)
	}
}

func TestArchives(t *testing.T) {
	check := decodetest.Checker(t, "drop", decode.Options{Mode: decode.Auto})
	for _, pack := range []func(testing.TB, ...string) string{decodetest.Zipped, decodetest.Tarred} {
		two := pack(t, "a.csv", "id,x\n1,2\n", "dir/", "", "__MACOSX/._a.csv", "\x00\x05\x16\x07", "dir/b.CSV", "n;m\n\n3;4")
		got := check(two, `a.csv: {"id":"1","x":"2"}`, `dir/b.CSV: {"n":"3","m":"4"}`)
		decodetest.Equal(t, got.Lines(), []int64{2, 3})
		check(decodetest.Gzipped(two), `a.csv: {"id":"1","x":"2"}`, `dir/b.CSV: {"n":"3","m":"4"}`)
		check(pack(t, "in.zip", decodetest.Zipped(t, "a.json.gz", decodetest.Gzipped("[{}]")), "b", "b"), "in.zip/a.json.gz: {}", "b: b")
		check(pack(t, "a.pdf", "%PDF-1.7", "b", "b"), "a.pdf: !the member is a PDF document, not text", "b: b")
		check(pack(t, "a", "a", "b.xml", "<b>"), "a: a", decodetest.Fault(`member "b.xml"`))
	}
	check(decodetest.Zipped(t))
	check(decodetest.Zipped(t, "M\x81ller", "a"), "Müller: a")
	check(decodetest.Tarred(t, "a", "a")+decodetest.Tarred(t, "b", "b"), "a: a", decodetest.Fault("after the end of the tar"))

	encrypted := []byte(decodetest.Zipped(t, "a", "a"))
	encrypted[bytes.Index(encrypted, []byte("PK\x01\x02"))+8] |= 1
	check(string(encrypted), decodetest.Fault("encrypted"))
}

func TestLargeZipIsOpenedOnlyAFewTimes(t *testing.T) {
	var members []string
	for i := range 50 {
		members = append(members, fmt.Sprint(i), noise(8<<10))
	}
	data, opened := decodetest.Zipped(t, members...), 0
	in := decodetest.Through(decodetest.Input("", []byte(data)), func(r io.Reader) io.Reader { opened++; return r })
	if got := decodetest.Read(t, in, decode.Options{}, event.Position{}); got.Err != nil || len(got.Records) != 50*256 || opened > 5 {
		t.Errorf("%d records, opened %d times, %v", len(got.Records), opened, got.Err)
	}
	in.Size, opened = -1, 0
	if got := decodetest.Read(t, in, decode.Options{}, event.Position{}); got.Err != nil || len(got.Records) != 50*256 || opened != 1 {
		t.Errorf("from a pipe: %d records, opened %d times, %v", len(got.Records), opened, got.Err)
	}
}

func TestZipOfOverlappingMembersIsRefused(t *testing.T) {
	data := decodetest.Zipped(t, "a", noise(64<<10))
	directory, end := strings.LastIndex(data, "PK\x01\x02"), strings.LastIndex(data, "PK\x05\x06")
	tail := []byte(data[end:])
	tail[8], tail[10], tail[12] = 5, 5, byte(5*(end-directory))
	bomb := data[:directory] + strings.Repeat(data[directory:end], 5) + string(tail)
	if got := decodetest.Read(t, decodetest.Input("", []byte(bomb)), decode.Options{}, event.Position{}); !decodetest.IsFault(got.Err) || !strings.Contains(got.Err.Error(), "overlapping") {
		t.Errorf("got %d records and %v", len(got.Records), got.Err)
	}
}

func FuzzUnpack(f *testing.F) {
	_, samples := compressedSamples(f)
	seeds := []string{decodetest.Zipped(f, "a.csv", "a,b\n1,2\n", "b.json", "[1]"), decodetest.Tarred(f, "a.gz", decodetest.Gzipped("a"))}
	decodetest.Fuzz(f, []decode.Options{{Mode: decode.Auto}}, slices.Concat(seeds, []string{samples["gzip"], samples["zstd"], samples["bzip2"], samples["xz"]})...)
}

func TestLargeXZWindowIsRefused(t *testing.T) {
	_, samples := compressedSamples(t)
	data := []byte(samples["xz"])
	header := data[12 : 12+4*(int(data[12])+1)]
	header[bytes.Index(header, []byte("\x21\x01"))+2] = 36 // LZMA2's code for 1 GiB
	binary.LittleEndian.PutUint32(header[len(header)-4:], crc32.ChecksumIEEE(header[:len(header)-4]))
	decodetest.WantFault(t, decodetest.Read(t, decodetest.Input("", data), decode.Options{}, event.Position{}), "window above the limit")
}

func TestLargeZipInAnArchiveGoesThroughATemporaryFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	in := decodetest.Input("", []byte(decodetest.Tarred(t, "in.zip", decodetest.Zipped(t, "a", strings.Repeat(" ", 5<<20)+"\nb"))))
	decodetest.Read(t, in, decode.Options{}, event.Position{}).Want(t, "in.zip/a: b")
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
	t.Setenv("TMPDIR", dir+"/missing")
	if got := decodetest.Read(t, in, decode.Options{}, event.Position{}); got.Err == nil || decodetest.IsFault(got.Err) {
		t.Errorf("without a directory: %v", got.Err)
	}
}

func TestWaitingFilesHoldNoWindow(t *testing.T) {
	_, samples := compressedSamples(t)
	for format, data := range samples {
		var (
			readers       []*decode.Reader
			before, after runtime.MemStats
		)
		for i := range 40 {
			r, err := decode.Open(decodetest.Input("", []byte(data)), decode.Options{}, event.Position{})
			if err == nil {
				defer r.Close()
				_, err = r.Next()
			}
			if readers = append(readers, r); err != nil {
				t.Fatal(format, err)
			}
			if i == 9 { // every worker has its windows by now
				runtime.GC()
				runtime.ReadMemStats(&before)
			}
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		if each := (int64(after.HeapAlloc) - int64(before.HeapAlloc)) / int64(len(readers)-10); each > 300<<10 {
			t.Errorf("%s: each file holds %d bytes", format, each)
		}
	}
}

// A small stream is decompressed ahead, but only so far, and a large one not at all.
func TestStreamsOfEverySize(t *testing.T) {
	for _, content := range []string{strings.Repeat(strings.Repeat(" ", 1<<20)+"\n", 65), noise(200 << 10), noise(3 << 20)} {
		data := decodetest.Zstded(content + "last")
		got := decodetest.Read(t, decodetest.Input("", []byte(data)), decode.Options{}, event.Position{})
		got.Want(t, strings.Fields(content+"last")...)
		decodetest.WantFault(t, decodetest.Read(t, decodetest.Input("", []byte(data[:len(data)-9])), decode.Options{}, event.Position{}), "cut short")
	}
}
