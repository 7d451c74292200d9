package decode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/snapship/snapship/internal/decode/format"
)

// Mode names a format, or is Auto.
type Mode string

// Auto chooses the format by each file's extension.
const Auto Mode = "auto"

type mode struct {
	name Mode
	make func() format.Format
}

// Modes lists every mode.
func Modes() (names []Mode) {
	for _, m := range modes {
		names = append(names, m.name)
	}
	return append(names, Auto)
}

// Options say how to read a source's files. The zero value reads lines of UTF-8.
// They are stored in the ledger as one flat JSON object, so the names must not change.
type Options struct {
	Mode Mode `json:"mode,omitzero"`
	// Encoding is an IANA or WHATWG name. A byte order mark overrides it.
	Encoding string `json:"encoding,omitzero"`
	// PreambleLines are skipped. If it is nil, the titles above a table are found by their shape.
	PreambleLines *int `json:"preambleLines,omitzero"`
	// Legacy is set for a file whose records the first release has numbered. Its checkpoint and
	// its rejects hold only if the file is cut by that release's rules.
	Legacy bool `json:"-"`
	// Keys are the format's own settings: empty, or a JSON object whose members are sorted.
	Keys string `json:"-"`
}

// commonOptions is Options without its methods.
type commonOptions Options

// MarshalJSON puts the members of Keys beside the others.
func (o Options) MarshalJSON() ([]byte, error) {
	common, err := json.Marshal(commonOptions(o))
	return joinObjects(common, []byte(o.Keys)), err
}

// UnmarshalJSON takes every member that is not common to all formats as one of Keys.
func (o *Options) UnmarshalJSON(stored []byte) error {
	var keys members
	err := cmp.Or(json.Unmarshal(stored, (*commonOptions)(o)), json.Unmarshal(stored, &keys))
	for _, common := range []string{"mode", "encoding", "preambleLines"} {
		delete(keys, common)
	}
	o.Keys = keys.String()
	return err
}

// members are those of a JSON object.
type members map[string]json.RawMessage

func (m members) String() string {
	if len(m) == 0 {
		return ""
	}
	object, _ := json.Marshal(m) // the values have been parsed
	return string(object)
}

// keysOf returns Options.Keys for the settings of some formats.
func keysOf(formats ...format.Format) string {
	var all members
	for _, f := range formats {
		object, _ := json.Marshal(f) // settings are plain data
		_ = json.Unmarshal(object, &all)
	}
	return all.String()
}

// joinObjects returns a JSON object with the members of two. The second may be missing.
func joinObjects(a, b []byte) []byte {
	switch {
	case len(b) <= len("{}"):
		return a
	case len(a) <= len("{}"):
		return b
	}
	return slices.Concat(a[:len(a)-1], []byte(","), b[1:])
}

// with returns m's format with those of keys that it knows.
func (m mode) with(keys string) (format.Format, error) {
	f := m.make()
	if keys == "" {
		return f, nil
	}
	return f, json.Unmarshal([]byte(keys), f)
}

// candidates are the modes that the options can choose for a file. The caller must not change them.
func (o Options) candidates() []mode {
	switch i := slices.IndexFunc(modes, func(m mode) bool { return m.name == cmp.Or(o.Mode, modes[0].name) }); {
	case i >= 0:
		return modes[i : i+1]
	case o.Mode != Auto:
		return nil
	case o.Legacy:
		return slices.DeleteFunc(slices.Clone(autoModes), func(m mode) bool { return m.make().Traits().Kind != "" })
	}
	return autoModes
}

// autoModes are the default mode and those that have extensions. Every file is held against them.
var autoModes, extensionsOf = func() (auto []mode, extensions map[Mode][]string) {
	extensions = map[Mode][]string{}
	for i, m := range modes {
		extensions[m.name] = m.make().Traits().Extensions
		if i == 0 || extensions[m.name] != nil {
			auto = append(auto, m)
		}
	}
	return auto, extensions
}()

// forFile decides mode auto by the file's extension. The options must be valid.
func (o Options) forFile(name string) (Mode, format.Format) {
	candidates, ext := o.candidates(), extension(name)
	chosen := candidates[max(0, slices.IndexFunc(candidates, func(m mode) bool { return slices.Contains(extensionsOf[m.name], ext) }))]
	return chosen.name, o.format(chosen)
}

func (o Options) format(m mode) format.Format {
	f, _ := m.with(o.Keys) // Validate reports the error
	if assumer, ok := f.(format.Assumer); ok && o.Mode == Auto {
		assumer.Assume()
	}
	return f
}

// extension is in lower case, and lies under any compression suffix.
func extension(name string) string {
	parts := strings.Split(strings.ToLower(name), ".")
	for _, ext := range slices.Backward(parts[1:]) {
		if !slices.Contains([]string{"gz", "gzip", "zst", "zstd", "bz2", "xz"}, ext) {
			return ext
		}
	}
	return ""
}

// may reports whether a format that the options can choose has a trait.
func (o Options) may(trait func(format.Traits) bool) bool {
	return slices.ContainsFunc(o.candidates(), func(m mode) bool { return trait(o.format(m).Traits()) })
}

// CanFollow returns an error unless a file can be read with these options while it grows.
func (o Options) CanFollow() error {
	if o.may(func(t format.Traits) bool { return t.Follow }) {
		return nil
	}
	return fmt.Errorf("mode %s needs type file_snapshot: such a file cannot be read as it grows", o.Mode)
}

// HasFields reports whether records can be objects.
func (o Options) HasFields() bool { return o.may(func(t format.Traits) bool { return t.Fields }) }

// HasClock reports whether records can state a time without a zone.
func (o Options) HasClock() bool { return o.may(func(t format.Traits) bool { return t.Clock }) }

// NeedsZone reports whether the records of every file state a time, but never its zone.
func (o Options) NeedsZone() bool { return o.Mode != Auto && o.HasClock() && !o.HasTime() }

// HasTime reports whether records can state a time with its zone.
func (o Options) HasTime() bool { return o.may(func(t format.Traits) bool { return t.Time }) }

// EndsAtNextRecord reports whether only the start of the next record shows that one is whole.
func (o Options) EndsAtNextRecord() bool {
	return o.may(func(t format.Traits) bool { return t.EndsAtNextRecord })
}
