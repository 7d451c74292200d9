package sap

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/snapship/snapship/internal/decode/stream"
)

// layout is the shape of a file's records.
type layout struct {
	Bytes     int  `json:"bytes"`
	BigEndian bool `json:"bigEndian,omitzero"`
}

// unit is the number of bytes in a character.
func (l layout) unit() int {
	if l.Bytes > longRecord {
		return 2
	}
	return 1
}

// clock reads the time of the record that raw starts with. ok says that it is one.
func (l layout) clock(raw []byte) (clock time.Time, ok bool) {
	unit, n := l.unit(), 0
	if len(raw) < timeEnd*unit {
		return clock, false
	}
	if l.BigEndian {
		raw = raw[1:]
	}
	for i := 4; i < timeEnd; i++ {
		digit := raw[i*unit] - '0'
		if digit > 9 {
			return clock, false
		}
		n = n*10 + int(digit)
	}
	month, day, hour, minute, second := time.Month(n/1e8%100), n/1e6%100, n/1e4%100, n/100%100, n%100
	clock = time.Date(n/1e10, month, day, hour, minute, second, 0, time.UTC)
	if clock.Month() != month || hour > 23 || minute > 59 || second > 59 {
		clock = time.Time{}
	}
	// The digits of a record that has slipped by a character give another century.
	return clock, raw[0] > ' ' && (n/1e12 == 19 || n/1e12 == 20)
}

func (l layout) lineEndAt(raw []byte, i int) bool {
	if l.BigEndian {
		i++
	}
	return stream.HasAt(raw, i, "\n") || stream.HasAt(raw, i, "\r")
}

// findLayout goes by the start of a file, after any byte order mark. recordBytes may be 0.
func findLayout(start []byte, recordBytes int) (l layout, err error) {
	if bytes.Contains(bytes.ReplaceAll(start[:min(len(start), 32)], []byte{0}, nil), []byte("SAL_SAP")) {
		return l, errors.New("this is the variable-length audit format of SAP NetWeaver 7.50, which snapship cannot read")
	}
	l = longLayout(start)
	if _, ok := l.clock(start); !ok {
		return l, errors.New("the file does not start with a SAP audit record")
	}
	short := shortRecord * l.unit()
	if l.lineEndAt(start, short) || l.lineEndAt(start, l.Bytes) {
		return l, errors.New("the SAP records have line ends between them: use the file as SAP wrote it, or mode line")
	}
	_, secondIsShort := l.clock(start[min(short, len(start)):])
	if secondIsShort || len(start) == short && recordBytes != l.Bytes || recordBytes == short && len(start) < l.Bytes {
		l.Bytes = short
	}
	if recordBytes != 0 && recordBytes != l.Bytes {
		return l, fmt.Errorf("recordBytes is %d, but the file's records have %d bytes", recordBytes, l.Bytes)
	}
	return l, nil
}

// longLayout has the characters that start shows, and the longer kind of record.
func longLayout(start []byte) layout {
	l := layout{Bytes: longRecord, BigEndian: stream.HasAt(start, 0, "\x00")}
	if l.BigEndian || stream.HasAt(start, 1, "\x00") {
		l.Bytes *= 2
	}
	return l
}

func bomSize(start []byte) int {
	if stream.HasAt(start, 0, "\xff\xfe") || stream.HasAt(start, 0, "\xfe\xff") {
		return 2
	}
	return 0
}
