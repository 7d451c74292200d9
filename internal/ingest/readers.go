package ingest

import (
	"context"
	"sync"
)

const (
	smallFile       = 32 << 10
	maxSmallReaders = 32
)

// smallReaders bounds, for each sink, how many small files are being read. An edge host hands
// over a thousand at once. If they are compressed, each may fill the sink's batches, and would
// wait in the middle with all its buffers.
type smallReaders struct{ bySink sync.Map }

// enter waits for a place. Only a file of the same sink can keep it waiting.
func (r *smallReaders) enter(ctx context.Context, sink string) (leave func(), err error) {
	stored, known := r.bySink.Load(sink)
	if !known {
		stored, _ = r.bySink.LoadOrStore(sink, make(chan struct{}, maxSmallReaders))
	}
	places := stored.(chan struct{})
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
