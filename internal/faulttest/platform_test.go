package faulttest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapship/snapship/internal/sink/sinktest"
)

// maxLatency is short enough for an answer to come before any hand-off's cutoff.
const maxLatency = time.Second

// The dialects, as keys of a sink.
const (
	logScale      = "type: logscale"
	splunk        = "type: splunk, index: logs"
	elasticsearch = "type: elasticsearch, index: logs"
	plainHTTP     = "type: http"
)

// platform is the log platform behind one sink. It notes each event that it takes, and from whom.
type platform struct {
	*world
	name    string
	dialect string
	// refusal is its status for a request that holds a toxic record.
	refusal  int
	receiver sinktest.Receiver
	token    atomic.Int64
	down     outage
	mended   atomic.Bool

	// firstConfigs holds for each path the config under which its item was first claimed.
	firstConfigs sync.Map
	// mixed holds the paths that were claimed under another config later.
	mixed sync.Map

	mu       sync.Mutex
	arrivals map[eventKey][]arrival
}

type eventKey struct {
	id         string
	generation int
}

type arrival struct {
	*claim
	line int
	// size is the event's share of its request.
	size     float64
	answered bool
}

// addPlatform gives every source one more sink.
func (w *world) addPlatform() {
	p := &platform{world: w, name: fmt.Sprint("sink", len(w.platforms)), refusal: http.StatusBadRequest, arrivals: map[eventKey][]arrival{}}
	p.dialect, p.receiver.Answer = pick(w.dice, logScale, splunk, elasticsearch, plainHTTP), p.answer
	if w.oneIn(2) {
		p.refusal = http.StatusInternalServerError
	}
	w.platforms = append(w.platforms, p)
}

func (p *platform) looksAtEvents() bool {
	return p.dialect == splunk || p.dialect == elasticsearch
}

// secret remembers the token, as a process does.
func (p *platform) secret() sinktest.Secrets {
	var known atomic.Int64
	return func(_ context.Context, refresh bool) (string, error) {
		if refresh {
			known.Store(p.token.Load())
		}
		return fmt.Sprint("token-", known.Load()), nil
	}
}

// sinkClient is the network between a process and the platform.
type sinkClient struct {
	*process
	platform *platform
}

// trip goes with a request, and tells the platform whose it is.
type trip struct {
	*process
	answered bool
	// claims are those of the process as the request left it.
	claims map[string]*claim
}

type tripKey struct{}

func (c sinkClient) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	ctx := request.Context()
	if err := c.step(ctx); err != nil {
		return nil, err
	}
	lost := c.firstToStrike(gatewayError, lostConnection, hungConnection)
	if lost == "" || c.oneIn(2) {
		t := trip{c.process, lost == "", map[string]*claim{}}
		for key, held := range c.claims.Range {
			if key := key.(claimKey); key.sink == c.platform.name {
				t.claims[key.path] = held.(*claim)
			}
		}
		response, err := c.platform.receiver.RoundTrip(request.WithContext(context.WithValue(ctx, tripKey{}, t)))
		time.Sleep(c.upTo(maxLatency))
		if lost == "" {
			if err = cmp.Or(err, ctx.Err(), c.step(ctx)); err != nil {
				return nil, err
			}
			return response, nil
		}
	}
	switch lost {
	case gatewayError:
		return &http.Response{StatusCode: pick(c.dice, http.StatusBadGateway, http.StatusGatewayTimeout), Body: http.NoBody}, nil
	case hungConnection:
		<-ctx.Done()
	}
	return nil, errors.New("connection lost")
}

func (p *platform) answer(x *sinktest.Exchange) {
	w := p.world
	switch w.firstToStrike(sinkOutage, expiredToken) {
	case sinkOutage:
		p.down.begin(w.upTo(20 * time.Minute))
	case expiredToken:
		p.token.Add(1)
	}
	switch {
	case p.down.lasts():
		x.Reply(http.StatusServiceUnavailable, "down")
	case !strings.HasSuffix(x.Request.Header.Get("Authorization"), fmt.Sprint("token-", p.token.Load())):
		x.Reply(pick(w.dice, http.StatusUnauthorized, http.StatusForbidden), `{"text":"Invalid token","code":4}`)
	case x.Size > requestLimit && !p.mended.Load():
		w.note("413")
		x.Reply(http.StatusRequestEntityTooLarge, "too large")
	case w.strikes(tooManyRequests):
		wait := w.upTo(pick(w.dice, 10*time.Second, 5*time.Minute))
		x.Reply(http.StatusTooManyRequests, "", "Retry-After", pick(w.dice, fmt.Sprint(int(wait.Seconds())), time.Now().Add(wait).UTC().Format(http.TimeFormat)))
	case w.strikes(serverError):
		x.Reply(pick(w.dice, http.StatusInternalServerError, http.StatusServiceUnavailable), "sorry")
	case w.strikes(redirect):
		x.Reply(pick(w.dice, http.StatusFound, http.StatusTemporaryRedirect), "", "Location", "/login")
	case w.strikes(loginPage):
		x.LoginPage()
	default:
		p.record(x, p.take(x))
	}
}

// take answers event by event where the dialect can, and returns those that it took.
func (p *platform) take(x *sinktest.Exchange) (taken []sinktest.Event) {
	w := p.world
	is := func(k kind) func(sinktest.Event) bool {
		return func(e sinktest.Event) bool {
			return !p.mended.Load() && strings.Contains(e.Text("kind")+e.Text("message"), string(k))
		}
	}
	isPoison, isToxic := is(poison), is(toxic)
	if slices.ContainsFunc(x.Events, isToxic) {
		w.note("request with a toxic record")
		if p.dialect != elasticsearch {
			x.Reply(p.refusal, "the request was refused")
			return nil
		}
	}
	switch p.dialect {
	case elasticsearch:
		busy := w.strikes(refusedDocuments)
		x.Items(func(e sinktest.Event) (int, string) {
			switch {
			case busy && w.oneIn(2):
				return http.StatusTooManyRequests, "es_rejected_execution_exception"
			case isPoison(e):
				return http.StatusBadRequest, "mapper_parsing_exception"
			case isToxic(e):
				return p.refusal, map[int]string{400: "illegal_argument_exception", 500: "fail_processor_exception"}[p.refusal]
			}
			taken = append(taken, e)
			return http.StatusCreated, ""
		})
		return taken
	case splunk:
		if n := slices.IndexFunc(x.Events, isPoison); n >= 0 {
			x.StopAt(n, http.StatusBadRequest, pick(w.dice, 6, 12, 13, 15))
			return x.Events[:n]
		} else if w.strikes(partlyAccepted) {
			n = w.IntN(len(x.Events))
			x.StopAt(n, http.StatusServiceUnavailable, 9)
			return x.Events[:n]
		}
	}
	x.Accept()
	return x.Events
}

func keyOf(e sinktest.Event) eventKey {
	id, _, _ := strings.Cut(e.Text("id")+e.Text("message"), " ")
	generation, _ := strconv.Atoi(e.Text("@collect.generation"))
	return eventKey{id, generation}
}

func (p *platform) record(x *sinktest.Exchange, taken []sinktest.Event) {
	t := x.Request.Context().Value(tripKey{}).(trip)
	// An event that is larger than a batch makes one by itself.
	size := float64(min(x.Size, t.sinks[p.name].MaxBatchSize)) / float64(len(x.Events))
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range taken {
		line, _ := strconv.Atoi(e.Text("@collect.line"))
		p.arrivals[keyOf(e)] = append(p.arrivals[keyOf(e)], arrival{t.claims[e.Text("@collect.file")], line, size, t.answered})
	}
}
