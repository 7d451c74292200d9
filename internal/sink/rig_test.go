package sink_test

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

// rig is a sink and the receiver behind it.
type rig struct {
	*sinktest.Receiver
	sink *sink.Sink
}

// newRig connects the two without a network, unless opts has a URL.
func newRig(t *testing.T, opts sink.Options, answer func(*sinktest.Exchange)) rig {
	t.Helper()
	receiver := &sinktest.Receiver{Answer: answer}
	if opts.URL == "" {
		opts.URL, opts.Transport = "https://sink.test", receiver
	}
	opts.Name, opts.Type = "test", cmp.Or(opts.Type, sink.HTTP)
	s, err := sink.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return rig{receiver, s}
}

// receipt is the sum of a stream's acknowledgements.
type receipt struct {
	mu sync.Mutex
	sink.Ack
	err error
}

func (r *receipt) commit(ack sink.Ack) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, span := range ack.Settled {
		r.Settled = r.Settled.Add(span)
	}
	r.Delivered += ack.Delivered
	r.Marked += ack.Marked
	r.Rejects = append(r.Rejects, ack.Rejects...)
	return nil
}

func meta(path string) event.Meta {
	return event.Meta{ID: "id" + path, Source: "src", Host: "erp-01", Path: path, Modified: time.UnixMilli(1767225600123)}
}

func (r rig) send(ctx context.Context, path string, lines ...string) *receipt {
	return r.sendAs(ctx, sink.Delivery{Meta: meta(path)}, lines...)
}

func (r rig) sendAs(ctx context.Context, d sink.Delivery, lines ...string) *receipt {
	got := &receipt{}
	if d.Commit == nil {
		d.Commit = got.commit
	}
	stream := r.sink.Open(ctx, d)
	for i, line := range lines {
		if stream.Write(&event.Record{Data: []byte(line), Number: int64(i + 1), Line: int64(i + 1)}) != nil {
			break
		}
	}
	got.err = stream.Close()
	return got
}

// sendFiles sends one file of one line for each name, all at once.
func (r rig) sendFiles(ctx context.Context, names []string) []*receipt {
	receipts := make([]*receipt, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		all.Go(func() { receipts[i] = r.send(ctx, "/"+name, name) })
	}
	all.Wait()
	return receipts
}

// numbered returns lines that sort in the order of their numbers.
func numbered(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("%0*d", len(strconv.Itoa(n)), i+1))
	}
	return lines
}

func (r rig) messages() []string { return slices.Sorted(slices.Values(r.Values("message"))) }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.400v\nwant %.400v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
