package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// ErrChanged means that a path no longer holds the file that was opened.
var ErrChanged = errors.New("the file has changed")

// Remove deletes the name of the open file f, if that still is f with the size and mtime of file.
func Remove(f *os.File, file File) error {
	opened, err := f.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(file.Path)
	if err != nil && !Absent(err) {
		return err
	}
	if err != nil || !os.SameFile(opened, named) || named.Size() != file.Size || !named.ModTime().Equal(file.Time()) {
		return ErrChanged
	}
	return os.Remove(file.Path)
}

// Duplicate gives the open file f a second name, or across file systems a copy, that is
// safe against power loss. It gives fs.ErrExist if the name is taken.
func Duplicate(f *os.File, file File, to string) error {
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
	if err != nil {
		return err
	}
	return syncDir(filepath.Dir(to))
}

// copyTo lets the copy appear under its name only once it is whole.
func copyTo(f *os.File, file File, to string) error {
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
