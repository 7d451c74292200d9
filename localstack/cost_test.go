//go:build integration && linux

package localstack_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// docs/cost.md multiplies these counts.
func TestRequestsThatAFileCosts(t *testing.T) {
	const heartbeat = 1 // at the end of ship --once
	count := func(rows int) map[string]int {
		d := deploy(t, nil)
		receiver, sink := startReceiver(t)
		d.start(0, rowsTo(sink))
		d.write("files/rows.csv", numberedCSV(rows, 1000))
		account.requests.take()
		d.ship()
		d.drain()
		requests := account.requests.take()
		expectEachRowOnce(t, receiver.Events(), rows)
		t.Logf("%d kB in an object of %d kB, sent in %d batches: %v", rows, *d.objects()[0].Size/1000, receiver.Requests(), requests)
		return requests
	}
	if diff := cmp.Diff(map[string]int{"S3 PUT": 2 + heartbeat, "S3 GET": 1, "PutItem": 2, "UpdateItem": 1}, count(10)); diff != "" {
		t.Errorf("a small file: %s", diff)
	}
	large := count(100_000)
	for operation, most := range map[string]int{"S3 PUT": 6 + heartbeat, "S3 POST": 2, "S3 GET": 30, "PutItem": 35} {
		if large[operation] > most {
			t.Errorf("100 MB took %d of %s, want at most %d", large[operation], operation, most)
		}
	}
}

// tally counts requests to S3 and DynamoDB by operation.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(r *http.Request) {
	api, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	switch {
	case strings.Contains(r.Header.Get("Authorization"), "/s3/"):
		operation = "S3 " + r.Method
	case !strings.HasPrefix(api, "DynamoDB"):
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[operation]++
}

// take returns the counts since the last call.
func (c *tally) take() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := c.counts
	c.counts = nil
	return counts
}
