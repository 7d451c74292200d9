// Package docs_test holds the manual against the program.
package docs_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/snapship/snapship/internal/cli"
	"github.com/snapship/snapship/internal/config"
)

// TestMain puts this binary on the PATH as snapship.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"snapship": func() {
		os.Exit(cli.Main(context.Background(), "1.2.3", os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func pages() []string {
	paths, _ := filepath.Glob("*.md")
	return append(paths, "../README.md", "../CHANGELOG.md")
}

// block is a fenced block of code.
type block struct{ lineAbove, language, text string }

var fenced = regexp.MustCompile("(?ms)([^\n]*)\n+( *)```(\\w*)\n(.*?)^ *```$")

func blocks(page string) (all []block) {
	for _, found := range fenced.FindAllStringSubmatch(page, -1) {
		all = append(all, block{found[1], found[3], strings.ReplaceAll("\n"+found[4], "\n"+found[2], "\n")[1:]})
	}
	return all
}

func prose(page string) string { return fenced.ReplaceAllString(page, "$1\n") }

func TestLinksLeadSomewhere(t *testing.T) {
	for _, path := range pages() {
		text := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(prose(read(t, path)), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(anchors(read(t, target)), link[2]) {
				t.Errorf("%s: %s leads nowhere", path, link[0][1:])
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose(page), -1) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "../README.md")
	for _, path := range pages() {
		if filepath.Dir(path) == "." && !strings.Contains(readme, "(docs/"+path+")") {
			t.Errorf("the README has no link to %s", path)
		}
	}
}

// An example may be a whole config, or a part of one.
func TestConfigExamplesLoad(t *testing.T) {
	const source = "sources:\n  s:\n    include: /in/*\n"
	for _, path := range pages() {
		for _, b := range blocks(read(t, path)) {
			if b.language != "yaml" {
				continue
			}
			indented := strings.ReplaceAll("\n"+b.text, "\n", "\n    ")
			var faults []error
			for _, whole := range []string{b.text, source + b.text, source + indented, source + "    mode: json" + indented, "sources:\n  s:" + indented, source + "sinks:\n  k:" + indented} {
				_, err := config.Parse(path, []byte(whole))
				faults = append(faults, err)
			}
			if !slices.Contains(faults, nil) {
				t.Errorf("%s: this loads neither as a config nor as a part of one:\n%s%v", path, b.text, errors.Join(faults...))
			}
		}
	}
}

func TestCommandsHaveTheirFlags(t *testing.T) {
	command := regexp.MustCompile("(?m)(?:snapship |`)(run|ship|cat|status|replay|verify|dismiss|config validate)( [^`|#\n]*)")
	for _, path := range pages() {
		for _, found := range command.FindAllStringSubmatch(read(t, path), -1) {
			var help bytes.Buffer
			exit := cli.Main(t.Context(), "", append(strings.Fields(found[1]), "--help"), cli.Streams{Out: &help, Err: &help})
			for word := range strings.FieldsSeq(found[2]) {
				flag := regexp.MustCompile(`^--?[a-z][a-z-]*`).FindString(word)
				if exit != 0 || flag != "" && !regexp.MustCompile(" "+flag+`[\s,)]`).Match(help.Bytes()) {
					t.Errorf("%s: there is no `snapship %s %s`", path, found[1], flag)
				}
			}
		}
	}
}

func TestRolesAnywhereRecipeGivesWorkingPolicies(t *testing.T) {
	type policy struct {
		Statement []struct {
			Principal struct{ Service string }
			Action    any
			Resource  any
			Condition map[string]map[string]string
		}
	}
	made := map[string]string{}
	for _, sed := range regexp.MustCompile(`sed '(s\|.*)' (\S+) >(\S+)`).FindAllStringSubmatch(read(t, "edge-setup.md"), -1) {
		made[sed[3]] = read(t, "../"+sed[2])
		for substitution := range strings.SplitSeq(sed[1], "; ") {
			parts := strings.Split(substitution, "|")
			made[sed[3]] = strings.ReplaceAll(made[sed[3]], parts[1], parts[2])
		}
	}
	var trust, edge policy
	must(t, json.Unmarshal([]byte(made["trust.json"]), &trust))
	must(t, json.Unmarshal([]byte(made["edge.json"]), &edge))
	statement := trust.Statement[0]
	for _, action := range []any{"sts:AssumeRole", "sts:TagSession", "sts:SetSourceIdentity"} {
		if !slices.Contains(statement.Action.([]any), action) || statement.Principal.Service != "rolesanywhere.amazonaws.com" {
			t.Errorf("Roles Anywhere may not %s", action)
		}
	}
	if !strings.Contains(statement.Condition["ArnEquals"]["aws:SourceArn"], ":trust-anchor/") {
		t.Error("the role trusts every trust anchor")
	}
	for _, statement := range edge.Statement {
		resources, _ := json.Marshal(statement.Resource)
		if bytes.Count(resources, []byte("/${aws:PrincipalTag/x509Subject/CN}")) != bytes.Count(resources, []byte("arn:")) {
			t.Errorf("%s is not bound to the certificate's name", resources)
		}
	}
}

func TestGoExamplesCompile(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{}
	build := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"))
	for _, b := range blocks(read(t, "architecture.md")) {
		if b.language == "go" {
			name := regexp.MustCompile(`(?m)^package (\w+)`).FindStringSubmatch(b.text)[1]
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(b.text), 0o600))
			files[name+"/example.go"], build.Args = filepath.Join(dir, name), append(build.Args, "./"+name)
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": files})
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600)))
	if output, err := build.CombinedOutput(); err != nil || len(files) == 0 {
		t.Errorf("%d examples: %v\n%s", len(files), err, output)
	}
}
