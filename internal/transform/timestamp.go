package transform

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errNoTime    = errors.New("the record has no time where the source's timestamp looks for it")
	errTimeRange = errors.New("the record's time is outside the years 1 to 9999")
)

// stamp is a compiled Timestamp.
type stamp struct {
	field   *field
	pattern *regexp.Regexp
	parse   timeParser
}

// A timeParser may return a time together with an error, if the time is in doubt.
type timeParser func(text string, modified time.Time) (time.Time, error)

func newStamp(opts Timestamp, zone *time.Location) (s *stamp, err error) {
	if opts.Field == "" && opts.Pattern == "" {
		return nil, errors.New("timestamp needs a field or a pattern")
	}
	s = new(stamp)
	if opts.Field != "" {
		if s.field, err = fieldNamed(opts.Field); err != nil {
			return nil, fmt.Errorf("field: %w", err)
		}
	}
	if opts.Pattern != "" {
		if s.pattern, err = regexp.Compile(opts.Pattern); err != nil {
			return nil, fmt.Errorf("pattern: %w", err)
		}
	}
	switch strings.ToLower(opts.Format) {
	case "", "rfc3339":
		s.parse = rfc3339(zone)
	case "unix":
		s.parse = epoch(time.Second, errors.New("the record's time is not in epoch seconds; for milliseconds the format is unix_ms"))
	case "unix_ms":
		s.parse = epoch(time.Millisecond, errors.New("the record's time is not in epoch milliseconds; for seconds the format is unix"))
	default:
		s.parse, err = newStrftime(opts.Format, zone)
	}
	return s, err
}

func (s *stamp) read(r record, modified time.Time) (time.Time, error) {
	text := r.text
	if s.field != nil {
		v, _ := s.field.in(r)
		text = v.text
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
func firstGroup(pattern *regexp.Regexp, text string) string {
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

// rfc3339 also takes what databases write: a space for the T, a short offset or none.
func rfc3339(zone *time.Location) timeParser {
	errFormat := errors.New("the record's time is not in RFC 3339 form; set the timestamp's format")
	// By the length of the offset.
	withT := map[int]string{0: "2006-01-02T15:04:05", 1: time.RFC3339, 3: "2006-01-02T15:04:05Z07", 5: "2006-01-02T15:04:05Z0700", 6: time.RFC3339}
	withSpace := map[int]string{}
	for n, layout := range withT {
		withSpace[n] = strings.Replace(layout, "T", " ", 1)
	}
	return func(text string, _ time.Time) (time.Time, error) {
		if len(text) < len(time.DateTime) {
			return time.Time{}, errFormat
		}
		layouts := withT
		if text[len(time.DateOnly)] == ' ' {
			layouts = withSpace
		}
		offset := strings.TrimLeft(text[len(time.DateTime):], ".,0123456789")
		t, err := time.Parse(layouts[len(offset)], text)
		switch {
		case err != nil:
			return time.Time{}, errFormat
		case offset == "":
			return place(t, zone)
		}
		return t, nil
	}
}

// epoch reads a count of units since 1970, with an exact fraction.
func epoch(unit time.Duration, errFormat error) timeParser {
	// As seconds this is the year 5138 and as milliseconds 1973, so it tells the two apart.
	const divide = 1e11
	perSecond := int64(time.Second / unit)
	return func(text string, _ time.Time) (time.Time, error) {
		if strings.ContainsAny(text, "eE") {
			if f, ok := parseNumber(text); ok {
				text = strconv.FormatFloat(f, 'f', -1, 64)
			}
		}
		whole, fraction, _ := strings.Cut(text, ".")
		n, err := strconv.ParseInt(whole, 10, 64)
		if large := n >= divide || n <= -divide; err != nil || large != (unit == time.Millisecond) {
			return time.Time{}, errFormat
		}
		var rest time.Duration
		for i, weight := 0, unit/10; i < len(fraction); i, weight = i+1, weight/10 {
			if !isDigit(fraction[i]) {
				return time.Time{}, errFormat
			}
			rest += time.Duration(fraction[i]-'0') * weight
		}
		if whole[0] == '-' {
			rest = -rest
		}
		return time.Unix(n/perSecond, n%perSecond*int64(unit)).Add(rest), nil
	}
}
