// Package cloudtrail is the format of AWS CloudTrail's log files: JSON, with the events in Records.
// Besides what every format may import, it builds on json.
package cloudtrail

import (
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/decode/json"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/event"
)

// headSize holds the first members of a digest.
const headSize = 16 << 10

// Format is mode cloudtrail.
type Format struct{ format.NoKeys }

// Traits implements format.Format.
func (*Format) Traits() format.Traits {
	return format.Traits{Fields: true, Time: true, Resume: format.AtOffset}
}

// Open implements format.Format.
func (*Format) Open(f *format.File) (format.Scanner, error) {
	lines, err := f.Text(text.Options{})
	if err != nil {
		return nil, err
	}
	if !f.Resumed {
		head, err := lines.Text.Head(headSize)
		if err != nil {
			return nil, err
		}
		if isDigest(head) {
			return nil, format.Skip("the file is a CloudTrail digest, which holds no events")
		}
	}
	records, err := json.NewScanner(f, lines, "Records", "it is no CloudTrail log, so check include and mode")
	return scanner{records}, err
}

// isDigest goes by the names of the members, of which head may hold only the first.
func isDigest(head []byte) (digest bool) {
	for name := range gjson.ParseBytes(head).ForEach {
		if name.Str == "Records" {
			return false
		}
		digest = digest || name.Str == "logFiles" || strings.HasPrefix(name.Str, "digest")
	}
	return digest
}

// EndsRecord implements format.Ender.
func (*Format) EndsRecord(e format.Ends) (bool, error) { return new(json.Format).EndsRecord(e) }

// Detect implements format.Detector.
func (*Format) Detect(start format.Start) format.Fit {
	first := gjson.GetBytes(start.Text, "Records.0")
	isLog := first.Get("eventTime").Exists() && (first.Get("eventVersion").Exists() || first.Get("eventName").Exists()) && !first.Get("s3.bucket").Exists()
	return format.Certain.If(isLog || gjson.GetBytes(start.Text, "digestStartTime").Exists())
}

type scanner struct{ records format.Scanner }

func (s scanner) Next(rec *event.Record) error {
	if err := s.records.Next(rec); err != nil || rec.Reject != "" {
		return err
	}
	object := unsafe.String(unsafe.SliceData(rec.Data), len(rec.Data)) // read only, and not kept
	if t, err := time.Parse(time.RFC3339, gjson.Get(object, "eventTime").Str); err == nil && rec.Object {
		rec.Time = t
	} else {
		rec.AddMark(format.MarkNoTime)
	}
	return nil
}
