//go:build linux

package cli_test

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "modernc.org/sqlite"
)

// BenchmarkAMillionReceipts reports the CPU time and the peak memory of real commands. Run it with -benchtime 1x.
func BenchmarkAMillionReceipts(b *testing.B) {
	const receipts = 1_000_000
	dir := b.TempDir()
	program := filepath.Join(dir, "snapship") // the test binary would add its own size
	if out, err := exec.Command("go", "build", "-o", program, "../../cmd/snapship").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	snapship := func(b *testing.B, args ...string) {
		command := exec.Command(program, args...)
		command.Dir = dir
		if err := command.Run(); err != nil {
			b.Fatal(args, err)
		}
		used := command.ProcessState
		b.ReportMetric((used.UserTime() + used.SystemTime()).Seconds(), "cpu-s")
		b.ReportMetric(float64(used.SysUsage().(*syscall.Rusage).Maxrss)/1000, "MB")
	}
	for name, content := range map[string]string{
		"export-0000000.log": "one\n",
		"snapship.yaml":      "{dataDirectory: state, sources: {a: {include: '*.log', settleTime: 0, expect: {every: 24h}}}, sinks: {out: {type: stdout}}}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	snapship(b, "run", "--once")
	// The file's rows are copied under other names. The ledger's key is a hash of the path.
	multiplyRow(b, filepath.Join(dir, "state", "ledger.db"), "items", "printf('%032d', i)", receipts)
	multiplyRow(b, filepath.Join(dir, "state", "watch-run.db"), "files", renumbered("path"), receipts)

	for _, args := range []string{"status --summary", "status --check", "status --json", "status --csv", "status"} {
		b.Run(args, func(b *testing.B) {
			for b.Loop() {
				snapship(b, strings.Fields(args)...)
			}
		})
	}
}

func renumbered(column string) string {
	return fmt.Sprintf("iif(typeof(%s) = 'text', replace(%[1]s, '-0000000', printf('-%%07d', i)), %[1]s)", column)
}

func multiplyRow(b *testing.B, file, table, path string, rows int) {
	db, err := sql.Open("sqlite", file)
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	var names string
	if err := db.QueryRow("SELECT group_concat(name) FROM pragma_table_info(?) WHERE name != 'path'", table).Scan(&names); err != nil {
		b.Fatal(err)
	}
	values := []string{path}
	for name := range strings.SplitSeq(names, ",") {
		values = append(values, renumbered(name))
	}
	_, err = db.Exec(fmt.Sprintf(`PRAGMA journal_mode = OFF; CREATE TEMP TABLE one AS SELECT * FROM %s;
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO %[1]s (path, %[3]s) SELECT %s FROM n, one; PRAGMA journal_mode = WAL`, table, rows-1, names, strings.Join(values, ", ")))
	if err != nil {
		b.Fatal(err)
	}
}
