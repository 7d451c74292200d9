package config

import (
	"math"

	"go.yaml.in/yaml/v4"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/option"
)

// readMode takes a mapping, or only the type. Which keys fit which type is decode's to say.
func readMode(opts *decode.Options, given *option.Members) option.Reader {
	return func(n option.Node) (err error) {
		kind := option.Choice(&opts.Mode, decode.Modes()...)
		if n.YAML.Kind == yaml.ScalarNode && !n.IsNull() {
			return kind(n)
		}
		*given, err = option.Keys{
			"type":          kind,
			"delimiter":     option.Text(&opts.Delimiter),
			"columns":       readColumns(opts),
			"beginsWith":    option.Pattern(&opts.BeginsWith),
			"continuesWith": option.Pattern(&opts.ContinuesWith),
			"recordBytes":   option.Integer(&opts.RecordBytes, 1, math.MaxInt32),
			"records":       option.Text(&opts.Records),
			"record":        option.Text(&opts.Record),
		}.ReadMembers(n)
		return err
	}
}

// readColumns takes a mapping, or for short `header` or a list of names.
func readColumns(opts *decode.Options) option.Reader {
	return func(n option.Node) error {
		kind := "list"
		readKind, readNames := option.Choice(&kind, "header", "list"), option.List(&opts.Columns, columnName)
		var err error
		switch n.YAML.Kind {
		case yaml.ScalarNode:
			err = readKind(n)
		case yaml.SequenceNode:
			err = readNames(n)
		default:
			err = option.Keys{"type": readKind, "names": readNames}.Read(n)
		}
		switch opts.Header = kind == "header"; {
		case err != nil:
			return err
		case opts.Header && opts.Columns != nil:
			return n.Errorf("names belong to type list, not to header")
		case !opts.Header && opts.Columns == nil:
			return n.Errorf("needs `type: header`, or `type: list` with names")
		}
		return nil
	}
}

// columnName may be empty, for an unnamed column.
func columnName(into *string) option.Reader {
	return func(n option.Node) (err error) {
		*into, err = n.Scalar()
		return err
	}
}
