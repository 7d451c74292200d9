package sink

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/event"
)

// reply is a sink's answer to one request, in the terms of the retry loop.
type reply struct {
	// reached counts the events, from the first, that the sink dealt with.
	reached int
	// refused holds the positions of those that it did not take: with a reason if it never will.
	refused map[int]string
	// next says what to do about the events left over, and err why there are any.
	next       step
	err        error
	retryAfter time.Duration

	// maybeContent is set if some events may be to blame for the refusal, rather than the sink.
	maybeContent bool
	// namesAll is set with it if the sink refused each event by itself: refused has its reasons.
	namesAll      bool
	tooLarge      bool
	wrongEncoding bool
}

// asRejects turns a refusal into the rejection of the request's events, if it can only be about those.
func (r reply) asRejects(events int) reply {
	switch {
	case r.namesAll:
		return reply{reached: events, refused: r.refused}
	case events == 1:
		return reply{reached: 1, refused: map[int]string{0: r.err.Error()}}
	}
	return r
}

type step int

const (
	sendRest step = iota
	backOff
	halve
	giveUp
)

// maxRetryAfter bounds the silence that one mistaken header can cause.
const maxRetryAfter = time.Hour

// response is an HTTP answer, read whole.
type response struct {
	status int
	header http.Header
	body   []byte
	// secrets are the credentials of the request, which a server may echo.
	secrets []string
}

// isPage reports whether the answer is for a browser. Its content tells, since many
// servers label a plain "OK" as HTML.
func (r response) isPage() bool {
	return strings.HasPrefix(http.DetectContentType(r.body), "text/html")
}

// classify reads an answer that acknowledges nothing, by what its status means for any sink.
func classify(r response) reply {
	answer := reply{next: giveUp}
	detail := r.quote(string(r.body))
	if r.isPage() {
		detail = "a web page"
	}
	switch status := r.status; {
	case status/100 == 2:
		detail += ", which is no acknowledgement; check url and proxy"
	case status/100 == 3:
		target, _, _ := strings.Cut(r.header.Get("Location"), "?")
		detail = "a redirect to " + r.quote(target) + ", which is not followed; check url"
	case status == http.StatusUnauthorized:
		detail += "; check the sink's credentials"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		detail += "; check url"
	case status == http.StatusProxyAuthRequired:
		detail += "; check proxy"
	case status == http.StatusRequestEntityTooLarge:
		answer.next, answer.tooLarge = halve, true
	case status == http.StatusUnsupportedMediaType:
		answer.wrongEncoding = true
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status/100 == 5:
		answer.next, answer.retryAfter = backOff, retryAfter(r.header.Get("Retry-After"))
		answer.maybeContent = status == http.StatusInternalServerError && answer.retryAfter == 0
	default:
		answer.maybeContent = true
	}
	answer.err = fmt.Errorf("answered %d %s with %s", r.status, http.StatusText(r.status), detail)
	return answer
}

// readPlain reads the answer of a server that takes or refuses a request whole.
func readPlain(r response, events int) reply {
	if r.status/100 == 2 && r.status != http.StatusMultiStatus && !r.isPage() {
		return reply{reached: events}
	}
	return classify(r)
}

// quote makes a server's words fit for a log or a receipt.
func (r response) quote(text string) string {
	const read, shown = 4096, 240
	text = hide(text[:min(len(text), read)], r.secrets)
	return cmp.Or(event.Clip(strings.Join(strings.Fields(text), " "), shown), "no text")
}

func retryAfter(header string) (wait time.Duration) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), maxRetryAfter)
}
