package sink

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/event"
)

// The names of an event's own members.
const (
	keyMessage    = "message"
	keyTimestamp  = "@timestamp"
	keyFile       = "@collect.file"
	keyModified   = "@collect.modified"
	keyHost       = "@collect.host"
	keySource     = "@collect.source_name"
	keyGeneration = "@collect.generation"
	keyLine       = "@collect.line"
	keyMember     = "@collect.member"
	keyError      = "@collect.error"
)

// encoder writes the events of one file. All that they share is encoded once.
type encoder struct {
	// hec puts the record in an envelope; otherwise it is flat, with the metadata beside its members.
	hec bool
	// opening comes before the record: HEC's envelope, or a bulk action up to the record's number.
	opening []byte
	// shared is the metadata of the file, each member after a comma.
	shared      []byte
	lineNumbers bool
	// fallbackTime is for sinks that need a time on every event.
	fallbackTime []byte
	names        names
	// invalidNames is set if the shared metadata has bytes that are not UTF-8.
	invalidNames bool
}

func newEncoder(opts Options, meta event.Meta) *encoder {
	e := &encoder{lineNumbers: meta.LineNumbers, shared: make([]byte, 0, 256)}
	e.invalidNames = !utf8.ValidString(meta.Path) || !utf8.ValidString(meta.Host)
	switch opts.Type {
	case LogScale, Humio, HEC, Splunk:
		e.hec, e.opening = true, hecOpening(opts, meta)
	case Elasticsearch:
		e.opening = bulkOpening(opts.Index, meta)
		e.fallbackTime, e.names.findsTime = appendTimestamp(nil, meta.Modified), true
	}
	e.shared = appendText(e.shared, keyFile, meta.Path)
	e.shared = e.appendNumber(e.shared, keyModified, meta.Modified.UnixMilli())
	e.shared = appendText(e.shared, keyHost, meta.Host)
	e.shared = appendText(e.shared, keySource, meta.Source)
	if meta.Generation > 0 {
		e.shared = e.appendNumber(e.shared, keyGeneration, int64(meta.Generation))
	}
	for _, name := range slices.Sorted(maps.Keys(meta.Fields)) {
		free := freeName(name, func(candidate string) bool {
			_, another := meta.Fields[candidate]
			return another && candidate != name || isMetadata(candidate) || candidate == keyTimestamp || !e.hec && candidate == keyMessage
		})
		e.names.reserve(free)
		e.invalidNames = e.invalidNames || !utf8.ValidString(name) || !utf8.ValidString(meta.Fields[name])
		e.shared = event.AppendQuoted(append(event.AppendQuoted(append(e.shared, ','), free), ':'), meta.Fields[name])
	}
	return e
}

// append appends rec's event, and reports whether that is marked with @collect.error.
func (e *encoder) append(dst []byte, rec *event.Record) (out []byte, marked bool) {
	dst = append(dst, e.opening...)
	var valid, ownTime bool
	if e.hec {
		dst, valid = e.appendEnveloped(dst, rec)
	} else {
		dst, valid, ownTime = e.appendFlat(dst, rec)
	}
	if e.lineNumbers {
		dst = e.appendNumber(dst, keyLine, rec.Line)
	}
	validNames := !e.invalidNames
	if rec.Member != "" {
		dst, validNames = appendText(dst, keyMember, rec.Member), validNames && utf8.ValidString(rec.Member)
	}
	if marked = rec.Mark != "" || !valid || !validNames; marked {
		dst = appendText(dst, keyError, fullMark(rec.Mark, valid, validNames))
	}
	switch timed := !rec.Time.IsZero(); {
	case e.hec && timed:
		dst = appendEpoch(append(dst, `},"time":`...), rec.Time)
	case e.hec:
		dst = append(dst, '}')
	case timed:
		dst = appendTimestamp(dst, rec.Time)
	case !ownTime:
		dst = append(dst, e.fallbackTime...)
	}
	return append(dst, '}', '\n'), marked
}

func (e *encoder) appendEnveloped(dst []byte, rec *event.Record) (out []byte, valid bool) {
	if rec.Object {
		dst, _ = e.names.appendObject(dst, rec.Data, false)
		dst, valid = append(dst, `,"fields":{`...), true
	} else {
		dst, valid = event.AppendEscaped(append(dst, '"'), rec.Data)
		dst = append(dst, `","fields":{`...)
	}
	return append(dst, e.shared[1:]...), valid
}

func (e *encoder) appendFlat(dst []byte, rec *event.Record) (out []byte, valid, ownTime bool) {
	if e.opening != nil {
		dst = append(strconv.AppendInt(dst, rec.Number, 10), "\"}}\n"...)
	}
	if !rec.Object {
		dst, valid = event.AppendEscaped(append(dst, `{"`+keyMessage+`":"`...), rec.Data)
		return append(append(dst, '"'), e.shared...), valid, false
	}
	dst, ownTime = e.names.appendObject(dst, rec.Data, !rec.Time.IsZero())
	dst = dst[:bytes.LastIndexByte(dst, '}')]
	for dst[len(dst)-1] <= ' ' {
		dst = dst[:len(dst)-1]
	}
	if dst[len(dst)-1] == '{' { // no members
		return append(dst, e.shared[1:]...), true, false
	}
	return append(dst, e.shared...), true, ownTime
}

// appendText appends a member under one of our own keys, unless it has no value.
func appendText(dst []byte, key, value string) []byte {
	if value == "" && key != keyFile {
		return dst
	}
	return event.AppendQuoted(appendKey(dst, key), value)
}

func (e *encoder) appendNumber(dst []byte, key string, n int64) []byte {
	if e.hec { // Splunk's fields are strings
		return append(strconv.AppendInt(append(appendKey(dst, key), '"'), n, 10), '"')
	}
	return strconv.AppendInt(appendKey(dst, key), n, 10)
}

func appendKey(dst []byte, key string) []byte {
	return append(append(append(dst, ',', '"'), key...), '"', ':')
}

const markInvalidName = `a file name or field is not UTF-8; its invalid bytes are written as \xNN`

// fullMark adds to a record's mark what only its encoding has shown.
func fullMark(mark string, validText, validNames bool) string {
	rec := event.Record{Mark: mark}
	if !validText {
		rec.AddMark(event.MarkInvalidBytes)
	}
	if !validNames {
		rec.AddMark(markInvalidName)
	}
	return rec.Mark
}

func appendTimestamp(dst []byte, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(appendKey(dst, keyTimestamp), '"'), time.RFC3339Nano), '"')
}

// appendEpoch writes seconds with three decimals, without a float's rounding.
func appendEpoch(dst []byte, t time.Time) []byte {
	ms := t.UnixMilli()
	if ms < 0 {
		dst, ms = append(dst, '-'), -ms
	}
	return append(strconv.AppendInt(dst, ms/1000, 10), '.', '0'+byte(ms/100%10), '0'+byte(ms/10%10), '0'+byte(ms%10))
}
