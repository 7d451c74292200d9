package transform

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"

	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/transform/step"
)

// Private reports whether a step removes data that must not leave the host.
func (c *Chain) Private() bool { return c.private }

// Secrets returns the config's values that Load reads.
func (c *Chain) Secrets() (secrets []option.Template) {
	for _, s := range c.stages {
		if s.Secret.Exists() {
			secrets = append(secrets, s.Secret)
		}
	}
	return secrets
}

// Load reads the steps' secrets, unless that was done for this chain or the one that it was
// made from. Until then, such a step rejects every record.
func (c *Chain) Load(ctx context.Context, store option.SecretStore) error {
	return c.load(ctx, store, option.Template.Exists)
}

// CheckSecrets is Load for those of the chosen secrets that lie in no store.
func (c *Chain) CheckSecrets(chosen func(option.Template) bool) error {
	return c.load(context.Background(), nil, func(t option.Template) bool { return chosen(t) && t.Secrets() == nil })
}

func (c *Chain) load(ctx context.Context, store option.SecretStore, chosen func(option.Template) bool) error {
	for _, s := range c.stages {
		if s.Load == nil || !chosen(s.Secret) {
			continue
		}
		if err := s.Load(ctx, store); err != nil {
			return err
		}
	}
	return nil
}

// AsApplied returns o as it travels with records that its steps have run on. It names each step
// by a digest, since a filter or pattern may spell out the very data that must stay on the host.
func (o Options) AsApplied() Options {
	for _, opts := range o.Steps {
		o.Applied = append(o.Applied, digest(opts))
	}
	o.Steps = nil
	return o
}

func digest(opts step.Options) string {
	sum := sha256.Sum256([]byte(encode(opts)))
	return hex.EncodeToString(sum[:8])
}

// quoted matches what a message cites from a file: text in quotes, even if that was cut, or an XML tag or entity.
var quoted = regexp.MustCompile(`"(?:\\.|[^"\\])*(?:"|\\?$)|<[^>]*>|&[^ ;]*;`)

// Censor returns a reader's message without what it quotes from the file, if the chain is private.
func (c *Chain) Censor(message string) string {
	if !c.private {
		return message
	}
	return quoted.ReplaceAllStringFunc(message, func(text string) string {
		if len(text) <= len(`"\t"`) || text == "&amp;" { // a delimiter, or advice
			return text
		}
		return `"..."`
	})
}

// Unconfirmed reports whether a field that must be removed has not been seen yet, in a header or
// a record. Its name may be misspelt, so nothing may be sent.
func (c *Chain) Unconfirmed() bool {
	for _, s := range c.stages {
		if s.Private && slices.ContainsFunc(s.lookups, func(l step.Lookup) bool { return !l.Found && !l.Optional }) {
			return true
		}
	}
	return false
}

// CheckConfirmed is for the end of a file that is still Unconfirmed. It reports a field that
// must be removed, and that none of the records which came to its step had.
func (c *Chain) CheckConfirmed() error {
	for _, s := range c.stages {
		for _, l := range s.lookups {
			if s.Private && l.Missed && !l.Found && !l.Optional {
				return fmt.Errorf("%s needs the field %q, which no record has%s; if a file may lack it, set `optional: true`", s.Name, l.Field, l.Advice)
			}
		}
	}
	return nil
}

// checkCopies refuses to remove a field that a step copied out of another, and to leave that other.
func (c *Chain) checkCopies() error {
	for i, s := range c.stages {
		if !s.Copies {
			continue
		}
		if err := checkCopy(s, c.stages[i+1:]); err != nil {
			return err
		}
	}
	return nil
}

func checkCopy(s stage, later []stage) (err error) {
	original, made := s.Fields[0], s.Columns([]string{})
	for _, next := range later {
		covers := slices.ContainsFunc(next.Fields, func(f *step.Field) bool { return f.Holds(original) })
		switch {
		case next.Private && (covers || next.Fields == nil), covers && next.Columns != nil && !next.Copies:
			return nil
		case !next.Private:
			continue
		}
		for _, f := range next.Fields {
			if f.CheckColumns(made) == nil || made == nil && s.lacks(f) != nil {
				err = fmt.Errorf("transforms: %s removes %q, but its value is also in %q, which %s keeps: drop or redact that field too", next.Name, f, original, s.Name)
			}
		}
	}
	return err
}
