package faulttest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/filter"
)

// kind is the word in a record that decides its fate.
type kind string

const (
	plain  kind = "plain"
	alpha  kind = "alpha"  // the first config filters it
	beta   kind = "beta"   // the second does
	noise  kind = "noise"  // both do; it is long, so that a file spans frames and marks
	bulky  kind = "bulky"  // the platform answers 413, until it is mended
	poison kind = "poison" // a platform that looks at events refuses it, until it is mended
	toxic  kind = "toxic"  // every platform refuses it without blaming it, until it is mended
	huge   kind = "huge"   // it is over maxEventSize
	broken kind = "broken" // it is no JSON
)

const (
	requestLimit = 3000
	maxEventSize = 6000
)

func (k kind) padding() string {
	return strings.Repeat("x", map[kind]int{noise: 150_000, bulky: requestLimit, huge: maxEventSize}[k])
}

// The configs, in the order in which they are deployed.
const (
	noSources = iota
	firstConfig
	secondConfig
)

// The sources. The second config takes the first line of "logs" for a preamble,
// which shifts the number of every record.
const (
	logs   = "logs"
	tables = "tables"
	strict = "strict"
)

func (w *world) sources(config int) map[string]ingest.Source {
	if config == noSources {
		return nil
	}
	common := ingest.Source{Settings: ingest.Settings{Decode: decode.Options{Mode: decode.Auto}, LineNumbers: true}}
	for _, p := range w.platforms {
		common.Sinks = append(common.Sinks, p.name)
	}
	common.Transform.Steps = transform.Steps{&filter.Regex{Mode: filter.Exclude, Pattern: string(noise)}, &filter.Regex{Mode: filter.Exclude, Pattern: string(filteredBy(config))}}
	withPreamble, checked := common, common
	withPreamble.Decode.PreambleLines = new(config - firstConfig)
	checked.AllOrNothing, checked.Ordered = true, true
	return map[string]ingest.Source{logs: withPreamble, tables: common, strict: checked}
}

func filteredBy(config int) kind { return map[int]kind{firstConfig: alpha, secondConfig: beta}[config] }

// file is a file version, and what is in it.
type file struct {
	drop.File
	name    string
	content []byte
	records []kind
	// firstLine is the line of records[0].
	firstLine int
	// external is set if another tool puts it in the bucket, and cut if its gzip data breaks off.
	external, cut bool
	// onDisk is set if a writer that stalls leaves it to a watcher, and written once that writer has finished.
	onDisk  bool
	written atomic.Bool
}

func (w *world) newFile(extension string, records int) *file {
	f := &file{name: fmt.Sprint("f", len(w.files), extension), firstLine: 1, cut: strings.HasSuffix(extension, ".cut.gz")}
	source, kinds := logs, []kind{alpha, alpha, beta, beta}
	if w.oneIn(3) {
		kinds = append(kinds, noise)
	}
	switch {
	case extension == ".csv":
		source, f.content, f.firstLine = tables, []byte("id,kind,padding\n"), 2
	case extension == ".jsonl":
		kinds = append(kinds, broken)
	case !f.cut && w.oneIn(5):
		source = strict
	}
	if source != strict && w.oneIn(2) {
		kinds = append(kinds, bulky, poison, huge)
	}
	if source != strict && w.oneIn(3) {
		kinds = append(kinds, toxic)
	}
	for n := range records {
		k := plain
		if n > 2 && w.oneIn(3) {
			k = pick(w.dice, kinds...)
		}
		f.records = append(f.records, k)
		f.content = append(f.content, spell(extension, f.recordID(n), k)...)
	}
	if strings.HasSuffix(extension, ".gz") {
		f.content = compress(f.content, f.cut)
	}
	f.File = droptest.File("/"+f.name, f.content)
	if extension == ".segment" {
		f.followsOn()
	} else {
		f.external = !w.local && w.oneIn(3)
		f.File, _ = droptest.Large(f.Path, f.content) // so that its SHA-256 is computed through all the faults
		f.Hashed = nil
	}
	f.Source = source
	w.files = append(w.files, f)
	return f
}

// followsOn makes f a later segment of a followed file.
func (f *file) followsOn() {
	const offset, lines = 1000, 50
	f.File = droptest.File(f.Path, append(make([]byte, offset), f.content...))
	f.Stream, f.Offset, f.Size, f.firstLine = "s", offset, int64(len(f.content)), lines+1
	f.Start = event.Position{Offset: offset, Records: lines, Lines: lines, Head: json.RawMessage(`{"v":1}`)}
}

func (f *file) recordID(n int) string { return fmt.Sprintf("%s#%03d", f.name, n) }

func spell(extension, id string, k kind) string {
	format := "%s %s %s\n"
	switch {
	case k == broken:
		format = `{"id":"%s","kind":%s%s}` + "\n"
	case extension == ".jsonl":
		format = `{"id":"%s","kind":"%s","padding":"%s"}` + "\n"
	case extension == ".csv":
		format = "%s,%q,%s\r\n"
	}
	return fmt.Sprintf(format, id, k, k.padding())
}

func compress(content []byte, cut bool) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(content)
	if cut {
		_, _ = w.Write([]byte("half a rec"))
		_ = w.Flush()
	} else {
		_ = w.Close()
	}
	return packed.Bytes()
}

// pass is the sending of a file under one generation.
type pass struct {
	// config is that of its first claim, which fixes the framing. mixed is set if it was
	// also claimed under the other, whose filters then applied.
	config int
	mixed  bool
	// mended is set if its rejects have been offered to the mended platform.
	mended bool
}

type fate int

const (
	preamble fate = iota
	filtered
	rejected
	delivered
	// filteredOrDelivered depends on the config under which the record had its turn.
	filteredOrDelivered
)

// fate says what must become of a record.
func (to *platform) fate(f *file, p pass, n int) fate {
	switch k := f.records[n]; {
	case n == 0 && p.config == secondConfig && f.Source == logs && f.Stream == "":
		return preamble
	case p.mixed && (k == alpha || k == beta):
		return filteredOrDelivered
	case k == noise || k == filteredBy(p.config):
		return filtered
	case k == huge || k == broken || !p.mended && (k == bulky || k == toxic || k == poison && to.looksAtEvents()):
		return rejected
	}
	return delivered
}
