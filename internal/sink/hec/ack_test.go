package hec_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

const withAcks = sinktest.Splunk + ", acknowledgements: true"

// indexers are two Splunk servers behind a load balancer, which takes turns unless it sees its cookie.
type indexers struct {
	// delay is how long indexing takes. The first lose batches are never indexed.
	delay time.Duration
	lose  int

	mu      sync.Mutex
	turn    int
	nextID  map[string]int
	pending map[string]pendingBatch
}

type pendingBatch struct {
	events []sinktest.Event
	due    time.Time
}

func (s *indexers) answer(x *sinktest.Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nextID == nil {
		s.nextID, s.pending = map[string]int{}, map[string]pendingBatch{}
	}
	cookie, err := x.Request.Cookie("server")
	if err != nil {
		s.turn++
		cookie = &http.Cookie{Name: "server", Value: fmt.Sprint(s.turn % 2)}
		http.SetCookie(x.Writer, cookie)
	}
	channel := x.Request.Header.Get("X-Splunk-Request-Channel")
	if uuid.Validate(channel) != nil {
		x.Reply(400, `{"text":"Data channel is missing","code":10}`)
		return
	}
	channel += cookie.Value
	if x.Request.URL.Path == "/services/collector/ack" {
		id := gjson.GetBytes(x.Body, "acks.0").Raw
		batch, known := s.pending[channel+id]
		indexed := known && !time.Now().Before(batch.due)
		if indexed {
			x.Keep(batch.events...)
			delete(s.pending, channel+id)
		}
		x.Reply(200, fmt.Sprintf(`{"acks":{"%s":%t}}`, id, indexed))
		return
	}
	id, events, status, text := s.nextID[channel], x.Events, 200, `"code":0`
	if blank := x.Position(" "); blank >= 0 {
		events, status, text = events[:blank], 400, fmt.Sprint(`"code":13,"invalid-event-number":`, blank)
	}
	s.nextID[channel]++
	if s.lose--; s.lose < 0 {
		s.pending[fmt.Sprint(channel, id)] = pendingBatch{events, time.Now().Add(s.delay)}
	}
	x.Reply(status, fmt.Sprintf(`{%s,"ackId":%d}`, text, id))
}

func TestDeliveredMeansAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := sinktest.NewRig(t, withAcks+", maxBatchSize: 2000", (&indexers{delay: 40 * time.Second, lose: 2}).answer)
		lines := sinktest.Numbered(200)
		got := r.Send(t.Context(), "/f", append([]string{lines[0], " "}, lines[1:]...)...)
		sinktest.Equal(t, "error", got.Err, nil)
		sinktest.Equal(t, "indexed", r.Messages(), lines)
		sinktest.Equal(t, "delivered and rejected", []int{int(got.Delivered), got.Rejected()}, []int{200, 1})
		sinktest.Equal(t, "check", r.Sink.Check(t.Context()), nil)
	})
}

func TestTheWaitForAnAcknowledgementEndsAtTheCutoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := sinktest.NewRig(t, withAcks, (&indexers{delay: time.Hour}).answer), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		got := r.SendAs(ctx, sink.Delivery{Meta: sinktest.Meta("/f"), Cutoff: start.Add(40 * time.Second)}, "a")
		sinktest.Equal(t, "settled", len(got.Settled), 0)
		sinktest.Equal(t, "time on the test's clock", time.Since(start), 40*time.Second)
	})
}

func TestNothingIsSentToASinkThatNeverAcknowledges(t *testing.T) {
	sinktest.CheckReply(t, withAcks, func(x *sinktest.Exchange) {
		if strings.HasSuffix(x.Request.URL.Path, "/ack") {
			x.Reply(400, `{"text":"ACK is disabled","code":14}`)
		} else {
			x.Accept()
		}
	}, "", "", "turn them on")
	sinktest.CheckReply(t, sinktest.Splunk, new(indexers).answer, "", "", "acknowledgements: true")
}

func TestEventsBeforeARefusedOneGoAgainIfTheyHaveNoID(t *testing.T) {
	servers := new(indexers)
	sinktest.CheckReply(t, withAcks, func(x *sinktest.Exchange) {
		if at := x.Position("b"); at >= 0 {
			x.Reply(400, fmt.Sprintf(`{"code":6,"invalid-event-number":%d}`, at))
		} else {
			servers.answer(x)
		}
	}, "ac", "b", "")
}
