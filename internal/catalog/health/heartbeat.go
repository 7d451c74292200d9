package health

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/drop"
)

const (
	// DefaultInterval is the time between a host's heartbeats.
	DefaultInterval = 5 * time.Minute
	// MaxInterval is the most that it may be set to.
	MaxInterval = 31 * 24 * time.Hour

	heartbeatFormat = 1
	// maxHeartbeat is room for several thousand sources.
	maxHeartbeat = 1 << 20
	maxReads     = 32
)

// Heartbeat is what `ship` says about its host.
type Heartbeat struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	// Config is a digest of the config file.
	Config string `json:"config"`
	// Interval is the time until the next heartbeat. It is zero if the host promises none.
	Interval time.Duration           `json:"interval"`
	Sources  map[string]SourceReport `json:"sources"`

	// The rest is known from the object, so that a host can neither name another nor set the clock.
	Host string    `json:"-"`
	At   time.Time `json:"-"`
	// Unreadable says why the object is no heartbeat that this release can read.
	Unreadable string `json:"-"`
}

// SourceReport is how one source stands on an edge host.
type SourceReport struct {
	// Since is when the host first watched the source.
	Since  time.Time   `json:"since"`
	Expect Expectation `json:"expect,omitzero"`
	Backlog
}

// Backlog is what an edge host has not been able to ship.
type Backlog struct {
	Waiting      int64 `json:"waiting"`
	WaitingBytes int64 `json:"waitingBytes"`
	// WaitingSeconds is how long the oldest file had waited.
	WaitingSeconds int64 `json:"waitingSeconds"`
	// Faults counts the paths that are missing or cannot be listed.
	Faults int64 `json:"faults"`
}

// Write replaces the heartbeat of h.Host.
func (h Heartbeat) Write(ctx context.Context, client *s3.Client, bucketName string) error {
	h.Format = heartbeatFormat
	body, err := json.Marshal(h)
	if err != nil {
		return err
	}
	_, err = client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &bucketName, Key: aws.String(drop.HeartbeatKey(h.Host)), Body: bytes.NewReader(body), ContentType: aws.String("application/json"),
	})
	return err
}

// Heartbeats reads the heartbeats in a bucket. It fetches only those that have changed
// since its last Read. It is safe for concurrent use.
type Heartbeats struct {
	Client interface {
		bucket.Reader
		bucket.Lister
	}
	Bucket string

	mu    sync.Mutex
	cache map[string]*cachedHeartbeat // by key
}

type cachedHeartbeat struct {
	revision string
	Heartbeat
}

// Read returns the last heartbeat of every host.
func (r *Heartbeats) Read(ctx context.Context) ([]Heartbeat, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	objects, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	var reads errgroup.Group
	reads.SetLimit(maxReads)
	cache := map[string]*cachedHeartbeat{}
	for _, o := range objects {
		entry := r.cache[o.Key]
		if entry == nil || entry.revision != o.Revision {
			entry = &cachedHeartbeat{revision: o.Revision}
			reads.Go(func() (err error) {
				entry.Heartbeat, err = r.fetch(ctx, o.Key)
				return err
			})
		}
		cache[o.Key] = entry
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	r.cache = cache
	all := make([]Heartbeat, len(objects))
	for i, o := range objects {
		all[i] = cache[o.Key].Heartbeat
		all[i].Host, all[i].At = drop.HeartbeatHost(o.Key), o.Modified
	}
	return all, nil
}

func (r *Heartbeats) list(ctx context.Context) (objects []bucket.Object, err error) {
	for o, err := range bucket.List(ctx, r.Client, r.Bucket, drop.HeartbeatPrefix, "") {
		if err != nil {
			return nil, err
		}
		if drop.HeartbeatHost(o.Key) != "" {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (r *Heartbeats) fetch(ctx context.Context, key string) (Heartbeat, error) {
	out, err := r.Client.GetObject(ctx, &s3.GetObjectInput{Bucket: &r.Bucket, Key: &key})
	if err != nil {
		return Heartbeat{}, fmt.Errorf("heartbeat %s/%s: %w", r.Bucket, key, err)
	}
	defer out.Body.Close()
	body, err := io.ReadAll(io.LimitReader(out.Body, maxHeartbeat+1))
	if err != nil {
		return Heartbeat{}, fmt.Errorf("heartbeat %s/%s: %w", r.Bucket, key, err)
	}
	h, err := parseHeartbeat(body)
	if err != nil { // one host's mistake must not hide the others
		return Heartbeat{Interval: DefaultInterval, Unreadable: err.Error()}, nil
	}
	return h, nil
}

func parseHeartbeat(body []byte) (h Heartbeat, err error) {
	err = json.Unmarshal(body, &h)
	switch {
	case len(body) > maxHeartbeat:
		return h, errors.New("it is larger than 1 MiB")
	case h.Format > heartbeatFormat:
		return h, fmt.Errorf("it has format version %d; upgrade snapship here", h.Format)
	case err != nil:
		return h, err
	case h.Format < 1 || h.Interval < 0 || h.Interval > MaxInterval:
		return h, errors.New("snapship did not write it")
	}
	for _, source := range h.Sources {
		if source.Expect.By != "" {
			if _, err := source.Expect.schedule(); err != nil {
				return h, err
			}
		}
	}
	return h, nil
}
