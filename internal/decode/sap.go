package decode

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/snapship/snapship/internal/event"
)

const (
	sapLong, sapShort = 200, 180 // characters in a record, with and without terminal
	sapPrefix         = 18       // characters up to the end of the time

	rejectSAP = "the record does not start like a SAP audit record; check recordBytes"
)

// sapField is a field's place in characters, and the JSON that leads up to its value.
type sapField struct {
	key        string
	start, end int
}

var sapFields = [...]sapField{
	{`{"version":"`, 0, 1},
	{`","message_id":"`, 1, 4},
	{`","timestamp":"`, 4, 18},
	{`","os_pid":"`, 18, 25},
	{`","sap_pid":"`, 25, 30},
	{`","logon_type":"`, 30, 31},
	{`","sap_pid_hex":"`, 31, 32},
	{`","username":"`, 40, 52},
	{`","transaction":"`, 52, 72},
	{`","report":"`, 72, 112},
	{`","mandant":"`, 112, 115},
	{`","session_id":"`, 115, 116},
	{`","parameters":"`, 116, 180},
	{`","terminal":"`, 180, 200},
}

// sapLayout is the shape of a file's records.
type sapLayout struct {
	Bytes     int  `json:"bytes"`
	BigEndian bool `json:"bigEndian,omitzero"`
}

// unit is the number of bytes in a character.
func (l sapLayout) unit() int {
	if l.Bytes > sapLong {
		return 2
	}
	return 1
}

