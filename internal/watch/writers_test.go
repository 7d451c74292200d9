//go:build integration && linux

package watch_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"
)

// writerPause is several times the settle time of a closed file.
const writerPause = 5 * time.Second

// Real programs write into a directory that the real `snapship run` empties with default
// settings. Each is throttled, and stopped for a while inside a record.
func TestRealWriters(t *testing.T) {
	bin := t.TempDir()
	snapship := filepath.Join(bin, "snapship")
	if output, err := exec.Command("go", "build", "-o", snapship, "../../cmd/snapship").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if err := os.Chmod(filepath.Dir(bin), 0o755); err != nil {
		t.Fatal(err)
	}
	nobody := &syscall.Credential{Uid: 65534, Gid: 65534}
	// The cases mostly wait, so all run at once, whatever the number of cores.
	var cases sync.WaitGroup
	defer cases.Wait()
	for user, attributes := range map[string]*syscall.SysProcAttr{
		"owner":     {},
		"CAP_LEASE": {Credential: nobody, AmbientCaps: []uintptr{unix.CAP_LEASE}},
		"stranger":  {Credential: nobody},
	} {
		cases.Go(func() {
			t.Run(user, func(t *testing.T) {
				if attributes.Credential != nil && os.Geteuid() != 0 {
					t.Skip("only root can start a process as another user")
				}
				r := newRig(t)
				r.receiveFromWriters(snapship, attributes)
				r.expectSaid(map[bool]int{true: 1}[user == "stranger"], "must stand still for 30s")
				r.expectSaid(0, "has grown")
			})
		})
	}
}

func (r *rig) receiveFromWriters(snapship string, user *syscall.SysProcAttr) {
	r.put("snapship.yaml", `dataDirectory: state
sources: {in: {include: in, afterRead: delete, sink: out}}
sinks: {out: {type: file, path: out.ndjson}}
`, 0, time.Now())
	r.must(os.Mkdir(r.path("in"), 0o755))
	r.must(errors.Join(os.Chmod(filepath.Dir(r.dir), 0o755), os.Chmod(r.dir, 0o777), os.Chmod(r.path("in"), 0o777)))
	running := exec.CommandContext(r.Context(), snapship, "run", "-c", "snapship.yaml")
	running.Dir, running.Stderr, running.SysProcAttr = r.dir, r, user
	r.must(running.Start())

	var want []string
	var writers sync.WaitGroup
	for name, command := range map[string]string{
		"sftp":     "echo put sftp in/sftp | sftp -q -b - -l 1600 -D /usr/lib/openssh/sftp-server",
		"rsync":    "rsync --bwlimit 200 rsync in/",
		"inplace":  "rsync --bwlimit 200 --inplace inplace in/",
		"redirect": fmt.Sprintf("{ sleep %.0f; cat redirect; } > in/redirect", writerPause.Seconds()),
	} {
		var lines []string
		for i := range 10_000 {
			lines = append(lines, fmt.Sprintf("%-8s %051d", name, i))
		}
		want = append(want, lines...)
		r.put(name, strings.Join(lines, "\n")+"\n", 0, time.Now())
		writers.Go(func() {
			if err := r.writeWithAPause(name, command); err != nil {
				r.Errorf("%s: %v", command, err)
			}
		})
	}
	writers.Wait()
	closed := time.Now()
	r.must(r.await(func() bool { left, _ := os.ReadDir(r.path("in")); return len(left) == 0 }))
	r.Logf("the last file left %v after it was closed", time.Since(closed).Round(10*time.Millisecond))
	r.must(errors.Join(running.Process.Signal(syscall.SIGTERM), running.Wait()))

	for line := range strings.Lines(r.read("out.ndjson")) {
		r.records = append(r.records, gjson.Get(line, "message").String())
	}
	r.expect(want...)
}

// writeWithAPause runs a command that writes in/NAME, and stops it when that ends inside a record.
func (r *rig) writeWithAPause(name, command string) error {
	writer := exec.CommandContext(r.Context(), "sh", "-c", command)
	writer.Dir, writer.Stderr, writer.SysProcAttr = r.dir, r, &syscall.SysProcAttr{Setpgid: true}
	if name == "redirect" {
		return writer.Run()
	}
	if err := writer.Start(); err != nil {
		return err
	}
	insideARecord := func() bool {
		written, _ := filepath.Glob(r.path("in/*" + name + "*"))
		if len(written) == 0 {
			return false
		}
		data, _ := os.ReadFile(written[0])
		return len(data) > 0 && data[len(data)-1] != '\n'
	}
	err := errors.Join(r.await(insideARecord), syscall.Kill(-writer.Process.Pid, syscall.SIGSTOP))
	time.Sleep(writerPause)
	if !insideARecord() {
		err = errors.Join(err, errors.New("the unfinished file is no longer there"))
	}
	return errors.Join(err, syscall.Kill(-writer.Process.Pid, syscall.SIGCONT), writer.Wait())
}

func (r *rig) await(condition func() bool) error {
	for deadline := time.Now().Add(3 * time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("waited in vain")
		}
	}
	return nil
}
