package afterread

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/snapship/snapship/internal/watch/disk"
)

// duplicate gives the open file f a second name, or across file systems a copy. It
// gives fs.ErrExist if the name is taken.
func duplicate(f *os.File, file disk.File, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	from, err := filepath.EvalSymlinks(file.Path)
	if err == nil {
		err = os.Link(from, to)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = copyTo(f, file, to)
	}
	return err
}

// copyTo lets the copy appear under its name only once it is whole.
func copyTo(f *os.File, file disk.File, to string) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	part, err := os.CreateTemp(filepath.Dir(to), ".snapship-*.part")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(part.Name()) }()
	_, err = io.Copy(part, io.NewSectionReader(f, 0, file.Size))
	_ = part.Chmod(info.Mode().Perm()) // shares often refuse, and the copy is then the more private
	if err = errors.Join(err, part.Sync(), part.Close(), os.Chtimes(part.Name(), time.Time{}, file.Time())); err != nil {
		return err
	}
	if err = os.Link(part.Name(), to); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// This file system has no hard links, and so no way to name a file only if the name is free.
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(part.Name(), to)
}

// makeDirs is os.MkdirAll, safe against power loss.
func makeDirs(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: syscall.ENOTDIR}
	}
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDirs(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o750); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}
