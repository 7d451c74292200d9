package sink

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/event"
)

// rawEndpoint takes text. It would store each envelope as the event, and apply nothing in it.
var rawEndpoint = regexp.MustCompile(`(/services/collector|/ingest/hec)/raw(/1\.0)?/?$`)

// ngsiemBase is the address of an NG-SIEM connector, as its console may show it: without the endpoint.
var ngsiemBase = regexp.MustCompile(`/api/ingest/hec/[^/]+/v1/?$`)

// hecURL adds the dialect's path, unless base has one of them already.
func hecURL(base *url.URL, dialect string) *url.URL {
	switch {
	case rawEndpoint.MatchString(base.Path):
		events := *base
		events.Path, events.RawPath = rawEndpoint.ReplaceAllString(base.Path, "$1"), ""
		return &events
	case ngsiemBase.MatchString(base.Path):
		return base.JoinPath("services/collector")
	case strings.Contains(base.Path, "/services/collector") || strings.Contains(base.Path, "/ingest/hec"):
		return base
	case dialect == Splunk:
		return base.JoinPath("services/collector/event")
	case dialect == HEC:
		return base.JoinPath("services/collector")
	}
	return base.JoinPath("api/v1/ingest/hec")
}

// hecOpening is an envelope up to its record. Splunk silently drops an event, and all
// after it, whose envelope has a key that it does not know.
func hecOpening(opts Options, meta event.Meta) []byte {
	envelope := appendText(nil, "sourcetype", meta.Parser)
	if opts.Type == Splunk {
		envelope = appendText(envelope, "index", opts.Index)
		envelope = appendText(envelope, "host", meta.Host)
		envelope = appendText(envelope, "source", meta.Path)
	}
	envelope = appendKey(envelope, "event")
	envelope[0] = '{'
	return envelope
}

// Splunk's codes.
const (
	hecSuccess        = 0
	hecBadFormat      = 6
	hecBadIndex       = 7
	hecNoChannel      = 10
	hecNoEvent        = 12
	hecBlankEvent     = 13
	hecBadFields      = 15
	hecQueueNearLimit = 24
	hecAckNearLimit   = 25
)

// hecSettingsCodes are about the token, the index or the channel, and so about no event.
var hecSettingsCodes = []int64{1, 2, 3, 4, hecBadIndex, hecNoChannel, 11, 14, 16}

// complains reports whether an answer is an error in a form that is not HEC's, such as a gateway's.
func complains(body gjson.Result) bool {
	code, problem := body.Get("code"), body.Get("error")
	return code.Type == gjson.String && strings.Trim(code.Str, "0123456789") != "" ||
		problem.Str != "" || problem.Type == gjson.True || problem.IsObject()
}

func readHEC(r response, events int) reply {
	body := gjson.ParseBytes(r.body)
	code := body.Get("code").Int()
	wellFormed := len(bytes.TrimSpace(r.body)) == 0 || body.IsObject() && gjson.ValidBytes(r.body)
	if r.status == http.StatusOK && wellFormed && !complains(body) && (code == hecSuccess || code == hecQueueNearLimit || code == hecAckNearLimit) {
		return reply{reached: events}
	}
	answer := classify(r)
	if code == hecNoChannel {
		answer.err = fmt.Errorf("%w; turn off indexer acknowledgement for this token", answer.err)
	}
	// Splunk indexes a batch up to the event that it names.
	number := body.Get("invalid-event-number")
	stoppedAt := int(number.Int())
	if code == hecBadIndex {
		stoppedAt--
	}
	named := number.Type == gjson.Number && stoppedAt >= 0 && stoppedAt < events
	if named {
		answer.reached = stoppedAt
	}
	eventToBlame := r.status == http.StatusBadRequest &&
		(code == hecBadFormat || code == hecNoEvent || code == hecBlankEvent || code == hecBadFields)
	if eventToBlame && named {
		return reply{reached: stoppedAt + 1, refused: map[int]string{stoppedAt: "the sink refused the event: " + r.quote(body.Get("text").Str)}}
	}
	answer.maybeContent = answer.maybeContent && !slices.Contains(hecSettingsCodes, code)
	return answer
}
