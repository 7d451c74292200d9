package w3c

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/decode/cells"
	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/event"
)

// clock reads the time of a row.
type clock struct {
	// The columns, or -1: a date and a time, or both in one.
	date, time, both int
	local            bool
	// day is the epoch second of the date that was last read, which most rows repeat.
	day     int64
	dayText []byte
}

func clockOf(h header) clock {
	find := func(names ...string) int {
		return slices.IndexFunc(h.Fields, func(field string) bool { return slices.Contains(names, strings.ToLower(field)) })
	}
	return clock{date: find("date"), time: find("time"), both: find("date-time", "datetime"), local: h.Local}
}

// stamp sets the time of rec, if the header has one.
func (c *clock) stamp(rec *event.Record, r *row) {
	var (
		t  time.Time
		ok bool
	)
	switch {
	case c.date >= 0 && c.time >= 0:
		t, ok = c.read(r.value(c.date), r.value(c.time))
	case c.both >= 0:
		t, ok = c.readBoth(r.value(c.both))
	default:
		return
	}
	switch {
	case !ok:
		rec.AddMark(format.MarkNoTime)
	case c.local:
		rec.Clock = t
	default:
		rec.Time = t
	}
}

func (c *clock) readBoth(value []byte) (time.Time, bool) {
	const date = len(time.DateOnly)
	if len(value) > date {
		if t, ok := c.read(value[:date], bytes.TrimSuffix(value[date+1:], []byte("Z"))); ok {
			return t, true
		}
	}
	t, err := time.Parse(time.RFC3339, string(value))
	return t, err == nil
}

// read takes a time of day as HH:MM, HH:MM:SS or HH:MM:SS.fraction.
func (c *clock) read(date, clock []byte) (_ time.Time, ok bool) {
	if len(date) == 0 || !bytes.Equal(date, c.dayText) {
		day, err := time.Parse(time.DateOnly, string(date))
		if err != nil {
			return day, false
		}
		c.day, c.dayText = day.Unix(), append(c.dayText[:0], date...)
	}
	hour, minute, second, rest := sexagesimal(clock, 0), sexagesimal(clock, len("HH:")), 0, clock[min(len(clock), len("HH:MM")):]
	if len(rest) > 0 {
		second, rest = sexagesimal(clock, len("HH:MM:")), clock[min(len(clock), len("HH:MM:SS")):]
	}
	fraction, ok := cells.Fraction(rest)
	return time.Unix(c.day+int64(hour*3600+minute*60+second), int64(fraction)).UTC(), ok && hour|minute|second >= 0 && hour < 24
}

// sexagesimal reads two digits below 60, which stand at the start or after a colon, or returns -1.
func sexagesimal(clock []byte, at int) int {
	if len(clock) < at+2 || at > 0 && clock[at-1] != ':' || clock[at]-'0' > 5 || clock[at+1]-'0' > 9 {
		return -1
	}
	return int(clock[at]-'0')*10 + int(clock[at+1]-'0')
}
