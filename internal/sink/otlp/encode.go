package otlp

import (
	"cmp"
	"math"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
)

// Field numbers, named after their message and field in opentelemetry-proto.
const (
	requestResourceLogs   = 1
	resourceLogsResource  = 1
	resourceLogsScopeLogs = 2
	resourceAttributes    = 1
	scopeLogsScope        = 1
	scopeLogsRecords      = 2
	scopeName             = 1
	recordTime            = 1
	recordBody            = 5
	recordAttributes      = 6
	recordObservedTime    = 11
	pairKey               = 1
	pairValue             = 2
)

// The names that OpenTelemetry's conventions give.
const (
	keyPath    = "log.file.path"
	keyHost    = "host.name"
	keyService = "service.name"
)

const markTimeRange = "OTLP cannot hold this event's time, which is in @timestamp"

var lastTime = time.Unix(0, math.MaxInt64)

// encoder writes each event as a log record. A frame puts a run of them under their resource.
type encoder struct {
	resource, scope []byte
	// shared holds the attributes of the file.
	shared      []byte
	lineNumbers bool
	marker      sink.Marker
	// opened plus its number is when a record was observed. No two records of a file may
	// share that time, or Loki would drop a line that equals the one before.
	opened  int64
	objects objectWriter
}

func (protocol) NewEncoder(meta event.Meta) sink.Encoder {
	e := &encoder{lineNumbers: meta.LineNumbers, marker: sink.NewMarker(meta), opened: time.Now().UnixNano()}
	resource := appendTextPair(nil, resourceAttributes, keyHost, cmp.Or(meta.Fields[keyHost], meta.Host))
	resource = appendTextPair(resource, resourceAttributes, keyService, cmp.Or(meta.Fields[keyService], meta.Source))
	e.resource = appendField(nil, resourceLogsResource, resource)
	e.scope = appendField(nil, scopeLogsScope, appendField(nil, scopeName, "snapship"))

	e.shared = appendTextPair(nil, recordAttributes, keyPath, meta.Path)
	e.shared = appendNumberPair(e.shared, sink.KeyModified, meta.Modified.UnixMilli())
	e.shared = appendTextPair(e.shared, recordAttributes, sink.KeySource, meta.Source)
	if meta.Generation > 0 {
		e.shared = appendNumberPair(e.shared, sink.KeyGeneration, int64(meta.Generation))
	}
	for name, value := range sink.StaticFields(meta, keyPath, sink.KeyTimestamp) {
		if name != keyHost && name != keyService {
			e.shared = appendPair(e.shared, recordAttributes, name, value)
		}
	}
	return e
}

// Frame implements sink.Framer.
func (e *encoder) Frame(size int) []byte {
	scopeLogs := len(e.scope) + size
	frame := append(appendHead(nil, requestResourceLogs, len(e.resource)+fieldSize(scopeLogs)), e.resource...)
	return append(appendHead(frame, resourceLogsScopeLogs, scopeLogs), e.scope...)
}

func (e *encoder) Append(dst []byte, rec *event.Record) (out []byte, marked bool) {
	dst, start := open(dst, scopeLogsRecords)
	dst, valid := e.appendBody(dst, rec)
	dst = append(dst, e.shared...)
	if e.lineNumbers {
		dst = appendNumberPair(dst, sink.KeyLine, rec.Line)
	}
	if rec.Member != "" {
		dst = appendPair(dst, recordAttributes, sink.KeyMember, rec.Member)
	}
	flaws := event.Record{Mark: e.marker.Mark(rec, valid)}
	switch {
	case rec.Time.IsZero():
	case rec.Time.After(time.Unix(0, 0)) && rec.Time.Before(lastTime):
		dst = appendTime(dst, recordTime, rec.Time.UnixNano())
	default:
		dst = appendPair(dst, recordAttributes, sink.KeyTimestamp, rec.Time.UTC().Format(time.RFC3339Nano))
		flaws.AddMark(markTimeRange)
	}
	if flaws.Mark != "" {
		dst = appendPair(dst, recordAttributes, sink.KeyError, flaws.Mark)
	}
	dst = appendTime(dst, recordObservedTime, e.opened+rec.Number)
	return end(dst, start), flaws.Mark != ""
}

func (e *encoder) appendBody(dst []byte, rec *event.Record) (out []byte, valid bool) {
	if rec.Object {
		return e.objects.append(dst, recordBody, rec.Data)
	}
	text, valid := rec.Data, utf8.Valid(rec.Data)
	if !valid {
		text = event.AppendRepaired(nil, text)
	}
	return appendField(appendHead(dst, recordBody, fieldSize(len(text))), anyString, text), valid
}

// Sample shows the body.
func (*encoder) Sample(encoded []byte) []byte {
	outer, _ := parse(encoded)
	record, _ := parse(outer[scopeLogsRecords].bytes)
	return appendShown(nil, record[recordBody].bytes)
}

func appendTime(dst []byte, field protowire.Number, nanoseconds int64) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(dst, field, protowire.Fixed64Type), uint64(nanoseconds))
}

// appendTextPair appends an attribute, unless it has no value.
func appendTextPair(dst []byte, field protowire.Number, key, value string) []byte {
	if value == "" {
		return dst
	}
	return appendPair(dst, field, key, value)
}

func appendPair(dst []byte, field protowire.Number, key, value string) []byte {
	value = event.Printable(value)
	dst, start := open(dst, field)
	dst = appendField(dst, pairKey, event.Printable(key))
	return end(appendField(appendHead(dst, pairValue, fieldSize(len(value))), anyString, value), start)
}

func appendNumberPair(dst []byte, key string, n int64) []byte {
	dst, pair := open(dst, recordAttributes)
	dst, value := open(appendField(dst, pairKey, key), pairValue)
	return end(end(appendInt(dst, n), value), pair)
}
