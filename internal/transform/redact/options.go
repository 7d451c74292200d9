// Package redact is the step that masks or hashes personal data and credentials: whole fields,
// what a pattern matches, and what its detectors find. Of transform it imports only step.
package redact

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/transform/step"
)

// minKey is the length below which a key could be found by trying all.
const minKey = 16

// The ways to replace a value.
const (
	mask   = "mask"
	hashed = "hash"
)

// Options say what to replace, where, and with what.
type Options struct {
	Detect  []string `json:"detect,omitzero"`
	Pattern string   `json:"pattern,omitzero"`
	// Fields narrow the search. With nothing to search for, they are replaced whole.
	Fields []string `json:"fields,omitzero"`
	// Optional lets a file lack the fields.
	Optional bool   `json:"optional,omitzero"`
	With     string `json:"with,omitzero"`
	// Key never leaves the config that it was read from.
	Key option.Template `json:"-"`
}

// Type implements step.Options.
func (*Options) Type() string { return "redact" }

// Keys implements step.Options.
func (o *Options) Keys() option.Keys {
	var names []string
	for _, d := range detectors {
		names = append(names, d.name)
	}
	return option.Keys{
		"detect":   option.List(&o.Detect, func(name *string) option.Reader { return option.Choice(name, names...) }),
		"pattern":  option.Pattern(&o.Pattern),
		"fields":   option.List(&o.Fields, option.Text),
		"optional": option.Boolean(&o.Optional),
		"with":     option.Choice(&o.With, mask, hashed),
		"key":      option.Credential(&o.Key),
	}
}

// rules are compiled Options.
type rules struct {
	detectors []detector
	pattern   *step.Pattern
	selector  *step.Selector // nil for all fields
	// key is nil for masks, and points to nil until the key is loaded.
	key *atomic.Pointer[string]
}

// Compile implements step.Options.
func (o *Options) Compile(patterns *step.Patterns) (compiled step.Step, err error) {
	switch {
	case len(o.Detect) == 0 && o.Pattern == "" && len(o.Fields) == 0:
		return compiled, errors.New("redact needs detect, pattern or fields")
	case o.With == hashed && !o.Key.Exists():
		return compiled, errors.New(`with: hash needs a key, such as key: "${PSEUDONYM_KEY}"`)
	case o.With != hashed && (o.Key.Exists() || o.With != "" && o.With != mask):
		return compiled, errors.New("key and `with: hash` go together; the other choice is `with: mask`")
	}
	r := new(rules)
	compiled = step.Step{Name: o.Type(), Private: true, For: r.start}
	for _, name := range o.Detect {
		i := slices.IndexFunc(detectors, func(d detector) bool { return d.name == name })
		if i < 0 {
			return compiled, fmt.Errorf("detect: %.40q is unknown", name)
		}
		r.detectors = append(r.detectors, detectors[i])
	}
	if o.Pattern != "" {
		if r.pattern, err = patterns.Compile(o.Pattern); err != nil {
			return compiled, fmt.Errorf("pattern: %w", err)
		}
	}
	if len(o.Fields) > 0 {
		if compiled.Fields, r.selector, err = step.Select(o.Fields, o.Optional); err != nil {
			return compiled, fmt.Errorf("fields: %w", err)
		}
	}
	if o.With == hashed {
		r.key, compiled.Secret = new(atomic.Pointer[string]), o.Key
		compiled.Load = func(ctx context.Context, store option.SecretStore) error { return r.loadKey(ctx, store, o.Key) }
	}
	return compiled, nil
}

func (r *rules) loadKey(ctx context.Context, store option.SecretStore, from option.Template) error {
	if r.key.Load() != nil {
		return nil
	}
	if store == nil && from.Secrets() != nil {
		return from.At.Errorf("this command reads no secrets")
	}
	x := option.Expander{Store: store}
	get := x.Secret(from)
	if x.Err != nil {
		return x.Err
	}
	key, err := get(ctx, false)
	switch {
	case err != nil:
		return fmt.Errorf("the key of redact: %w", err)
	case len(key) < minKey:
		return from.At.Errorf("is too short: use %d characters or more, such as the output of `openssl rand -hex 32`", minKey)
	}
	r.key.Store(&key)
	return nil
}
