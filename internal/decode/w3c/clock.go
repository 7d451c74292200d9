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
	// day is the start of the date that was last read, which most rows repeat.
	day     time.Time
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
		c.day, c.dayText = day, append(c.dayText[:0], date...)
	}
	var since time.Duration
	for i, unit := range [...]time.Duration{time.Hour, time.Minute, time.Second} {
		if i == 2 && len(clock) == 0 {
			break
		}
		if i > 0 && (len(clock) == 0 || clock[0] != ':') {
			return time.Time{}, false
		}
		clock = clock[min(i, 1):]
		if len(clock) < 2 || clock[0]-'0' > 5 || clock[1]-'0' > 9 {
			return time.Time{}, false
		}
		since, clock = since+time.Duration((clock[0]-'0')*10+clock[1]-'0')*unit, clock[2:]
	}
	fraction, ok := cells.Fraction(clock)
	return c.day.Add(since + fraction), ok && since < 24*time.Hour
}
