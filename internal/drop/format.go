package drop

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"time"

	"github.com/snapship/snapship/internal/event"
)

// An object is the file as it is, or in zstd's seekable format: an optional frame
// for the label, frames of frameSize raw bytes, and a table of their sizes.
const (
	formatRaw = "1"
	// formatDecoded has a file's finished records in place of the file, always in frames.
	formatDecoded = "2"
	frameSize     = 1 << 20
	// maxFrame is more than zstd makes of frameSize bytes that do not compress.
	maxFrame = frameSize + 4096

	labelMagic    = 0x184D2A50
	tableMagic    = 0x184D2A5E
	seekableMagic = 0x8F92EAB1
	skippableHead = 8
	tableEntry    = 8
	tableFooter   = 9

	// maxInlineLabel leaves room for the other metadata within S3's 2 KB.
	maxInlineLabel = 1900
	maxLabel       = 16 << 20
	maxGap         = 500
)

var (
	sha256Shape = regexp.MustCompile(`^([0-9a-f]{64})?$`)
	xxh3Shape   = regexp.MustCompile(`^([0-9a-f]{32})?$`)
)

// The names of an object's metadata, and the values of metaPacking.
const (
	metaFormat  = "snapship-format"
	metaPacking = "snapship-packing"
	metaLabel   = "snapship-label"

	packedAsIs   = "none"
	packedFrames = "zstd"
)

// damage says why an object cannot be the version that its key names. As that
// version is not to be had, it counts as ErrGone.
type damage string

func damaged(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

func (d damage) Error() string      { return "the object cannot be read: " + string(d) }
func (damage) Is(target error) bool { return target == ErrGone }

// label is what the key does not tell of a file. A URL query keeps any bytes, in
// characters that are safe in a header.
func (f File) label() (string, error) {
	values := url.Values{"path": {f.Path}}
	for name, value := range f.Fields {
		values.Add("field", name)
		values.Add("value", value)
	}
	for name, value := range map[string]string{"sha256": f.SHA256, "xxh3": f.XXH3, "settings": string(f.Settings), "gap": f.Gap} {
		if value != "" {
			values.Set(name, value)
		}
	}
	if f.Resend {
		values.Set("resend", "true")
	}
	if f.Stream != "" {
		start, err := json.Marshal(f.Start)
		if err != nil {
			return "", err
		}
		values.Set("start", string(start))
		values.Set("modified", fmt.Sprint(f.Modified.UnixNano()))
	}
	label := values.Encode()
	if len(label) > maxLabel {
		return "", fmt.Errorf("the path, static fields, settings and header take more than %d bytes", maxLabel)
	}
	return label, nil
}

// readLabel completes f, which holds what the key says.
func (f *File) readLabel(label string, id ID) error {
	values, err := url.ParseQuery(label)
	names, texts := values["field"], values["value"]
	if err != nil || len(names) != len(texts) {
		return damaged("its label is garbled")
	}
	f.Path = values.Get("path")
	if HashPath(f.Path) != id.PathHash {
		return damaged("the path in its label is not the one in its key")
	}
	if len(names) > 0 {
		f.Fields = make(map[string]string, len(names))
	}
	for i, name := range names {
		f.Fields[name] = texts[i]
	}
	f.Resend = values.Has("resend")
	if values.Has("settings") {
		f.Settings = []byte(values.Get("settings"))
	}
	if f.Stream == "" {
		f.SHA256, f.XXH3 = values.Get("sha256"), values.Get("xxh3")
		if !sha256Shape.MatchString(f.SHA256) || !xxh3Shape.MatchString(f.XXH3) {
			return damaged("the sha256 or xxh3 in its label is garbled")
		}
		return nil
	}
	f.Gap = event.Clip(values.Get("gap"), maxGap)
	f.Modified = time.Unix(0, number(values.Get("modified"))).UTC()
	err = json.Unmarshal([]byte(values.Get("start")), &f.Start)
	if err != nil || f.Start.Offset != f.Offset || f.Start.Records < 0 || f.Start.Lines < 0 {
		return damaged("the start in its label is not the one in its key")
	}
	return nil
}

// appendWords adds little-endian 32-bit words, of which all of the framing is made.
func appendWords(to []byte, words ...uint32) []byte {
	for _, word := range words {
		to = binary.LittleEndian.AppendUint32(to, word)
	}
	return to
}

// tableFrame is the skippable frame that ends an object.
func tableFrame(entries []byte) []byte {
	frame := appendWords(nil, tableMagic, uint32(len(entries)+tableFooter))
	frame = appendWords(append(frame, entries...), uint32(len(entries)/tableEntry))
	return appendWords(append(frame, 0), seekableMagic)
}
