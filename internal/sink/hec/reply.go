package hec

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/httpx"
)

// Splunk's codes.
const (
	codeSuccess        = 0
	codeBadFormat      = 6
	codeBadIndex       = 7
	codeNoChannel      = 10
	codeNoEvent        = 12
	codeBlankEvent     = 13
	codeBadFields      = 15
	codeQueueNearLimit = 24
	codeAckNearLimit   = 25
)

// settingsCodes are about the token, the index or the channel, and so about no event.
var settingsCodes = []int64{1, 2, 3, 4, codeBadIndex, codeNoChannel, 11, 14, 16}

// complains reports whether an answer is an error in a form that is not HEC's, such as a gateway's.
func complains(body gjson.Result) bool {
	code, problem := body.Get("code"), body.Get("error")
	return code.Type == gjson.String && strings.Trim(code.Str, "0123456789") != "" ||
		problem.Str != "" || problem.Type == gjson.True || problem.IsObject()
}

func (protocol) Read(r httpx.Response, events int) sink.Reply {
	body := gjson.ParseBytes(r.Body)
	code := body.Get("code").Int()
	wellFormed := len(bytes.TrimSpace(r.Body)) == 0 || body.IsObject() && gjson.ValidBytes(r.Body)
	if r.Status == http.StatusOK && wellFormed && !complains(body) && (code == codeSuccess || code == codeQueueNearLimit || code == codeAckNearLimit) {
		return sink.Reply{Reached: events}
	}
	answer := r.Refusal()
	if code == codeNoChannel {
		answer.Err = fmt.Errorf("%w; turn off indexer acknowledgement for this token", answer.Err)
	}
	// Splunk indexes a batch up to the event that it names.
	number := body.Get("invalid-event-number")
	stoppedAt := int(number.Int())
	if code == codeBadIndex {
		stoppedAt--
	}
	named := number.Type == gjson.Number && stoppedAt >= 0 && stoppedAt < events
	if named {
		answer.Reached = stoppedAt
	}
	eventToBlame := r.Status == http.StatusBadRequest &&
		(code == codeBadFormat || code == codeNoEvent || code == codeBlankEvent || code == codeBadFields)
	if eventToBlame && named {
		return sink.Reply{Reached: stoppedAt + 1, Refused: map[int]string{stoppedAt: "the sink refused the event: " + r.Quote(body.Get("text").Str)}}
	}
	answer.MaybeContent = answer.MaybeContent && !slices.Contains(settingsCodes, code)
	return answer
}
