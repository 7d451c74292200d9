package decode

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/decode/unpack"
)

const (
	proposalHead    = 32 << 10
	proposalMembers = 16
)

// Propose replaces mode auto by the mode that the content of an input shows, where its
// extension would choose another. The first members of an archive must agree on it.
func Propose(in Input, opts Options) (Options, error) {
	if err := opts.Validate(); err != nil || opts.Mode != Auto {
		return opts, err
	}
	source := unpack.Source{Size: in.Size, Open: in.Open}
	defer source.Close()
	var proposals []Options
	for f, err := range source.Files() {
		if err != nil || len(proposals) == proposalMembers {
			break // reading the file tells what is wrong with it
		}
		proposals = append(proposals, opts.propose(f, cmp.Or(f.Member, in.Name)))
	}
	if len(proposals) == 0 || slices.ContainsFunc(proposals, func(o Options) bool { return o != proposals[0] }) {
		return opts, source.Err()
	}
	return proposals[0], source.Err()
}

func (o Options) propose(f unpack.File, name string) Options {
	charset, _ := text.Named(o.Encoding) // the options are valid
	raw := f.Content.Peek(proposalHead)
	decoder, bom := charset.Decoder(raw)
	start := format.Start{Raw: raw, Text: bytes.TrimLeft(decoder.Append(nil, raw[len(bom):]), "\x00"), Whole: len(raw) < proposalHead}

	byExtension, _ := o.forFile(name)
	best, toBeat := o, format.Unlikely
	if byExtension != modes[0].name {
		toBeat = format.Likely
	}
	for _, m := range modes {
		candidate, fit := m.make(), format.Unlikely
		if f.Kind != "" {
			fit = format.Certain.If(candidate.Traits().Kind == f.Kind)
		} else if detector, ok := candidate.(format.Detector); ok {
			fit = detector.Detect(start)
		}
		if fit <= toBeat || m.name == byExtension {
			continue
		}
		if assumer, ok := candidate.(format.Assumer); ok {
			assumer.Assume()
		}
		// What the user has set wins, and rules out a format that does not have it.
		proposal := Options{Mode: m.name, Encoding: o.Encoding, PreambleLines: o.PreambleLines, Keys: string(joinObjects([]byte(keysOf(candidate)), []byte(o.Keys)))}
		if proposal.Validate() == nil {
			proposal.Keys = keysOf(proposal.format(m))
			best, toBeat = proposal, fit
		}
	}
	return best
}
