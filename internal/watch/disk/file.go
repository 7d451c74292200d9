package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Stamp is what the file system tells of a file without reading it.
type Stamp struct {
	Size int64
	// Modified and Changed are mtime and ctime, in nanoseconds.
	Modified, Changed int64
}

// Time is the mtime.
func (s Stamp) Time() time.Time { return time.Unix(0, s.Modified).UTC() }

// Place is where a file was found.
type Place struct {
	Path string
	// Literal is the length of the prefix of Path in which links are followed.
	Literal int
}

// Beside is the place of another file in the same directory.
func (p Place) Beside(name string) Place {
	dir := filepath.Dir(p.Path)
	return Place{filepath.Join(dir, name), min(p.Literal, len(dir))}
}

// File is a regular file as it was seen.
type File struct {
	Place
	Stamp
	// Inode is a hint at where a file went, and never proof.
	Inode uint64
}

// ErrNotRegular is the error for a FIFO, a socket or a device.
var ErrNotRegular = errors.New("not a regular file")

// ErrLink is the error for a link that a wildcard matched.
var ErrLink = errors.New("a link that a wildcard matches is not followed")

// Absent reports whether err says that there is no file to read at a path.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) ||
		errors.Is(err, ErrLink) || errors.Is(err, ErrNotRegular)
}

// Open opens the regular file at p, and says how it stands now. It does not block
// on a FIFO, and on Windows it lets others rename and delete the file meanwhile.
func (p Place) Open() (*os.File, File, error) {
	var f *os.File
	var err error
	if strings.LastIndexByte(p.Path, filepath.Separator) <= p.Literal {
		f = openDirectly(p.Path)
	}
	if f == nil {
		f, err = p.openInRoot()
	}
	if err != nil {
		return nil, File{}, err
	}
	info, err := f.Stat()
	if err == nil {
		err = regular(info.Mode())
	}
	if err != nil {
		return nil, File{}, errors.Join(err, f.Close())
	}
	return f, describe(p, info), nil
}

func (p Place) openInRoot() (*os.File, error) {
	base, rel := p.Path[:p.Literal], p.Path[p.Literal:]
	if rel == "" {
		target, err := filepath.EvalSymlinks(base)
		if err != nil {
			return nil, err
		}
		base, rel = filepath.Split(target)
	}
	// The root keeps even a link that is swapped in during this call from leading outside.
	root, err := os.OpenRoot(base)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	rel = filepath.Join(".", rel)
	for part := rel; part != "."; part = filepath.Dir(part) {
		info, err := root.Lstat(part)
		if err == nil && (part == rel || !info.IsDir()) {
			err = regular(info.Mode())
		}
		if err != nil {
			return nil, err
		}
	}
	return root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// StampOf is the stamp in the result of a Stat.
func StampOf(info fs.FileInfo) Stamp { return describe(Place{}, info).Stamp }

func describe(p Place, info fs.FileInfo) File {
	changed, inode := systemFacts(info)
	return File{p, Stamp{info.Size(), info.ModTime().UnixNano(), changed}, inode}
}

func regular(mode fs.FileMode) error {
	switch {
	case mode&fs.ModeSymlink != 0:
		return ErrLink
	case mode.Type()&^fs.ModeIrregular != 0: // Windows calls deduplicated and cloud files irregular
		return ErrNotRegular
	}
	return nil
}
