package afterread

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/snapship/snapship/internal/watch/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatComesAfterTheLastCheckIsNotDeleted(t *testing.T) {
	type files = map[string]string
	check := func(name string, wantErr error, want files, act func(f *os.File, file disk.File) error) {
		t.Helper()
		dir := t.TempDir()
		path, modified := filepath.Join(dir, "a.log"), time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
		must(t, errors.Join(os.WriteFile(path, []byte("a\n"), 0o600), os.Chtimes(path, modified, modified)))
		f, file, err := disk.Place{Path: path, Literal: len(dir)}.Open()
		must(t, err)
		defer f.Close()
		if err := act(f, file); !errors.Is(err, wantErr) {
			t.Errorf("%s: the error is %v, want %v", name, err, wantErr)
		}
		entries, err := os.ReadDir(dir)
		must(t, err)
		got := files{}
		for _, entry := range entries {
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			must(t, err)
			got[entry.Name()] = string(data)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	check("nothing", nil, files{}, remove)
	check("a writer", errOpen, files{"a.log": "a\nb\n"}, func(f *os.File, file disk.File) error {
		writer, err := os.OpenFile(file.Path, os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		refusal := remove(f, file)
		_, err = writer.WriteString("b\n")
		must(t, errors.Join(err, writer.Close()))
		return refusal
	})
	check("another file", ErrChanged, files{"a.log": "b\n"}, func(f *os.File, file disk.File) error {
		must(t, errors.Join(os.Remove(file.Path), os.WriteFile(file.Path, []byte("b\n"), 0o600)))
		return remove(f, file)
	})
	check("a crash, and then another file", nil, files{"a.log": "b\n", "a-20260301T120000Z.log": "a\n"}, func(_ *os.File, file disk.File) error {
		must(t, errors.Join(os.Rename(file.Path, asidePath(file.Path)), os.WriteFile(file.Path, []byte("b\n"), 0o600)))
		return Restore(file)
	})
}
