package timestamp

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// A timeParser may return a time together with an error, if the time is in doubt.
type timeParser func(text string, modified time.Time) (time.Time, error)

func newParser(format string, zone *time.Location) (timeParser, error) {
	switch strings.ToLower(format) {
	case "", "rfc3339":
		return rfc3339(zone), nil
	case "unix":
		return epoch(time.Second, errors.New("the record's time is not in epoch seconds; for milliseconds the format is unix_ms")), nil
	case "unix_ms":
		return epoch(time.Millisecond, errors.New("the record's time is not in epoch milliseconds; for seconds the format is unix")), nil
	}
	return newStrftime(format, zone)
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
			if f, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "xX_") {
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

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
