package afterread

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snapship/snapship/internal/watch/content"
	"github.com/snapship/snapship/internal/watch/disk"
)

// remove deletes the open file f. A writer may open it, or put another file in its place, at any
// instant before that. So it is first renamed aside, where no writer looks, and checked there.
func remove(f *os.File, file disk.File) error {
	aside := file
	aside.Path = asidePath(file.Path)
	err := renameIfUnused(file.Path, aside.Path)
	switch {
	case err == nil:
		err = checkUntouched(f, aside)
	case errors.Is(err, fs.ErrNotExist):
		return err
	case !errors.Is(err, fs.ErrExist):
		return os.Remove(file.Path) // as on a disk that is too full for one more name
	}
	if err == nil {
		err = os.Remove(aside.Path)
	}
	if err == nil {
		return nil
	}
	if stuck := Restore(file); stuck != nil {
		return stuck
	}
	return err
}

// asidePath has the name of an unfinished file, which no source reads.
func asidePath(path string) string {
	dir, name := filepath.Split(path)
	return dir + ".snapship-" + content.HashBytes([]byte(name)) + ".part"
}

// Restore gives a file its name back if it lies aside, as it does after a crash in Apply. If
// another file has that name by now, it gets the next one that Name gives.
func Restore(file disk.File) error {
	aside := asidePath(file.Path)
	if _, err := os.Lstat(aside); err != nil {
		return nil //nolint:nilerr // nothing lies aside
	}
	dir, name := filepath.Split(file.Path)
	err := fs.ErrExist
	for try := 0; errors.Is(err, fs.ErrExist); try++ {
		err = rename(aside, dir+Name(name, file.Time(), try))
	}
	if err != nil {
		return fmt.Errorf("the file lies at %s, and cannot get its name back: %s", aside, err.Error())
	}
	return nil
}
