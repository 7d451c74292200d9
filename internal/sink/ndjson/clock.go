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
	if c.text == nil || uint64(t.Unix()-c.hour) >= 3600 {
		c.hour, c.text = t.Unix()-(t.Unix()%3600+3600)%3600, t.UTC().AppendFormat(append(appendKey(c.text[:0], sink.KeyTimestamp), '"'), "2006-01-02T15:")
	}
	inHour := uint32(t.Unix() - c.hour)
	minute, second := &thousands[inHour/60], &thousands[inHour%60]
	dst = append(append(dst, c.text...), minute[1], minute[2], ':', second[1], second[2])
	if nanos := uint32(t.Nanosecond()); nanos > 0 {
		// Three digits at a time, and then without the zeros at the end.
		milli, micro, nano := &thousands[nanos/1e6], &thousands[nanos/1e3%1e3], &thousands[nanos%1e3]
		dst = append(dst, '.', milli[0], milli[1], milli[2], micro[0], micro[1], micro[2], nano[0], nano[1], nano[2])
		if nanos%1e3 == 0 {
			dst = dst[:len(dst)-len(nano)]
		}
		for dst[len(dst)-1] == '0' {
			dst = dst[:len(dst)-1]
		}
	}
	return append(dst, 'Z', '"')
}

// thousands holds each number below a thousand in three digits.
var thousands = func() (digits [1000][3]byte) {
	for n := range digits {
		digits[n] = [3]byte{byte('0' + n/100), byte('0' + n/10%10), byte('0' + n%10)}
	}
	return digits
}()
