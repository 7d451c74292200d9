// Package timestamp is the last step of every chain: it reads a record's time, and holds it
// against since and until. Of transform it imports only step.
package timestamp

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/transform/step"
)

var (
	errNoTime    = errors.New("the record has no time where the source's timestamp looks for it")
	errTimeRange = errors.New("the record's time is outside the years 1 to 9999")
)

// Options say where a record states its time, and how.
type Options struct {
	// Field names a field; empty is the whole record.
	Field string `json:"field,omitzero"`
	// Pattern picks the time out of the text: its first group, or else its match.
	Pattern string `json:"pattern,omitzero"`
	// Format is a strftime format, rfc3339 (the default), unix or unix_ms.
	Format string `json:"format,omitzero"`
}

// IsZero reports whether nothing is set.
func (o Options) IsZero() bool { return o == Options{} }

// Keys read the config's timestamp into o.
func (o *Options) Keys() option.Keys {
	return option.Keys{"field": option.Text(&o.Field), "pattern": option.Pattern(&o.Pattern), "format": option.Text(&o.Format)}
}

// stamp is the compiled step.
type stamp struct {
	field        *step.Field
	pattern      *step.Pattern
	parse        timeParser // nil if the records' text states no time
	zone         *time.Location
	since, until time.Time
}

// Compile returns the zero Step if there is nothing to do. An error starts with the key that is wrong.
func (o Options) Compile(patterns *step.Patterns, timezone string, since, until time.Time) (compiled step.Step, err error) {
	s := &stamp{since: since, until: until}
	if s.zone, err = loadZone(timezone); err == nil && !o.IsZero() {
		err = s.compile(o, patterns)
	}
	const needsTime = "%s needs the time of each record: set timestamp, or timezone in mode sap"
	switch timed := s.parse != nil || s.zone != nil; {
	case err != nil:
		return compiled, err
	case !timed && !since.IsZero():
		return compiled, fmt.Errorf(needsTime, "since")
	case !timed && !until.IsZero():
		return compiled, fmt.Errorf(needsTime, "until")
	case !until.IsZero() && !since.Before(until):
		return compiled, errors.New("until must be later than since")
	case !timed:
		return compiled, nil
	case s.field != nil:
		compiled.Fields = []*step.Field{s.field}
	}
	compiled.Name, compiled.For = "timestamp", func(file step.File) step.Func {
		return func(rec *event.Record) bool { return s.apply(rec, file.Modified) }
	}
	return compiled, nil
}

func (s *stamp) compile(o Options, patterns *step.Patterns) (err error) {
	if o.Field == "" && o.Pattern == "" {
		return errors.New("timestamp needs a field or a pattern")
	}
	if o.Field != "" {
		if s.field, err = step.FieldNamed(o.Field); err != nil {
			return fmt.Errorf("field: %w", err)
		}
	}
	if o.Pattern != "" {
		if s.pattern, err = patterns.Compile(o.Pattern); err != nil {
			return fmt.Errorf("pattern: %w", err)
		}
	}
	s.parse, err = newParser(o.Format, s.zone)
	return err
}

func (s *stamp) apply(rec *event.Record, modified time.Time) (keep bool) {
	bounded := !s.since.IsZero() || !s.until.IsZero()
	var err error
	switch {
	case s.parse != nil:
		rec.Time, err = s.read(step.ViewOf(rec), modified)
	case !rec.Clock.IsZero():
		rec.Time, err = place(rec.Clock, s.zone)
	case bounded && rec.Time.IsZero():
		err = errNoTime
	}
	switch {
	case err == nil:
	case bounded && rec.Time.IsZero():
		rec.Reject = err.Error()
		return true
	default:
		rec.AddMark(err.Error())
	}
	return (s.since.IsZero() || !rec.Time.Before(s.since)) && (s.until.IsZero() || rec.Time.Before(s.until))
}

func (s *stamp) read(r step.View, modified time.Time) (time.Time, error) {
	text := r.Text
	if s.field != nil {
		found := s.field.In(r)
		if text = found.Raw; found.Type == gjson.String || found.Type == gjson.Null {
			text = found.Str
		}
	}
	if s.pattern != nil {
		text = firstGroup(s.pattern, text)
	}
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, errNoTime
	}
	t, err := s.parse(text, modified)
	// RFC 3339 has no other years, and the very first instant means "no time".
	const endOf9999 = 253402300799
	if t.Unix() > endOf9999 || t.Before(time.Time{}) || t.IsZero() && err == nil {
		return time.Time{}, errTimeRange
	}
	return t.UTC(), err
}

// firstGroup returns the first group that took part in the match, or else the match.
func firstGroup(pattern *step.Pattern, text string) string {
	spans := pattern.FindStringSubmatchIndex(text)
	if spans == nil {
		return ""
	}
	for i := 2; i < len(spans); i += 2 {
		if spans[i] >= 0 {
			return text[spans[i]:spans[i+1]]
		}
	}
	return text[spans[0]:spans[1]]
}
