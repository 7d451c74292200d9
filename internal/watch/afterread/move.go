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
	return rename(part.Name(), to)
}

// rename gives fs.ErrExist if the name is taken.
func rename(from, to string) error {
	switch err := os.Link(from, to); {
	case err == nil:
		return os.Remove(from)
	case errors.Is(err, fs.ErrExist):
		return err
	}
	return renameIfUnused(from, to) // without hard links, nothing names a file only if the name is free
}

// renameIfUnused is rename for a name that nobody else is about to take.
func renameIfUnused(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(from, to)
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
