package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/cloudtest"
)

func TestTheFunctionsLinkNeitherSQLiteNorTheStandIn(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../ingest", "../sweep").Output()
	if err != nil || !strings.Contains(string(packages), "internal/cloud") {
		t.Fatalf("%s, %v", packages, err)
	}
	if linked := regexp.MustCompile(`.*(sqlite|kumo).*`).FindAllString(string(packages), -1); linked != nil {
		t.Error(linked)
	}
}

func TestLoad(t *testing.T) {
	cloud, path := cloudtest.New(t), filepath.Join(t.TempDir(), "snapship.yaml")
	cloud.Setenv(t)
	t.Setenv("SNAPSHIP_CONFIG", path)
	if _, err := load(t.Context(), nil); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("with no config: %v", err)
	}
	const config = `
aws: {bucket: overridden}
sources:
  edge: {type: file_snapshot, include: $SET_ON_THE_EDGE_ALONE/*}
  others: {type: file_snapshot, include: "s3://other/*"}
sinks: {out: {type: stdout}}`
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	if f, err := load(t.Context(), nil); err != nil || f.Options.Bucket != cloud.Bucket || len(f.Options.External) != 1 {
		t.Errorf("%+v, %v", f.Options, err)
	}
	t.Setenv("SNAPSHIP_TABLE", "")
	if _, err := load(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "SNAPSHIP_TABLE") {
		t.Errorf("with no table: %v", err)
	}
}
