package watch

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch/queue"
)

// MsgWaiting is the warning for a file whose Handler gave an error.
const MsgWaiting = "the file is waiting, and will be tried again; `snapship status` lists all that wait"

// refusal is an error of the Handler. Unlike a fault of one file, it is likely to hit all.
type refusal struct {
	error
	outcome drop.Outcome
}

func (r refusal) Unwrap() error { return r.error }

// VerdictOn is what the queue is to make of the end of a try.
func VerdictOn(err error) queue.Verdict {
	refused, isRefusal := errors.AsType[refusal](err)
	switch {
	case err == nil:
		return queue.Over
	case isRefusal && refused.outcome == drop.Refused:
		return queue.Suspect
	case isRefusal, errors.Is(err, errUnsaved):
		return queue.Refused
	}
	return queue.Again
}

// HandOver calls the Handler. If that fails because the file could not be read, the
// error is the file's own; any other is a refusal.
func (l *Loop) HandOver(ctx context.Context, file *drop.File, t *Pending) (drop.Outcome, error) {
	run := &running{version: file.Version}
	l.Counters.run(t, run)
	defer l.Counters.run(t, nil)

	open := file.Open
	file.Fields = l.Fields
	file.Open = func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		r := &watchedReader{ctx: ctx, at: offset - run.version.Offset, running: run}
		var err error
		if r.ReadCloser, err = open(ctx, offset); err != nil {
			return nil, r.note(err)
		}
		return r, nil
	}
	outcome, err := l.Watcher.Handler(ctx, file)
	switch fault := run.fault.Load(); {
	case err == nil:
		return outcome, nil
	case fault != nil && !errors.Is(*fault, drop.ErrGone):
		return outcome, *fault
	}
	return outcome, refusal{err, outcome}
}

// watchedReader counts progress, keeps the last fault, and stops with its context.
type watchedReader struct {
	io.ReadCloser
	ctx context.Context
	at  int64
	*running
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReadCloser.Read(p)
	r.at += int64(n)
	r.read.Store(r.at)
	return n, r.note(err)
}

func (r *watchedReader) note(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && r.ctx.Err() == nil {
		r.fault.Store(new(err))
	}
	return err
}

// InMemory reads a small file whole, so that it holds no descriptor while it waits for the sink.
func InMemory(ctx context.Context, file drop.File) (drop.Opener, error) {
	r, err := file.Open(ctx, file.Offset)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	return FromMemory(data, file.Offset), err
}

// FromMemory opens data, which lies at start in its file.
func FromMemory(data []byte, start int64) drop.Opener {
	return func(_ context.Context, offset int64) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data[min(offset-start, int64(len(data))):])), nil
	}
}

// Semaphore lets as many in as its capacity.
type Semaphore chan struct{}

// Enter waits for a place.
func (s Semaphore) Enter() (leave func()) {
	s <- struct{}{}
	return func() { <-s }
}
