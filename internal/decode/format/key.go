package format

import (
	"strings"

	"github.com/snapship/snapship/internal/option"
)

// Key is a key under mode, and the flag of cat that has its name in kebab case.
type Key struct {
	Name string
	// Help describes the flag. A word in backquotes names its value.
	Help string
	Read option.Reader
	// Set takes the value of the flag. If it is nil, Read gets that as a single value.
	Set func(flag string) error
	// Value is what to write into a config, in the form of its JSON. It is nil for an unset key.
	Value any
}

// NewKey returns a key with a single value, such as NewKey("sheet", &f.Sheet, option.Text, "...").
func NewKey[T comparable](name string, value *T, read func(*T) option.Reader, help string) Key {
	key := Key{Name: name, Help: help, Read: read(value)}
	if *value != *new(T) {
		key.Value = *value
	}
	return key
}

// DelimiterKey is the key delimiter, whose flag takes \t, \r and \n.
func DelimiterKey(delimiter *string) Key {
	key := NewKey("delimiter", delimiter, option.Text, "the `text` that ends a line or a cell; \\t is a tab")
	key.Set = func(flag string) error {
		*delimiter = strings.NewReplacer(`\t`, "\t", `\r`, "\r", `\n`, "\n").Replace(flag)
		return nil
	}
	return key
}

// NoKeys is embedded by a format that has no settings.
type NoKeys struct{}

// Keys returns none.
func (NoKeys) Keys() []Key { return nil }

// Validate has nothing to check.
func (NoKeys) Validate() error { return nil }
