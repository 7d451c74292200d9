// Package file owns the file and stdout sinks. It may import sink and ndjson.
package file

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

	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/ndjson"
)

// New returns the settings of a file sink.
func New() sink.Settings { return &settings{} }

type settings struct{ path option.Template }

func (s *settings) Keys(*sink.Options) option.Keys {
	return option.Keys{"path": option.FilePath(&s.path)}
}

func (s *settings) Resolve(env *sink.Env, opts *sink.Options) {
	env.Require("path")
	env.LocalOnly(env.At.Errorf("a function's files vanish with it: choose another type of sink"))
	opts.Output = env.Text(s.path)
	writeInOrder(opts, func(opts sink.Options) writer { return appender{opts.Output, opts.RetryFor}.write })
}

// Stdout returns the settings of a stdout sink.
func Stdout() sink.Settings { return stdout{} }

type stdout struct{}

func (stdout) Keys(*sink.Options) option.Keys { return nil }

func (stdout) Resolve(_ *sink.Env, opts *sink.Options) {
	opts.Prints = true
	writeInOrder(opts, func(opts sink.Options) writer {
		out := cmp.Or[io.Writer](opts.Stdout, os.Stdout)
		if hasNoReader(out) {
			return func(ctx context.Context, b *sink.Body) (int, error) { return writeWhole(ctx, out, b) }
		}
		out = watchedOutput{out, opts}
		return func(ctx context.Context, b *sink.Body) (int, error) { return writeLines(ctx, "", out, b) }
	})
}

// hasNoReader reports whether writes to out wait for no other process.
func hasNoReader(out io.Writer) bool {
	f, ok := out.(interface{ Stat() (fs.FileInfo, error) })
	if !ok {
		return false
	}
	info, err := f.Stat()
	null, _ := os.Stat(os.DevNull)
	return err == nil && (info.Mode().IsRegular() || os.SameFile(info, null))
}

func writeInOrder(opts *sink.Options, open func(sink.Options) writer) {
	opts.Protocol, opts.Workers, opts.Compression = ndjson.Protocol{}, 1, sink.None
	opts.Connect = func(opts sink.Options) (sink.Target, error) { return open(opts), nil }
}

// writer is a sink.Target. It returns how many events it has written.
type writer func(context.Context, *sink.Body) (events int, err error)

func (w writer) Send(ctx context.Context, b *sink.Body) sink.Reply {
	events, err := w(ctx, b)
	if err != nil {
		return sink.Reply{Reached: events, Next: sink.GiveUp, Err: err}
	}
	return sink.Reply{Reached: events}
}

func (w writer) Check(ctx context.Context) error { return w.Send(ctx, &sink.Body{}).Err }
func (writer) Close()                            {}

// appender appends to the file at a path. It opens it for each batch, so that the file can be rotated.
type appender struct {
	path     string
	patience time.Duration
}

func (a appender) write(ctx context.Context, b *sink.Body) (events int, err error) {
	if err := os.MkdirAll(filepath.Dir(a.path), 0o750); err != nil {
		return 0, err
	}
	if info, err := os.Stat(a.path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return writeToPipe(ctx, a.path, b, a.patience)
	}
	f, err := os.OpenFile(a.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o640) // the group may be a log reader's
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() {
		return writeLines(ctx, a.path, f, b)
	}
	d, err := acquire(ctx, realPath(a.path))
	if err != nil {
		return 0, err
	}
	defer d.release()
	if err := appendAll(f, b); err != nil {
		return 0, err
	}
	return b.Events, nil
}

// realPath is one name for all the paths that lead to a file.
func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, path)
}

// appendAll puts all of b on the disk, or none of it.
func appendAll(f *os.File, b *sink.Body) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	size, err := endLine(f, info.Size())
	if err != nil {
		return err
	}
	chunks := net.Buffers(slices.Clone(b.Chunks))
	_, err = chunks.WriteTo(f)
	if err := errors.Join(err, f.Sync()); err != nil {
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
