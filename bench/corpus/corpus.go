// Package corpus writes the benchmark's inputs. The same size always gives the same bytes.
package corpus

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Kind is one shape of file.
type Kind struct {
	// File is a name whose extension says how to read it.
	File       string
	head, tail string
	record     func(*world) string
	encoding   encoding.Encoding
}

var utf16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)

// The kinds that are made up.
var (
	Logs   = Kind{File: "app.log", record: (*world).logLine}
	Blocks = Kind{File: "traces.log", record: (*world).block}
	CJK    = Kind{File: "cjk.log", record: (*world).cjkLine}
	Long   = Kind{File: "long.log", record: (*world).longLine}
	Short  = Kind{File: "short.log", record: func(w *world) string { return fmt.Sprintf("%s %011d\n", w.user(), w.n) }}

	CSV     = Kind{File: "export.csv", head: csvHeader, record: (*world).csvRow}
	Latin   = Kind{File: "latin.csv", head: csvHeader, record: (*world).csvRow, encoding: charmap.Windows1252}
	Quoted  = Kind{File: "quoted.csv", head: "id,user,request,note\n", record: (*world).quotedRow}
	Columns = Kind{
		File: "wide.csv", head: wideRow(func(i int) string { return fmt.Sprint("metric_", i) }),
		record: func(w *world) string { return wideRow(func(int) string { return fmt.Sprint(w.skewed(5000)) }) },
	}

	JSONLines = Kind{File: "app.jsonl", record: func(w *world) string { return w.jsonObject() + "\n" }}
	JSONArray = Kind{File: "array.json", head: "[", tail: "]", record: func(w *world) string { return ","[:min(w.n-1, 1)] + w.jsonObject() }}
	XML       = Kind{File: "orders.xml", head: "<orders>\n", tail: "</orders>\n", record: (*world).xmlElement}
	SAP       = Kind{File: "audit.aud", record: (*world).sapRecord, encoding: utf16}
)

// From replaces k's records with the lines of a directory's files of the same extension,
// over and over. Of tables, which differ in their columns, it takes the first. With no such file, k stays.
func (k Kind) From(dir string) (Kind, error) {
	entries, err := os.ReadDir(dir)
	var lines []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != filepath.Ext(k.File) || k.head != "" && lines != nil {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return k, err
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimRight(line, " \r\n"); line != "" {
				lines = append(lines, line+"\n")
			}
		}
	}
	if len(lines) < 2 {
		return k, err
	}
	if k.head != "" {
		k.head, lines = lines[0], lines[1:]
	}
	k.record = func(w *world) string { return lines[w.n%len(lines)] }
	return k, nil
}

// InUTF16 is k as Windows saves it.
func (k Kind) InUTF16() Kind {
	k.File, k.head, k.encoding = "utf16-"+k.File, "\uFEFF"+k.head, utf16
	return k
}

// Write makes files of at least size bytes each in dir, and counts their records and bytes.
func (k Kind) Write(dir string, files int, size int64) (records, bytes int64, err error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return 0, 0, err
	}
	w := newWorld()
	for i := range files {
		name := k.File
		if files > 1 {
			name = fmt.Sprint(i, "-", name)
		}
		written, err := k.write(filepath.Join(dir, name), w, size)
		if err != nil {
			return 0, 0, err
		}
		bytes += written
	}
	return int64(w.n), bytes, nil
}

func (k Kind) write(path string, w *world, size int64) (written int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	put := func(text string) {
		if k.encoding != nil {
			text, _ = k.encoding.NewEncoder().String(text) // the made-up text fits its encoding
		}
		_, _ = out.WriteString(text) // Flush reports a failure
		written += int64(len(text))
	}
	for put(k.head); written < size; {
		w.tick()
		put(k.record(w))
	}
	put(k.tail)
	return written, errors.Join(out.Flush(), file.Close())
}
