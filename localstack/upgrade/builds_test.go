//go:build unix

package upgrade_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// release is the commit of the first release.
const release = "fa2f894"

var releasedFlag = flag.String("released", "", "a directory with the first release's snapship, ingest and sweep; by default they are built from the history")

// released and current are directories that hold snapship, ingest and sweep.
var released, current string

func TestMain(m *testing.M) {
	if err := os.Chdir("../.."); err != nil {
		panic(err)
	}
	m.Run()
}

var buildCurrent = sync.OnceValue(func() (err error) {
	// `go test` reuses a result until a file changes that the test itself has looked at.
	for _, sources := range []string{"cmd", "functions", "internal", "go.mod"} {
		if err := filepath.Walk(sources, func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			return err
		}
	}
	if current, err = filepath.Abs(".tools/upgrade/current"); err != nil {
		return err
	}
	return build(".", current)
})

// needRelease skips the test if the first release can be neither found nor built.
func needRelease(t *testing.T) {
	t.Helper()
	if *releasedFlag == "" && exec.Command("git", "cat-file", "-e", release).Run() != nil {
		t.Skip("this checkout lacks commit " + release + ", so only what that commit recorded is tested")
	}
	must(t, buildRelease())
}

var buildRelease = sync.OnceValue(func() (err error) {
	if released = *releasedFlag; released != "" {
		return nil
	}
	if released, err = filepath.Abs(".tools/upgrade/" + release); err != nil {
		return err
	}
	sources := released + "-sources"
	if err := os.MkdirAll(sources, 0o755); err != nil {
		return err
	}
	if err := execute(exec.Command("sh", "-c", `git archive "$0" | tar -x -C "$1"`, release, sources)); err != nil {
		return err
	}
	if err := build(sources, released); err != nil {
		return err
	}
	return os.RemoveAll(sources)
})

func build(sources, programs string) error {
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-tags", "lambda.norpc", "-ldflags", "-s -w",
		"-o", programs+"/", "./cmd/snapship", "./functions/...")
	command.Dir, command.Env = sources, append(os.Environ(), "CGO_ENABLED=0")
	return execute(command)
}

func execute(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
