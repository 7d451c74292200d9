package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/snapship/snapship/internal/drop"
)

// namedFile makes a version of a file on the command line, which may be a pipe or "-".
func (a *app) namedFile(name string) (drop.File, error) {
	if name == "-" {
		return pipe(name, func() (io.ReadCloser, error) { return io.NopCloser(a.In), nil }), nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return drop.File{}, errors.Unwrap(err)
	}
	path, err := filepath.Abs(name)
	switch {
	case err != nil:
		return drop.File{}, err
	case info.IsDir():
		return drop.File{}, errors.New("this is a directory: name its files")
	case !info.Mode().IsRegular():
		return pipe(path, func() (io.ReadCloser, error) { return os.Open(path) }), nil
	}
	open := func(_ context.Context, offset int64) (io.ReadCloser, error) {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{io.NewSectionReader(f, offset, info.Size()-offset), f}, nil
	}
	return drop.File{Version: drop.Version{Path: path, Modified: info.ModTime(), Size: info.Size()}, Open: open}, nil
}

func pipe(path string, open func() (io.ReadCloser, error)) drop.File {
	opened := false
	return drop.File{
		Version: drop.Version{Path: path, Modified: time.Now(), Size: -1},
		Open: func(context.Context, int64) (io.ReadCloser, error) {
			if opened {
				return nil, errors.New("allOrNothing reads its input twice, which a pipe does not allow: name a file")
			}
			opened = true
			return open()
		},
	}
}

// rereadable lets the start of a pipe be read again, by keeping it.
func rereadable(file drop.File) drop.File {
	if file.Size >= 0 {
		return file
	}
	var (
		open = file.Open
		rest io.Reader
		kept bytes.Buffer
	)
	file.Open = func(ctx context.Context, offset int64) (_ io.ReadCloser, err error) {
		if rest == nil {
			if rest, err = open(ctx, offset); err != nil {
				return nil, err
			}
		}
		return io.NopCloser(io.MultiReader(bytes.NewReader(kept.Bytes()), io.TeeReader(rest, &kept))), nil
	}
	return file
}
