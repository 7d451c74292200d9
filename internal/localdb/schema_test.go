package localdb_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/snapship/snapship/internal/localdb"
)

func fillSquares(tx *localdb.Tx) error {
	for row, err := range tx.Rows("SELECT n FROM numbers") {
		var n int
		if err == nil {
			err = row.Scan(&n)
		}
		if err == nil {
			_, err = tx.Exec("UPDATE numbers SET square = ? WHERE n = ?", n*n, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openOld is a process of version 1 that has stored 2 and 3.
func openOld(t *testing.T) (*localdb.DB, string) {
	t.Helper()
	db, path := open(t, 1)
	_, err := db.Exec(t.Context(), "INSERT INTO numbers VALUES (2), (3)")
	must(t, err)
	return db, path
}

func wantSquares(t *testing.T, how func(string, localdb.Schema) (*localdb.DB, error), path string, want int) {
	t.Helper()
	db, err := how(path, schema(3))
	must(t, err)
	var sum int
	must(t, db.Get(t.Context(), "SELECT sum(square) FROM numbers", nil, &sum))
	must(t, db.Close())
	if sum != want {
		t.Errorf("the squares add up to %d, want %d", sum, want)
	}
}

func wantOldFormat(t *testing.T, path string) {
	t.Helper()
	db, err := localdb.Open(path, schema(1))
	must(t, err)
	var columns int
	must(t, db.Get(t.Context(), "SELECT count(*) FROM pragma_table_info('numbers')", nil, &columns))
	must(t, db.Close())
	if columns != 1 {
		t.Errorf("%d columns, want 1", columns)
	}
}

func TestOlderFileIsMigratedOnce(t *testing.T) {
	old, path := openOld(t)
	must(t, old.Close())
	wantSquares(t, localdb.Open, path, 13)
	wantSquares(t, localdb.Open, path, 13)
}

func TestInspectionLeavesAnOlderFileToItsProcess(t *testing.T) {
	old, path := openOld(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	wantSquares(t, localdb.Inspect, path, 13)
	_, err := old.Exec(t.Context(), "INSERT INTO numbers VALUES (4)")
	must(t, err)
	wantSquares(t, localdb.Inspect, path, 29)
	wantOldFormat(t, path)
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestFileIsNotMigratedUnderAnOlderProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, path := openOld(t)
		if _, err := localdb.Open(path, schema(3)); !errors.Is(err, localdb.ErrInUse) {
			t.Fatalf("got %v", err)
		}
		_, err := old.Exec(t.Context(), "INSERT INTO numbers VALUES (4)")
		must(t, err)
		must(t, old.Close())
		wantSquares(t, localdb.Open, path, 29)
	})
}

func TestFailedMigrationChangesNothing(t *testing.T) {
	old, path := openOld(t)
	must(t, old.Close())
	_, err := localdb.Open(path, append(schema(3), localdb.Script("DROP TABLE missing")))
	if err == nil || !strings.Contains(err.Error(), "version 4") || !strings.Contains(err.Error(), filepath.Base(path)) {
		t.Errorf("got %v", err)
	}
	wantOldFormat(t, path)
}

func TestKilledMigrationChangesNothing(t *testing.T) {
	const variable, killed = "KILLED_WHILE_MIGRATING", 7
	if path := os.Getenv(variable); path != "" {
		// The large row does not fit the cache, so part of the transaction reaches the disk.
		spill := localdb.Script("INSERT INTO numbers VALUES (zeroblob(8000000), 1)")
		_, err := localdb.Open(path, append(schema(3), spill, func(*localdb.Tx) error { os.Exit(killed); return nil }))
		t.Fatal(err)
	}
	old, path := openOld(t)
	must(t, old.Close())
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+path)
	if output, _ := child.CombinedOutput(); child.ProcessState.ExitCode() != killed {
		t.Fatalf("%s", output)
	}
	wantSquares(t, localdb.Inspect, path, 13)
	wantOldFormat(t, path)
	wantSquares(t, localdb.Open, path, 13)
}
