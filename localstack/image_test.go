//go:build integration && linux

package localstack_test

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapship/snapship/internal/sink/sinktest"
)

// As root, the test runs the image as a container would: inside its file system, as its user.
func TestImageDeliversAFile(t *testing.T) {
	layout, root := t.TempDir(), t.TempDir()
	archive := filepath.Join(t.TempDir(), "image.tar")
	succeed(t, exec.Command("make", "image", "VERSION=v1.2.3", "ARCHES="+runtime.GOARCH, "IMAGE="+archive))
	succeed(t, exec.Command("tar", "-xf", archive, "-C", layout))

	type descriptor struct{ Digest string }
	blob := func(d descriptor) string {
		return filepath.Join(layout, "blobs", strings.Replace(d.Digest, ":", "/", 1))
	}
	var index struct{ Manifests []descriptor }
	readJSON(t, filepath.Join(layout, "index.json"), &index)
	readJSON(t, blob(index.Manifests[0]), &index)
	var manifest struct {
		Config descriptor
		Layers []descriptor
	}
	readJSON(t, blob(index.Manifests[0]), &manifest)
	var image struct {
		Architecture string
		Config       struct {
			User, WorkingDir     string
			Env, Entrypoint, Cmd []string
		}
	}
	readJSON(t, blob(manifest.Config), &image)
	var user syscall.Credential
	if _, err := fmt.Sscanf(image.Config.User, "%d:%d", &user.Uid, &user.Gid); err != nil || user.Uid == 0 || image.Architecture != runtime.GOARCH {
		t.Fatalf("the image is %+v", image)
	}
	for _, layer := range manifest.Layers {
		succeed(t, exec.Command("tar", "-xzf", blob(layer), "--numeric-owner", "-C", root))
	}
	if roots, _ := os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt")); !x509.NewCertPool().AppendCertsFromPEM(roots) {
		t.Error("the image trusts no certificate")
	}

	receiver, sink := startReceiver(t)
	directory := filepath.Join(root, image.Config.WorkingDir)
	config := "host: erp-01\nsources: {logs: {include: a.log, settleTime: 50ms, timezone: Europe/Berlin, timestamp: {pattern: '.*', format: '%Y-%m-%d'}}}\n" +
		"sinks: {out: {type: http, url: '" + sink + "'}}\n"
	check(t, os.WriteFile(filepath.Join(directory, "snapship.yaml"), []byte(config), 0o644))
	check(t, os.WriteFile(filepath.Join(directory, "a.log"), []byte("2026-03-02\n"), 0o644))
	succeed(t, exec.Command("chmod", "a+rX", root, filepath.Join(directory, "snapship.yaml"), filepath.Join(directory, "a.log")))
	for range 2 {
		command := exec.Command(image.Config.Entrypoint[0], append(image.Config.Cmd, "--once")...)
		command.Dir, command.Env = image.Config.WorkingDir, slices.Concat(image.Config.Env, account.admin.Variables())
		if os.Getuid() == 0 {
			command.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Credential: &user}
		} else {
			command.Path, command.Dir = filepath.Join(root, command.Path), directory
			command.Env = append(command.Env, "XDG_STATE_HOME="+root)
		}
		succeed(t, command)
		awaitValues(t, receiver, "@timestamp", "2026-03-01T23:00:00Z")
	}
}

func readJSON(t *testing.T, path string, target any) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	check(t, json.Unmarshal(text, target))
}

// awaitValues waits until the receiver has exactly these values of a field, in sorted order.
func awaitValues(t *testing.T, receiver *sinktest.Receiver, field string, want ...string) {
	t.Helper()
	check(t, poll(func() error {
		if got := slices.Sorted(slices.Values(receiver.Values(field))); !slices.Equal(got, want) {
			return fmt.Errorf("%q arrived, want %q", got, want)
		}
		return nil
	}))
}
