package localdb_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/snapship/snapship/internal/localdb"
)

func schema(version int) localdb.Schema {
	return localdb.Schema{
		localdb.Script("CREATE TABLE numbers (n INT)"),
		localdb.Script("ALTER TABLE numbers ADD COLUMN square INT"),
		fillSquares,
	}[:version]
}

func open(t *testing.T, version int) (*localdb.DB, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "odd ?#% name", "test.db")
	db, err := localdb.Open(path, schema(version))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db, path
}

func TestFailedChangeSparesThoseThatShareItsCommit(t *testing.T) {
	db, _ := open(t, 1)
	errOdd := errors.New("odd")
	var writers sync.WaitGroup
	for n := range 40 {
		writers.Go(func() {
			err := db.Write(t.Context(), func(tx *localdb.Tx) error {
				if _, err := tx.Exec("INSERT INTO numbers VALUES (?)", n); err != nil || n%2 == 0 {
					return err
				}
				return errOdd
			})
			if n%2 == 0 && err != nil || n%2 == 1 && !errors.Is(err, errOdd) {
				t.Errorf("%d: %v", n, err)
			}
		})
	}
	writers.Wait()
	var rows, odd int
	if err := db.Get(t.Context(), "SELECT count(*), sum(n % 2) FROM numbers", nil, &rows, &odd); err != nil || rows != 20 || odd != 0 {
		t.Errorf("%d rows, %d odd, %v", rows, odd, err)
	}
}

func TestCommitsAreSyncedAndPrivate(t *testing.T) {
	db, path := open(t, 1)
	const full = 2
	var synchronous int
	err := db.Write(t.Context(), func(tx *localdb.Tx) error { return tx.Get("PRAGMA synchronous", nil, &synchronous) })
	if err != nil || synchronous != full {
		t.Errorf("synchronous is %d, %v", synchronous, err)
	}
	for _, file := range []string{path, path + "-wal"} {
		if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", file, info, err)
		}
	}
}

func TestLaterFormatIsRefused(t *testing.T) {
	_, path := open(t, 2)
	for _, how := range []func(string, localdb.Schema) (*localdb.DB, error){localdb.Open, localdb.Inspect} {
		if _, err := how(path, schema(1)); err == nil || !strings.Contains(err.Error(), "upgrade snapship") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDamagedFileIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.db")
	if err := os.WriteFile(path, []byte(strings.Repeat("no database ", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := localdb.Open(path, schema(1)); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}
