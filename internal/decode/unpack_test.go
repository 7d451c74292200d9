package decode

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/snapship/snapship/internal/event"
)

func gzipped(text string) string {
	var out strings.Builder
	w, _ := gzip.NewWriterLevel(&out, gzip.HuffmanOnly)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

var zstdEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))

func zstded(text string) string { return string(zstdEncoder.EncodeAll([]byte(text), nil)) }

// zipped and tarred take a name and a content for each member.
func zipped(t failer, members ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for member := range slices.Chunk(members, 2) {
		content, err := w.CreateHeader(&zip.FileHeader{Name: member[0], Method: zip.Deflate * uint16(len(member[1])%2)})
		if err != nil {
			t.Fatalf("zip: %v", err)
		}
		_, _ = io.WriteString(content, member[1])
	}
	_ = w.Close()
	return out.String()
}

func tarred(t failer, members ...string) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/etc/passwd"})
	for member := range slices.Chunk(members, 2) {
		if err := w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))}); err != nil {
			t.Fatalf("tar: %v", err)
		}
		_, _ = io.WriteString(w, member[1])
	}
	_ = w.Close()
	return out.String()
}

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
	samples = map[string]string{"gzip": gzipped(text), "zstd": zstded(text)}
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
	check := checker(t, "x.log", Options{})
	lines, samples := compressedSamples(t)
	for format, data := range samples {
		check(data, lines...)
		check(data+data, slices.Concat(lines, lines)...)
		if !Compressed([]byte(data[:magicSize])) {
			t.Errorf("%s is not seen as compressed", format)
		}
	}
	check(gzipped("a\n")+gzipped("b\n"), "a", "b")
	check(gzipped(zstded("a")), "a")
	check("\x50\x2a\x4d\x18\x01\x00\x00\x00x"+zstded("a"), "a")
	check("BZh9 is text\n", "BZh9 is text")
	checker(t, "x.gz", Options{})("plain\n", "plain")
	checker(t, "x.csv.gz", Options{Mode: Auto})(gzipped("\uFEFF\"id\",x\n1,2\n"), `{"id":"1","x":"2"}`)

	damaged := []byte(gzipped("a\nb"))
	damaged[len(damaged)-5]++
	check(string(damaged), "a", fault("checksum"))
	check("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00", fault("window above the limit"))
	nested := "a"
	for range maxLayers + 1 {
		check(nested, "a")
		nested = gzipped(nested)
	}
	check(nested, fault("nested deeper"))
}

func TestInflate(t *testing.T) {
	lines, samples := compressedSamples(t)
	want := strings.Join(lines, "\n") + "\n"
	samples["plain"] = want
	for format, data := range samples {
		r, err := Inflate(strings.NewReader(data))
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
	samples["zip"], samples["tar"] = zipped(t, "a", text), tarred(t, "a", text)
	samples["second zstd frame"] = zstded("") + samples["zstd"]
	for format, data := range samples {
		from, to, step := magicSize, len(data), 1
		if format == "tar" {
			from, to, step = 512, to-512, 16 // one block of the end mark is enough
		}
		for size := from; size < to; size += step {
			got := read(t, input("", []byte(data[:size])), Options{}, event.Position{})
			if format == "second zstd frame" && size == len(zstded("")) {
				continue
			}
			if !isFault(got.err) || !strings.Contains(got.err.Error(), "cut short") {
				t.Fatalf("%s cut at %d of %d: %v", format, size, len(data), got.err)
			}
			for i, rec := range got.records {
				if string(rec.Data) != lines[i] {
					t.Fatalf("%s cut at %d: record %q", format, size, rec.Data)
				}
			}
		}
	}
}

func TestCutGzipGivesItsWholeRecordsAndThePlace(t *testing.T) {
	data := gzipped(noise(200 << 10))
	got := read(t, input("", []byte(data[:60000])), Options{}, event.Position{})
	want := fmt.Sprintf("after record %d: the gzip data is cut short, at byte 60000", len(got.records))
	if len(got.records) < 3000 || got.err.Error() != want || len(got.records[len(got.records)-1].Data) != 31 {
		t.Errorf("got %d records and %v", len(got.records), got.err)
	}
}

func TestArchives(t *testing.T) {
	check := checker(t, "drop", Options{Mode: Auto})
	for _, pack := range []func(failer, ...string) string{zipped, tarred} {
		two := pack(t, "a.csv", "id,x\n1,2\n", "dir/", "", "__MACOSX/._a.csv", "\x00\x05\x16\x07", "dir/b.CSV", "n;m\n\n3;4")
		got := check(two, `a.csv: {"id":"1","x":"2"}`, `dir/b.CSV: {"n":"3","m":"4"}`)
		equal(t, got.lines(), []int64{2, 3})
		check(gzipped(two), `a.csv: {"id":"1","x":"2"}`, `dir/b.CSV: {"n":"3","m":"4"}`)
		check(pack(t, "in.zip", zipped(t, "a.json.gz", gzipped("[{}]")), "b", "b"), "in.zip/a.json.gz: {}", "b: b")
		check(pack(t, "a.pdf", "%PDF-1.7", "b", "b"), "a.pdf: !the member is a PDF document, not text", "b: b")
		check(pack(t, "a", "a", "b.xml", "<b>"), "a: a", fault(`member "b.xml"`))
	}
	check(zipped(t))
	check(zipped(t, "M\x81ller", "a"), "Müller: a")
	check(tarred(t, "a", "a")+tarred(t, "b", "b"), "a: a", fault("after the end of the tar"))

	encrypted := []byte(zipped(t, "a", "a"))
	encrypted[bytes.Index(encrypted, []byte("PK\x01\x02"))+8] |= 1
	check(string(encrypted), fault("encrypted"))
}

func TestLargeZipIsOpenedOnlyAFewTimes(t *testing.T) {
	var members []string
	for i := range 50 {
		members = append(members, fmt.Sprint(i), noise(8<<10))
	}
	data, opened := zipped(t, members...), 0
	in := through(input("", []byte(data)), func(r io.Reader) io.Reader { opened++; return r })
	if got := read(t, in, Options{}, event.Position{}); got.err != nil || len(got.records) != 50*256 || opened > 5 {
		t.Errorf("%d records, opened %d times, %v", len(got.records), opened, got.err)
	}
	in.Size, opened = -1, 0
	if got := read(t, in, Options{}, event.Position{}); got.err != nil || len(got.records) != 50*256 || opened != 1 {
		t.Errorf("from a pipe: %d records, opened %d times, %v", len(got.records), opened, got.err)
	}
}

func TestZipOfOverlappingMembersIsRefused(t *testing.T) {
	data := zipped(t, "a", noise(64<<10))
	directory, end := strings.LastIndex(data, "PK\x01\x02"), strings.LastIndex(data, "PK\x05\x06")
	tail := []byte(data[end:])
	tail[8], tail[10], tail[12] = 5, 5, byte(5*(end-directory))
	bomb := data[:directory] + strings.Repeat(data[directory:end], 5) + string(tail)
	if got := read(t, input("", []byte(bomb)), Options{}, event.Position{}); !isFault(got.err) || !strings.Contains(got.err.Error(), "overlapping") {
		t.Errorf("got %d records and %v", len(got.records), got.err)
	}
}
