package ndjson

import (
	"time"

	"github.com/snapship/snapship/internal/sink"
)

// clock writes the member @timestamp in RFC 3339. It keeps the text up to the hour, which
// most records share with the one before, since the calendar is the slow part.
type clock struct {
	hour int64
	text []byte
}

func (c *clock) append(dst []byte, t time.Time) []byte {
	second := (t.Unix()%3600 + 3600) % 3600
	if hour := t.Unix() - second; c.text == nil || hour != c.hour {
		c.hour, c.text = hour, t.UTC().AppendFormat(append(appendKey(c.text[:0], sink.KeyTimestamp), '"'), "2006-01-02T15:")
	}
	dst = append(append(dst, c.text...), byte('0'+second/600), byte('0'+second/60%10), ':', byte('0'+second/10%6), byte('0'+second%10))
	if nanos := t.Nanosecond(); nanos > 0 {
		fraction, n := [...]byte{'.', 9: 0}, 0
		for i := 9; i > 0; i, nanos = i-1, nanos/10 {
			if fraction[i] = byte('0' + nanos%10); n == 0 && fraction[i] != '0' {
				n = i + 1
			}
		}
		dst = append(dst, fraction[:n]...)
	}
	return append(dst, 'Z', '"')
}
