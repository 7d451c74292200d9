//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// sample is what one process took.
type sample struct {
	cpu, wall time.Duration
	peak      int64
	// wire is the bytes that it sent.
	wire int64
}

// program is one of those in bin, which `make bench` builds.
func program(name string, args ...string) *exec.Cmd {
	return programAt(filepath.Join(programs, name), args...)
}

func programAt(path string, args ...string) *exec.Cmd {
	command := exec.Command(must(filepath.Abs(path)), args...)
	command.Env = []string{"HOME=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true"}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a failed benchmark leaves nothing running
	return command
}

// measure runs command to its end or, if until is given, stops it once that returns.
func measure(command *exec.Cmd, until func()) sample {
	// Linux starts a child's peak memory at its parent's, so this process stays small
	// and forgets its own peak.
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	said := must(os.Create(filepath.Join(workDir, "log")))
	command.Stderr = said

	start := time.Now()
	check(command.Start())
	check(said.Close())
	finished := make(chan time.Duration, 1)
	if until != nil {
		go func() {
			until()
			finished <- time.Since(start)
			_ = command.Process.Kill()
		}()
	}
	err := command.Wait()
	wall := time.Since(start)
	select {
	case wall = <-finished:
	default:
		if err != nil || until != nil {
			log.Fatalf("%v ended with %v:\n%.2000s", command, err, must(os.ReadFile(said.Name())))
		}
	}
	state := command.ProcessState
	return sample{cpu: state.UserTime() + state.SystemTime(), wall: wall, peak: state.SysUsage().(*syscall.Rusage).Maxrss << 10}
}

// server is a helper process, which prints its address and perhaps variables.
type server struct {
	url       string
	variables []string
	process   *exec.Cmd
}

func serve(name string, args ...string) server {
	process := program(name, args...)
	out := must(process.StdoutPipe())
	check(process.Start())
	words := strings.Fields(must(bufio.NewReader(out).ReadString('\n')))
	go io.Copy(io.Discard, out) //nolint:errcheck // it ends with the process
	return server{"http://" + strings.TrimPrefix(words[0], "http://"), words[1:], process}
}

// ask gets a page of up to two numbers.
func (s server) ask(path string, args ...any) (first, second int64) {
	answer := must((&http.Client{Timeout: 5 * time.Minute}).Get(s.url + fmt.Sprintf(path, args...))) //nolint:bodyclose // it is, below
	defer answer.Body.Close()
	_, _ = fmt.Fscan(answer.Body, &first, &second)
	return first, second
}

func (s server) stop() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// countLines runs command, and counts the lines of its output.
func countLines(command *exec.Cmd) (lines int64) {
	out := must(command.StdoutPipe())
	check(command.Start())
	buffer := make([]byte, 64<<10)
	for {
		n, err := out.Read(buffer)
		if lines += int64(bytes.Count(buffer[:n], []byte("\n"))); err != nil {
			check(command.Wait())
			return lines
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
