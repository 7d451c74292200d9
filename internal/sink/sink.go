// Package sink takes records to a log platform, and says which of them it took.
// Each file writes to a Stream, which fills parts; the queue packs parts into batches;
// and a batch is sent, split and tried again until each of its events has an answer.
package sink

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/time/rate"
)

// Sink is one destination, shared by all files that go there. It is safe for concurrent use.
type Sink struct {
	opts     Options
	limits   limits
	endpoint endpoint
	// grace is how long a request is still awaited after a stop.
	grace time.Duration

	compressor *compressor
	limiter    *rate.Limiter

	parts  *partPool
	queue  queue
	health health
}

// endpoint is where request bodies go.
type endpoint interface {
	// send makes one attempt, and keeps no reference to b.
	send(ctx context.Context, b *body) reply
	// check tries the address and the credentials, and delivers nothing.
	check(ctx context.Context) error
	close()
}

// Unavailable stops a stream whose sink does not take its records for now.
type Unavailable struct {
	Sink  string
	Cause error
	// RetryAfter is how long the sink asked to be left alone.
	RetryAfter time.Duration
	// Suspect says that the records may be to blame, but the sink took no others that would show it.
	Suspect bool
}

func (u *Unavailable) Error() string { return fmt.Sprintf("sink %s: %v", u.Sink, u.Cause) }
func (u *Unavailable) Unwrap() error { return u.Cause }

// New returns a sink. It contacts nothing yet.
func New(opts Options) (*Sink, error) {
	if err := opts.Validate(); err != nil {
		return nil, fmt.Errorf("sink %s: %w", opts.Name, err)
	}
	opts.Workers = cmp.Or(opts.Workers, defaultWorkers)
	opts.Timeout = cmp.Or(opts.Timeout, defaultTimeout)
	opts.RetryFor = cmp.Or(opts.RetryFor, defaultRetryFor)
	s := &Sink{limits: opts.limits()}

	switch opts.Type {
	case File:
		s.endpoint, opts.Workers, opts.Compression = fileEndpoint{opts.Path, opts.RetryFor}, 1, None
	case Stdout:
		if opts.Stdout == nil {
			opts.Stdout = os.Stdout
		}
		s.endpoint, opts.Workers, opts.Compression = writerEndpoint{opts.Stdout}, 1, None
	default:
		remote, err := newHTTPEndpoint(opts)
		if err != nil {
			return nil, fmt.Errorf("sink %s: %w", opts.Name, err)
		}
		s.endpoint, s.grace = remote, stopGrace
	}
	if opts.MaxSendRate > 0 {
		s.limiter = rate.NewLimiter(rate.Limit(opts.MaxSendRate), int(max(opts.MaxSendRate/10, 1)))
	}
	s.opts, s.compressor = opts, newCompressor(opts)
	s.parts = newPartPool(opts.Workers+1, s.limits.batchBytes)
	s.queue.sink = s
	return s, nil
}

// Check tries the sink's address and credentials without delivering an event.
func (s *Sink) Check(ctx context.Context) error { return s.endpoint.check(ctx) }

// Close lets go of idle connections. Streams must be closed first.
func (s *Sink) Close() { s.endpoint.close() }
