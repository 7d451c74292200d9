package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/snapship/snapship/internal/sink"
)

const (
	// atomicWrite is how much a pipe on Linux takes whole or not at all.
	atomicWrite = 4096
	// lastWrite is how long a write under way is awaited once it is no longer wanted.
	lastWrite = time.Second
)

// destination keeps apart the lines of all sinks that write to one place.
type destination struct {
	// turn is a lock that a caller can give up waiting for. It guards torn.
	turn chan struct{}
	// torn is set if a pipe was left in the middle of a line.
	torn bool
}

var destinations sync.Map // a path, or "" for stdout, to *destination

// acquire takes the turn at the place that key names.
func acquire(ctx context.Context, key string) (*destination, error) {
	stored, _ := destinations.LoadOrStore(key, &destination{turn: make(chan struct{}, 1)})
	d := stored.(*destination)
	select {
	case d.turn <- struct{}{}:
		return d, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (d *destination) release() { <-d.turn }

// writeToPipe fails while the pipe has no reader, or one that takes nothing for patience.
// Opened for reading too, as a file is, a pipe would take the events and drop them.
func writeToPipe(ctx context.Context, path string, b *sink.Body, patience time.Duration) (events int, err error) {
	probe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ENXIO) {
		return 0, fmt.Errorf("nothing reads from the pipe %s", path)
	} else if err != nil {
		return 0, err
	}
	defer probe.Close()
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	events, err = writeLines(ctx, path, patientFile{f, patience}, b)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the pipe %s is full: its reader has taken nothing for %v", path, patience)
	}
	return events, err
}

// patientFile gives up a write that has waited for patience, where the system allows that.
type patientFile struct {
	*os.File
	patience time.Duration
}

func (f patientFile) Write(p []byte) (int, error) {
	_ = f.SetWriteDeadline(time.Now().Add(f.patience)) // without it, only a stop ends the wait
	return f.File.Write(p)
}

// watchedOutput warns of a write that hangs. It cannot give one up, since that may still go through.
type watchedOutput struct {
	out  io.Writer
	opts sink.Options
}

func (w watchedOutput) Write(p []byte) (int, error) {
	warning := time.AfterFunc(w.opts.RetryFor, func() {
		w.opts.Log.Warn("the reader of stdout takes nothing; its files wait", "sink", w.opts.Name, "for", w.opts.RetryFor)
	})
	defer warning.Stop()
	return w.out.Write(p)
}

// writeLines writes b to something that may block for ever, and counts the events that went
// whole. It writes in pieces of whole lines, so that a stop neither tears nor repeats one.
func writeLines(ctx context.Context, key string, out io.Writer, b *sink.Body) (events int, err error) {
	d, err := acquire(ctx, key)
	if err != nil {
		return 0, err
	}
	lines := &lineReader{chunks: b.Chunks}
	done := make(chan error, 1)
	go func() {
		defer d.release()
		done <- d.copyLines(ctx, out, lines)
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(lastWrite):
			err = context.Cause(ctx)
		}
	}
	return lines.close(), err
}

// writeWhole is writeLines for a stdout that cannot block, and so needs no copy and no pieces.
func writeWhole(ctx context.Context, out io.Writer, b *sink.Body) (events int, err error) {
	d, err := acquire(ctx, "")
	if err != nil {
		return 0, err
	}
	defer d.release()
	for _, chunk := range b.Chunks {
		n, err := d.write(out, chunk)
		events += bytes.Count(chunk[:n], []byte("\n"))
		if err != nil {
			return events, err
		}
	}
	return events, nil
}

// write ends a torn line first: its event comes again, on a line of its own.
func (d *destination) write(out io.Writer, lines []byte) (n int, err error) {
	if d.torn {
		if _, err := out.Write([]byte("\n")); err != nil {
			return 0, err
		}
	}
	n, err = out.Write(lines)
	d.torn = n > 0 && lines[n-1] != '\n'
	return n, err
}

func (d *destination) copyLines(ctx context.Context, out io.Writer, lines *lineReader) error {
	for piece := lines.next(nil); len(piece) > 0; piece = lines.next(piece[:0]) {
		n, err := d.write(out, piece)
		lines.count(piece[:n])
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// lineReader hands out copies of a body's lines, since a blocked write may outlive the body.
type lineReader struct {
	mu      sync.Mutex
	chunks  [][]byte
	rest    []byte
	written int
}

// next appends as many lines as one atomic write holds, or one longer line.
func (r *lineReader) next(piece []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.rest) == 0 && len(r.chunks) > 0 {
		r.rest, r.chunks = r.chunks[0], r.chunks[1:]
	}
	n := bytes.LastIndexByte(r.rest[:min(len(r.rest), atomicWrite)], '\n') + 1
	if n == 0 {
		n = bytes.IndexByte(r.rest, '\n') + 1
	}
	piece, r.rest = append(piece, r.rest[:n]...), r.rest[n:]
	return piece
}

func (r *lineReader) count(written []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written += bytes.Count(written, []byte("\n"))
}

// close lets go of the body, and returns how many lines were written.
func (r *lineReader) close() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.chunks, r.rest = nil, nil
	return r.written
}