// clock reads the time of the record that raw starts with. ok says that it is one.
func (l sapLayout) clock(raw []byte) (clock time.Time, ok bool) {
	unit, n := l.unit(), 0
	if len(raw) < sapPrefix*unit {
		return clock, false
	}
	if l.BigEndian {
		raw = raw[1:]
	}
	for i := 4; i < sapPrefix; i++ {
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

func (l sapLayout) lineEndAt(raw []byte, i int) bool {
	if l.BigEndian {
		i++
	}
	return hasAt(raw, i, "\n") || hasAt(raw, i, "\r")
}

func (f *fileReader) startSAP(narrow charset) (framer, error) {
	if !f.resumed {
		if err := f.findSAPLayout(); err != nil {
			return nil, err
		}
	}
	layout := f.head.SAP
	if layout.Bytes == 0 {
		return nil, faultf("this part of the file was cut when the source was not in mode sap")
	}
	f.opts.RecordBytes = layout.Bytes
	s := &sapRecords{raw: f.content, sapLayout: layout}
	switch {
	case layout.BigEndian:
		s.decoder, _ = charset{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2}.decoder(nil)
	case layout.unit() == 2:
		s.decoder, _ = charset{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2}.decoder(nil)
	case narrow.unit == 1:
		s.decoder, _ = narrow.decoder(nil)
	}
	for _, field := range sapFields {
		if field.end*layout.unit() <= layout.Bytes {
			f.columns = append(f.columns, strings.Trim(field.key, `{",:`))
		}
	}
	return s.next, nil
}

func (f *fileReader) findSAPLayout() error {
	w := f.content
	if start := w.peek(2); hasAt(start, 0, "\xff\xfe") || hasAt(start, 0, "\xfe\xff") {
		w.skip(2)
	}
	start := w.peek(sniffSize)
	if bytes.Contains(bytes.ReplaceAll(start[:min(len(start), 32)], []byte{0}, nil), []byte("SAL_SAP")) {
		return faultf("this is the variable-length audit format of SAP NetWeaver 7.50, which snapship cannot read")
	}
	layout := sapLayout{Bytes: sapLong, BigEndian: hasAt(start, 0, "\x00")}
	if layout.BigEndian || hasAt(start, 1, "\x00") {
		layout.Bytes *= 2
	}
	if len(start) == 0 || len(start) < layout.Bytes && !w.ended() && !isFault(w.err) {
		return w.err
	}
	if _, ok := layout.clock(start); !ok {
		return faultf("the file does not start with a SAP audit record")
	}
	short := sapShort * layout.unit()
	if layout.lineEndAt(start, short) || layout.lineEndAt(start, layout.Bytes) {
		return faultf("the SAP records have line ends between them: use the file as SAP wrote it, or mode line")
	}
	if _, ok := layout.clock(start[min(short, len(start)):]); ok || len(start) == short && f.opts.RecordBytes != layout.Bytes || f.opts.RecordBytes == short && len(start) < layout.Bytes {
		layout.Bytes = short
	}
	if f.opts.RecordBytes != 0 && f.opts.RecordBytes != layout.Bytes {
		return faultf("recordBytes is %d, but the file's records have %d bytes", f.opts.RecordBytes, layout.Bytes)
	}
	if size := f.source.Size; f.layers == 0 && size > 0 && !f.source.Growing && (size-w.offset())%int64(layout.Bytes) != 0 {
		return faultf("the size of %d bytes is not a multiple of recordBytes (%d)", size, layout.Bytes)
	}
	f.head.SAP = layout
	return nil
}

// sapRecords frames SAP's security audit log.
type sapRecords struct {
	raw *window
	sapLayout
	// decoder is nil for single bytes in no stated encoding.
	decoder      *decoder
	out, scratch []byte
	narrow       [sapLong]byte
}

func (s *sapRecords) next(rec *event.Record) error {
	raw := s.raw.peek(s.Bytes)
	if len(raw) < s.Bytes {
		if len(raw) > 0 && s.raw.ended() {
			return faultf("the last record is cut short: the size is not a multiple of recordBytes (%d)", s.Bytes)
		}
		return s.raw.err
	}
	s.raw.skip(s.Bytes)
	var ok bool
	if rec.Clock, ok = s.clock(raw); !ok {
		rec.Data, rec.Reject, rec.Clock = readable(s.text(raw)), rejectSAP, time.Time{}
		return nil
	}
	out, unit := s.out[:0], s.unit()
	plain, isPlain := s.plain(raw)
	for i := range sapFields {
		field := &sapFields[i]
		if field.end*unit > len(raw) {
			break
		}
		if out = append(out, field.key...); isPlain {
			out = append(out, trimPadding(plain[field.start:field.end])...)
		} else if out, ok = event.AppendEscaped(out, s.text(raw[field.start*unit:field.end*unit])); !ok {
			rec.Data, rec.Reject = readable(s.text(raw)), rejectEncoding
			return nil
		}
	}
	out = append(out, `"}`...)
	s.out, rec.Data, rec.Object = out, out, true
	return nil
}

// plain returns raw with one byte a character, if it is like nearly all records: ASCII
// that JSON takes as it is.
func (s *sapRecords) plain(raw []byte) (text []byte, ok bool) {
	if text = raw; s.unit() == 2 {
		if text = s.narrow[:len(raw)/2]; narrowASCII(text, raw, s.BigEndian) < len(text) {
			return nil, false
		}
	}
	var odd uint64
	for i := 0; i < len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[min(i, len(text)-8):])
		odd |= word&(ones*0x80) | event.Escapes(word)
	}
	return text, odd == 0
}

// text decodes a field and trims it.
func (s *sapRecords) text(field []byte) []byte {
	if s.decoder != nil {
		s.scratch = slices.Grow(s.scratch[:0], 3*len(field))
		n, _, _ := s.decoder.Transform(s.scratch[:cap(s.scratch)], field, true) // it replaces what it cannot read
		s.decoder.spoil(s.scratch[:n], field)
		field = s.scratch[:n]
	}
	return trimPadding(field)
}

func trimPadding(field []byte) []byte {
	n := len(field)
	for n >= 8 && string(field[n-8:n]) == "        " {
		n -= 8
	}
	for n > 0 && field[n-1]&^' ' == 0 { // a space or a NUL
		n--
	}
	return field[:n]
}
