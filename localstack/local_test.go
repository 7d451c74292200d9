//go:build integration && linux

package localstack_test

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

func TestMakeLocalDeliversFilesAndObjects(t *testing.T) {
	program := filepath.Join(t.TempDir(), "local")
	succeed(t, exec.Command("go", "build", "-o", program, "./localstack/local"))
	for name, include := range map[string]string{"objects": "'s3://exports/in/*.csv'", "both": "['s3://exports/in/*.csv', $DIR/*.csv]"} {
		t.Run(name, func(t *testing.T) {
			dir, log := t.TempDir(), newLog(t, "make local")
			receiver, sink := startReceiver(t)
			config := filepath.Join(dir, "snapship.yaml")
			check(t, os.WriteFile(config, []byte("sources: {rows: {include: "+include+", mode: auto}}\nsinks: {out: {type: http, url: '"+sink+"'}}"), 0o600))
			check(t, os.WriteFile(filepath.Join(dir, "a.csv"), []byte("id\nfile\n"), 0o600))
			local := exec.Command(program, config)
			local.Env, local.Stdout, local.Stderr = append(account.admin.Environ(), "DIR="+dir), log, log
			check(t, local.Start())
			defer func() { check(t, errors.Join(local.Process.Signal(os.Interrupt), local.Wait())) }()

			var advice [][]byte
			check(t, poll(func() error {
				output, err := os.ReadFile(log.Name())
				if advice = regexp.MustCompile(`curl -T FILE (\S+)KEY`).FindSubmatch(output); advice == nil {
					err = errors.New("it has not said how to put an object")
				}
				return err
			}))
			_, err := call(t.Context(), http.MethodPut, string(advice[1])+"in/b.csv", "id\nobject\n")
			check(t, err)
			awaitValues(t, receiver, "id", map[string][]string{"objects": {"object"}, "both": {"file", "object"}}[name]...)
		})
	}
}
