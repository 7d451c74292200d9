package parquet

import (
	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/event"
)

// row puts the columns' next values together as JSON.
type row struct {
	out []byte
	// invalid is set if a text is not UTF-8, and tooLong if out was cut.
	invalid, tooLong bool
}

func (r *row) field(f *field) error {
	if f.shape == leaf && !f.repeated {
		return r.leaf(f)
	}
	if f.optional || f.repeated {
		first, err := f.columns[0].need()
		if err != nil {
			return err
		}
		if first.DefinitionLevel() < f.definition {
			return r.absent(f)
		}
	}
	if f.repeated {
		return r.repetitions(f)
	}
	return r.value(f)
}

// absent writes a null, or an empty list or map, for which each column holds one value.
func (r *row) absent(f *field) error {
	if f.repeated {
		r.out = append(r.out, f.brackets()...)
	} else {
		r.out = append(r.out, "null"...)
	}
	for _, c := range f.columns {
		if _, err := c.take(); err != nil {
			return err
		}
	}
	return nil
}

func (f *field) brackets() string {
	if f.shape == entry {
		return "{}"
	}
	return "[]"
}

func (r *row) repetitions(f *field) error {
	for separator := f.brackets()[0]; ; separator = ',' {
		r.out = append(r.out, separator)
		if err := r.value(f); err != nil {
			return err
		}
		// A few bytes can spell any number of repetitions.
		r.cut()
		next, err := f.columns[0].peek()
		if next == nil || next.RepetitionLevel() < f.repetition {
			r.out = append(r.out, f.brackets()[1])
			return err
		}
	}
}

func (r *row) cut() {
	if len(r.out) > stream.MaxRecord {
		r.out, r.tooLong = r.out[:stream.MaxRecord], true
	}
}

func (r *row) value(f *field) error {
	switch f.shape {
	case leaf:
		return r.leaf(f)
	case inner:
		return r.field(f.children[0])
	case entry:
		return r.entry(f.children[0], f.children[1])
	}
	separator := byte('{')
	for _, child := range f.children {
		r.out, separator = append(append(r.out, separator), child.key...), ','
		if err := r.field(child); err != nil {
			return err
		}
	}
	r.out = append(r.out, '}')
	return nil
}

func (r *row) leaf(f *field) error {
	value, err := f.columns[0].take()
	if err != nil {
		return err
	}
	if value.DefinitionLevel() < f.definition {
		r.out = append(r.out, "null"...)
	} else {
		f.write(r, value)
	}
	return nil
}

// entry names a member by its key or, if that is no string, by the key's JSON.
func (r *row) entry(key, value *field) error {
	start := len(r.out)
	if err := r.field(key); err != nil {
		return err
	}
	if !r.tooLong && r.out[start] != '"' {
		r.out = event.AppendQuoted(r.out[:start], string(r.out[start:]))
	}
	r.out = append(r.out, ':')
	return r.field(value)
}
