package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/transform"
)

func (s *source) readTransforms(n option.Node) error {
	for _, item := range n.Items() {
		if err := s.readTransform(item); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) readTransform(n option.Node) error {
	var (
		kind, mode string
		filter     transform.Filter
	)
	given, err := option.Keys{
		"type":       option.Choice(&kind, "static_fields", "regex_filter", "filter"),
		"fields":     option.Named(s.readStaticField),
		"mode":       option.Choice(&mode, "include", "exclude"),
		"pattern":    option.Pattern(&filter.Pattern),
		"expression": option.Text(&filter.Expression),
	}.ReadMembers(n)
	if err != nil {
		return err
	}
	switch kind {
	case "static_fields":
		return given.Fit(n, kind, []string{"fields"})
	case "regex_filter":
		err = given.Fit(n, kind, []string{"mode", "pattern"})
	case "filter":
		err = given.Fit(n, kind, []string{"expression"}, "mode")
	default:
		err = n.Errorf("needs a type: static_fields, regex_filter or filter")
	}
	if err != nil {
		return err
	}
	filter.Exclude = mode == "exclude"
	s.ingest.Transform.Filters = append(s.ingest.Transform.Filters, filter)
	if filter.NeedsFields() {
		s.onFields = given.Get("expression")
	}
	return n.Blame(filter.Validate(), given)
}

// checkFilters refuses an expression that would quietly drop every record.
func (s *source) checkFilters() error {
	if s.onFields.Exists() && !hasFields(s.ingest.Decode) {
		return s.onFields.Errorf("this mode's records are text, whose only field is $.message: set mode, and for CSV its columns")
	}
	return nil
}

func (s *source) readStaticField(n option.Node) error {
	if strings.HasPrefix(n.Key, "@collect.") || n.Key == "@timestamp" {
		return n.Errorf("snapship sets this field itself: choose another name")
	}
	value := option.Template{MayBeEmpty: true}
	if err := value.Read(n); err != nil {
		return err
	}
	if s.fields == nil {
		s.fields = map[string]option.Template{}
	}
	s.fields[n.Key] = value
	return nil
}

func (s *source) staticFields(x *option.Expander) map[string]string {
	if s.fields == nil {
		return nil
	}
	fields := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		fields[name] = x.Text(s.fields[name])
	}
	return fields
}

func readTimestamp(opts *transform.Timestamp, given *option.Members) option.Reader {
	return func(n option.Node) (err error) {
		*given, err = option.Keys{
			"field":   option.Text(&opts.Field),
			"pattern": option.Pattern(&opts.Pattern),
			"format":  option.Text(&opts.Format),
		}.ReadMembers(n)
		if err == nil && opts.Field == "" && opts.Pattern == "" {
			err = n.Errorf("needs a field or a pattern")
		}
		return err
	}
}

func (s *source) checkTime(timestamp option.Members) error {
	opts, decoding := s.ingest.Transform, s.ingest.Decode
	if _, err := transform.New(opts); err != nil {
		return s.at.Blame(err, timestamp, s.members)
	}
	if field := opts.Timestamp.Field; field != "" && field != "message" && field != "$.message" && !hasFields(decoding) {
		return timestamp.Refuse("this mode's records are text, with no fields: use pattern, or set mode", "field")
	}
	if timestamp == nil && !mayBeSAP(decoding) {
		return s.members.Refuse("has nothing to apply to: set timestamp, to say where a record's time is", "timezone")
	}
	return nil
}

func hasFields(opts decode.Options) bool {
	return opts.Header || opts.Columns != nil || mayBeSAP(opts) || opts.Mode == decode.JSON || opts.Mode == decode.XML
}

func mayBeSAP(opts decode.Options) bool { return opts.Mode == decode.SAP || opts.Mode == decode.Auto }
