//go:build unix

package docs_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestWalkthroughs follows each page in one shell. It saves the configs that the page
// says to save, types the commands of its console blocks, and expects their output.
func TestWalkthroughs(t *testing.T) {
	for page, given := range map[string]struct {
		files map[string]string
		// before is what has happened when the page begins, once its first config is saved.
		before string
	}{
		"../README.md": {files: map[string]string{"/work/testdata/demo/files/invoices.csv": read(t, "../testdata/demo/files/invoices.csv")}},
		"tutorial.md":  {},
		"howto-sftp.md": {files: map[string]string{
			"/srv/sftp/acme/orders-0301.csv": "order,placed,total\n7001,2026-03-01 09:15:00,19.90\n7002,2026-03-01 11:40:00,5.00\n",
		}},
		"howto-sap.md": {files: map[string]string{
			"/usr/sap/PRD/D00/log/20260302000001.AUD": read(t, "../testdata/demo/files/audit_20260302.AUD"),
		}},
		"howto-rotated-log.md": {files: map[string]string{
			"/var/log/app/app.log": "2026-03-02T08:00:00Z ERROR no stock\n  at Order.ship(Order.java:41)\n2026-03-02T08:00:01Z INFO retrying\n",
		}},
		"howto-backfill.md": {files: map[string]string{
			"/srv/history/2026/01/web.log.gz": gzipped("2026-01-05T10:00:00Z GET /\n2026-01-05T10:00:01Z GET /cart\n"),
			"/srv/history/2026/02/web.log.gz": gzipped("2026-02-28T23:59:59Z GET /\n2026-03-01T00:00:00Z GET /\n"),
		}},
		"howto-missing-file.md": {
			files:  map[string]string{"/var/exports/errors-0302.csv": "request,status\n1,200\n2,503\n"},
			before: "! snapship run --once",
		},
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			must(t, os.Mkdir(root+"/work", 0o700))
			for path, content := range given.files {
				must(t, os.MkdirAll(filepath.Dir(root+path), 0o700))
				must(t, os.WriteFile(root+path, []byte(content), 0o600))
			}
			follow(t, root, stepsOf(read(t, page), given.before))
		})
	}
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

// step is a command, and the lines that its output must have, in this order.
type step struct {
	command string
	output  []string
}

func stepsOf(page, before string) (steps []step) {
	for _, b := range blocks(page) {
		if name := regexp.MustCompile("(?:Save this|saved) as `(.+)`:$").FindStringSubmatch(b.lineAbove); name != nil {
			steps = append(steps, step{command: fmt.Sprintf("cat >%s <<'END'\n%sEND\n%s", name[1], b.text, before)})
			before = ""
		}
		if b.language != "console" {
			continue
		}
		for line := range strings.SplitSeq(strings.TrimSpace(b.text), "\n") {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				steps = append(steps, step{command: command})
			} else {
				steps[len(steps)-1].output = append(steps[len(steps)-1].output, line)
			}
		}
	}
	return steps
}

// follow runs the steps with their absolute paths below root, and their URLs on loopback.
func follow(t *testing.T, root string, steps []step) {
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"text":"Success","code":0}`)
	}))
	defer sink.Close()
	var script strings.Builder
	for _, s := range steps {
		command := regexp.MustCompile(` /(srv|tmp|usr|var)/`).ReplaceAllString(s.command, " "+root+"/$1/")
		command = regexp.MustCompile(`https://[^\s,]+`).ReplaceAllString(command, sink.URL)
		fmt.Fprintf(&script, "%s\ncode=$?; echo \"<exit $code>\"; (exit $code)\n", command)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", script.String())
	shell.Dir = root + "/work"
	shell.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + root, "INGEST_TOKEN=dummy", "GORACE=atexit_sleep_ms=0",
		"AWS_ENDPOINT_URL=" + sink.URL, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
	}
	transcript, _ := shell.CombinedOutput()
	results := regexp.MustCompile(`(?s)(.*?)<exit (\d+)>\n`).FindAllStringSubmatch(strings.ReplaceAll(string(transcript), root, ""), -1)
	if len(steps) == 0 || len(results) != len(steps) {
		t.Fatalf("%d of %d commands ran:\n%s", len(results), len(steps), transcript)
	}
	for i, s := range steps {
		output, exit := results[i][1], results[i][2]
		pageShowsExit := i+1 < len(steps) && steps[i+1].command == "echo $?"
		if exit != "0" && !pageShowsExit || !pattern(s.output).MatchString(output) {
			t.Fatalf("$ %s\n%s(exit code %s), but the page shows:\n%s", s.command, output, exit, strings.Join(s.output, "\n"))
		}
	}
}

// pattern matches these whole lines in this order. Spaces may be wider, and ... is any text.
func pattern(lines []string) *regexp.Regexp {
	var parts []string
	for _, line := range lines {
		quoted := strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +")
		parts = append(parts, "^ *"+strings.ReplaceAll(quoted, `\.\.\.`, ".*")+" *$")
	}
	return regexp.MustCompile("(?m)" + strings.Join(parts, "(?s:.*)"))
}
