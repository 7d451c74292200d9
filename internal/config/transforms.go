package config

import (
	"errors"
	"slices"

	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/secret"
	"github.com/snapship/snapship/internal/transform"
	"github.com/snapship/snapship/internal/transform/fields"
	"github.com/snapship/snapship/internal/transform/timestamp"
)

func (s *source) readTransforms(n option.Node) error {
	s.fields = fields.Static{}
	steps := &s.ingest.Transform.Steps
	for _, item := range n.Items() {
		if err := steps.Read(item, s.fields); err != nil {
			return err
		}
		if len(*steps) > len(s.steps) {
			s.steps = append(s.steps, item)
		}
	}
	return nil
}

func readTimestamp(opts *timestamp.Options, given *option.Members) option.Reader {
	return func(n option.Node) (err error) {
		if *given, err = opts.Keys().ReadMembers(n); err == nil && len(opts.Field) == 0 && opts.Pattern == "" {
			err = n.Errorf("needs a field or a pattern")
		}
		return err
	}
}

// checkTransforms holds the steps and the time against each other and against the mode.
func (s *source) checkTransforms(stamp option.Members) error {
	decoding := s.ingest.Decode
	chain, err := transform.New(s.ingest.Transform)
	if err != nil {
		return s.at.Blame(err, stamp, s.members)
	}
	s.chain = chain
	if err := chain.CheckSecrets(option.Template.IsLiteral); err != nil {
		return err
	}
	switch place, err := chain.CheckText(); {
	case decoding.HasFields(), err == nil:
	case place < len(s.steps):
		return s.steps[place].Errorf("%v", err)
	case errors.Is(err, transform.ErrText):
		return stamp.Refuse("this mode's records are text, with no fields: use pattern, or set mode", "field")
	default:
		return stamp.Refuse(err.Error(), "field")
	}
	if stamp == nil && s.ingest.Transform.Timezone == "" && !decoding.HasTime() {
		return s.members.Refuse("needs the time of each record: set timestamp, or timezone in mode sap", "since", "until")
	}
	if stamp == nil && !decoding.HasClock() {
		return s.members.Refuse("has nothing to apply to: set timestamp, to say where a record's time is", "timezone")
	}
	return nil
}

// CheckKeys checks the steps' secrets, as far as that takes no network.
func (c *Config) CheckKeys() error {
	for _, s := range c.sources {
		if err := s.chain.CheckSecrets(option.Template.Exists); err != nil {
			return err
		}
	}
	return nil
}

// deployedKeys returns the steps' secrets that the functions may need. One that only an edge host
// can read is no fault, since that host runs the step.
func (c *Config) deployedKeys() (needed []option.Template, _ error) {
	for _, s := range c.sources {
		external := slices.ContainsFunc(c.externalSources(), func(e *source) bool { return e.at.Key == s.at.Key })
		for _, key := range s.chain.Secrets() {
			switch refs := key.Secrets(); {
			case refs == nil && key.IsLiteral():
				return nil, key.At.Errorf("must come from a variable or a secret: the config is bundled with the functions")
			case external, refs != nil && !key.HasVariables() && refs[0].Service != secret.File:
				needed = append(needed, key)
			}
		}
	}
	return needed, nil
}
