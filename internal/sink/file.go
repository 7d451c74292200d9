package sink

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// writerEndpoint is the stdout sink.
type writerEndpoint struct{ out io.Writer }

func (e writerEndpoint) send(ctx context.Context, b *body) reply {
	return written(writeLines(ctx, "", e.out, b))
}

func (writerEndpoint) check(context.Context) error { return nil }
func (writerEndpoint) close()                      {}

// fileEndpoint appends to the file at a path. It opens it for each batch, so that the file can be rotated.
type fileEndpoint struct {
	path     string
	patience time.Duration
}

func (e fileEndpoint) send(ctx context.Context, b *body) reply { return written(e.write(ctx, b)) }
func (fileEndpoint) close()                                    {}

func (e fileEndpoint) check(ctx context.Context) error {
	_, err := e.write(ctx, &body{})
	return err
}

func (e fileEndpoint) write(ctx context.Context, b *body) (events int, err error) {
	if err := os.MkdirAll(filepath.Dir(e.path), 0o750); err != nil {
		return 0, err
	}
	if info, err := os.Stat(e.path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return writeToPipe(ctx, e.path, b, e.patience)
	}
	f, err := os.OpenFile(e.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o640) // the group may be a log reader's
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() {
		return writeLines(ctx, e.path, f, b)
	}
	d, err := acquire(ctx, realPath(e.path))
	if err != nil {
		return 0, err
	}
	defer d.release()
	if err := appendAll(f, b); err != nil {
		return 0, err
	}
	return b.events, nil
}

// realPath is one name for all the paths that lead to a file.
func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, path)
}

// appendAll puts all of b on the disk, or none of it.
func appendAll(f *os.File, b *body) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	size, err := endLine(f, info.Size())
	if err != nil {
		return err
	}
	if err := errors.Join(b.writeTo(f), f.Sync()); err != nil {
		return errors.Join(err, os.Truncate(f.Name(), size))
	}
	return nil
}

// endLine makes f end with a whole line, and returns its size. Half an event, left by
// a hard kill, is cut off: it was never acknowledged, and comes again.
func endLine(f *os.File, size int64) (int64, error) {
	var tail []byte
	for step := int64(1); int64(len(tail)) < size && !bytes.Contains(tail, []byte("\n")); step *= 16 {
		tail = make([]byte, min(step, size))
		if _, err := f.ReadAt(tail, size-int64(len(tail))); err != nil {
			return 0, err
		}
	}
	tail = tail[bytes.LastIndexByte(tail, '\n')+1:]
	switch {
	case len(tail) == 0:
		return size, nil
	case tail[0] == '{' && !json.Valid(tail):
		size -= int64(len(tail))
		return size, os.Truncate(f.Name(), size)
	}
	_, err := f.WriteString("\n")
	return size + 1, err
}

func (b *body) writeTo(w io.Writer) error {
	chunks := net.Buffers(slices.Clone(b.chunks))
	_, err := chunks.WriteTo(w)
	return err
}

func written(events int, err error) reply {
	if err != nil {
		return reply{reached: events, next: giveUp, err: err}
	}
	return reply{reached: events}
}
