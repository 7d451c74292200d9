//go:build unix

package upgrade_test

import (
	"archive/zip"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The files that the first release leaves, by SOURCE/NAME.
var (
	finished = []string{"done/a.log.1", "done/b.log.gz", "deleted/a.log", "rejects/a.jsonl"}
	failed   = []string{"cut/a.log.gz", "utf16/a.log"}
	skipped  = []string{"old/a.log", "existing/a.log"}
	halfSent = []string{"csv/a.csv", "lines/a.log", "gzip/a.log.gz", "block/a.log", "json/a.json", "xml/a.xml", "sap/a.AUD", "zip/a.zip"}
	followed = []string{"log/app.log", "rotated/app.log", "table/today.csv"}
	// later are written after the upgrade.
	later = []string{"done/c.log", "existing/b.log"}
)

func in(state string, files ...[]string) map[string]string {
	states := map[string]string{}
	for _, file := range slices.Concat(files...) {
		states[file] = state
	}
	return states
}

func join(parts ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

const (
	header    = "id;status;at\n"
	goodJSON  = "{\"id\":1}\n{\"id\":4}\n"
	utf16Text = "one\ntwo\n"
)

var largeJSON = `{"id":3,"text":"` + strings.Repeat("x", 2000) + "\"}\n"

// records numbers the records from first to last. Number 150 is the one that the sink holds up.
func records(format string, first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		id := fmt.Sprint("n", n)
		if n == 150 {
			id = "nHELD"
		}
		fmt.Fprintf(&text, format, id)
	}
	return text.String()
}

// rows has two rows for each number, of which the filter keeps one.
func rows(first, last int) string {
	return records("%[1]s;503;2026-03-01 10:00\n%[1]s;200;2026-03-01 10:01\n", first, last)
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func zipped(namesAndTexts ...string) string {
	var packed strings.Builder
	w := zip.NewWriter(&packed)
	for member := range slices.Chunk(namesAndTexts, 2) {
		to, _ := w.Create(member[0])
		_, _ = io.WriteString(to, member[1])
	}
	_ = w.Close()
	return packed.String()
}

func utf16LE(ascii string) string { return strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }

// writeBeforeUpgrade writes what the first release finds.
func (h *host) writeBeforeUpgrade() {
	h.drop("done/a.log.1", "one\ntwo\n", 2)
	h.drop("done/b.log.gz", gzipped("three\n"), 1)
	h.drop("deleted/a.log", "one\n", 1)
	h.write("rejects/a.jsonl", strings.Replace(goodJSON, "\n", "\n{\"id\":oops}\n"+largeJSON, 1))
	h.expect("rejects/a.jsonl", goodJSON, 2)

	h.write("cut/a.log.gz", gzipped("one\ntwo\n")+gzipped("lost\n")[:11])
	h.expect("cut/a.log.gz", "one\ntwo\n", 2)
	h.write("utf16/a.log", utf16LE(utf16Text))

	h.write("existing/a.log", "skipped\n")
	h.write("old/a.log", "skipped\n")
	must(h.t, os.Chtimes(h.path("old/a.log"), time.Time{}, time.Now().AddDate(-1, 0, 0)))

	lines := records("%s\n", 1, 300)
	h.drop("csv/a.csv", "Report;;\n\n"+header+rows(1, 300), 290)
	h.drop("lines/a.log", lines, 300)
	h.drop("gzip/a.log.gz", gzipped(lines), 300)
	h.drop("block/a.log", utf16LE(records("%s\n  at main\n", 1, 300)), 300)
	h.drop("json/a.json", `{"data":{"items":[`+records(`{"id":"%s"},`, 1, 299)+`{"id":"last"}]}}`+"\n", 300)
	h.drop("xml/a.xml", "<rows>"+records("<row id=%q/>\n", 1, 300)+"</rows>\n", 300)
	h.drop("sap/a.AUD", utf16LE(records("2AU120260302081455000471100012Dcerp-01  %-160s", 1, 300)), 300)
	h.drop("zip/a.zip", zipped("first.log", records("%s\n", 1, 20), "second.csv", header+rows(100, 200)), 222)

	h.write("log/app.log", "one\ntwo\nhal")
	h.write("rotated/app.log", "one\n")
	h.write("table/today.csv", header+rows(1, 300))
}

// writeDuringUpgrade is what happens to the files while neither build runs.
func (h *host) writeDuringUpgrade() {
	// A finished file is rotated and compressed, and another gets a new ctime. Neither is new.
	info, err := os.Stat(h.path("done/a.log.1"))
	must(h.t, err)
	h.write("done/a.log.2.gz", gzipped("one\ntwo\n"))
	must(h.t, os.Chtimes(h.path("done/a.log.2.gz"), time.Time{}, info.ModTime()))
	must(h.t, os.Remove(h.path("done/a.log.1")))
	must(h.t, os.Chmod(h.path("done/b.log.gz"), 0o640))
	h.drop("done/c.log", "four\n", 1)
	h.drop("existing/b.log", "new\n", 1)

	h.write("log/app.log", "f\nfour\n")
	h.expect("log/app.log", "one\ntwo\nhalf\nfour\n", 4)
	h.write("rotated/app.log", "three\n")
	h.expect("rotated/app.log", "one\ntwo\nthree\n", 3)
	must(h.t, os.Rename(h.path("rotated/app.log"), h.path("rotated/app.log.1")))
	h.drop("rotated/app.log", "four\n", 1)
	h.write("table/today.csv", rows(306, 310))
	h.expect("table/today.csv", header+rows(1, 310), 310)
}

// wantHalfSent guards the test itself: the first release must have stopped inside these files.
func (h *host) wantHalfSent(receipts map[string][]row) {
	h.t.Helper()
	for _, file := range append(slices.Clone(halfSent), "table/today.csv") {
		if r := receipts[file][0]; r["delivered"] == 0.0 || r["state"] != "waiting" {
			h.t.Errorf("%s is not half sent: %v", file, r)
		}
	}
}

// wantCounted checks the receipts' counts against the events that had to arrive.
func (h *host) wantCounted(receipts map[string][]row) {
	h.t.Helper()
	delivered := 0
	for file, rows := range receipts {
		for _, r := range rows {
			count := func(key string) int { n, _ := r[key].(float64); return int(n) }
			if count("read") != count("delivered")+count("filtered")+count("rejected") {
				h.t.Errorf("the counts of %s do not add up: %v", file, r)
			}
			delivered += count("delivered")
		}
	}
	if delivered != len(h.want) {
		h.t.Errorf("the receipts count %d delivered events, want %d", delivered, len(h.want))
	}
}

func (h *host) wantAfterRead() {
	h.t.Helper()
	for file, want := range map[string]bool{"in/deleted/a.log": false, "in/lines/a.log": false, "in/csv/a.csv": false, "archive/a.csv": true} {
		if _, err := os.Stat(filepath.Join(h.dir, file)); (err == nil) != want {
			h.t.Errorf("%s: exists is %t, want %t", file, err == nil, want)
		}
	}
}

// fixConfig mends what made utf16/a.log fail, and one record of rejects/a.jsonl too large.
func (h *host) fixConfig() {
	h.configure("encoding: UTF-8", "encoding: UTF-16LE", "maxEventSize: 1KiB", "maxEventSize: 3KiB")
	h.expect("utf16/a.log", utf16LE(utf16Text), 2)
	h.expect("rejects/a.jsonl", largeJSON, 1)
}
