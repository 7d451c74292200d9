//go:build linux

package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Each contender does a job once, and ends the benchmark if the count of events is wrong.

func (j job) verify(who string, lines int64) {
	if strings.Contains(j.sink, "elasticsearch") {
		lines /= 2 // each event has an action
	}
	want := j.ready().records
	if j.whole {
		want = int64(len(j.files()))
	}
	if lines != want {
		log.Fatalf("%s: %d events of %d from %s", who, lines, want, j.kind.File)
	}
}

func (j job) startReceiver() server { return serve("receiver", "-latency", cmp.Or(j.latency, "0")) }

// toReceiver measures a sender.
func (j job) toReceiver(who string, send func(receiver server) sample) sample {
	j.ready()
	receiver := j.startReceiver()
	defer receiver.stop()
	s := send(receiver)
	var lines int64
	lines, s.wire = receiver.ask("/count")
	j.verify(who, lines)
	return s
}

// toOutput times a program whose output is thrown away, so that no disk or pipe is
// measured. The events are counted in a run of their own.
func (j job) toOutput(who string, command func(output string) *exec.Cmd) sample {
	if key := fmt.Sprint(who, j); !verified[key] {
		verified[key] = true
		j.verify(who, countLines(command("/dev/stdout")))
	}
	return measure(command(os.DevNull), nil)
}

var verified = map[string]bool{}

func (j job) snapship(dir string, args ...string) *exec.Cmd {
	command := programAt(filepath.Join(cmp.Or(j.build, programs), "snapship"), args...)
	command.Dir = dir
	return command
}

func (j job) cat() sample {
	j.sink = "type: stdout"
	dir := j.config("")
	return j.toOutput("cat", func(string) *exec.Cmd {
		return j.snapship(dir, append([]string{"cat", "-c", "snapship.yaml"}, j.files()...)...)
	})
}

func (j job) run() sample {
	return j.toReceiver("run", func(receiver server) sample {
		return measure(j.snapship(j.config(receiver.url), "run", "--once"), nil)
	})
}

func (j job) runToStdout() sample {
	return j.toOutput("run", func(string) *exec.Cmd { return j.snapship(j.config(""), "run", "--once") })
}

func (j job) runToFile() sample {
	j.sink = "type: file, path: out.ndjson"
	dir := j.config("")
	defer os.RemoveAll(dir) //nolint:errcheck // all is removed at the end
	s := measure(j.snapship(dir, "run", "--once"), nil)
	j.verify("run", countLines(exec.Command("cat", filepath.Join(dir, "out.ndjson"))))
	return s
}

func (j job) shipTo(cloud server, dir string) sample {
	command := j.snapship(dir, "ship", "--once")
	command.Env = append(command.Env, cloud.variables...)
	s := measure(command, nil)
	var objects int64
	if objects, s.wire = cloud.ask("/stored"); objects != int64(len(j.files())) {
		log.Fatalf("ship: %d objects", objects)
	}
	return s
}

func (j job) ship() sample {
	cloud := serve("cloud", fmt.Sprint("-hold=", j.each == 0))
	defer cloud.stop()
	return j.shipTo(cloud, j.config("http://127.0.0.1:1"))
}

func (j job) function() sample {
	cloud := serve("cloud", fmt.Sprint("-slow=", j.slowAWS))
	defer cloud.stop()
	return j.toReceiver("function", func(receiver server) sample {
		dir := j.config(receiver.url)
		j.shipTo(cloud, dir)
		return j.invoke(cloud, dir)
	})
}

// functionStart ends when the function first asks for work.
func (j job) functionStart() sample {
	cloud := serve("cloud")
	defer cloud.stop()
	return j.invoke(cloud, j.config("http://127.0.0.1:1"))
}

func (j job) invoke(cloud server, dir string) sample {
	command := programAt(filepath.Join(cmp.Or(j.build, programs), "ingest"))
	command.Env = slices.Concat(cloud.variables, []string{"SNAPSHIP_CONFIG=" + filepath.Join(dir, "snapship.yaml")})
	return measure(command, func() { cloud.ask("/drained") })
}

func (j job) bareLoop() sample {
	return j.toReceiver("the bare loop", func(receiver server) sample {
		return measure(program("bare", "gzip", j.files()[0], receiver.url), nil)
	})
}

func (j job) bareZstd() sample { return measure(program("bare", "zstd", j.files()[0]), nil) }

// vlagent never ends by itself, so it is stopped when its last event has arrived. It is
// fastest with its default block, which zstd's window spans: too long for a repeated corpus.
func (j job) vlagent() sample {
	block := "8MiB"
	if *corpusDir != "" {
		block = "2MB"
	}
	return j.toReceiver("vlagent", func(receiver server) sample {
		return measure(program("vlagent", "-fileCollector.glob="+j.files()[0], "-tmpDataPath="+must(os.MkdirTemp(workDir, "vlagent")),
			"-remoteWrite.url="+receiver.url, "-remoteWrite.format=jsonline", "-remoteWrite.maxBlockSize="+block, "-remoteWrite.flushInterval=100ms",
			"-httpListenAddr=127.0.0.1:0", "-loggerLevel=ERROR"), func() { receiver.ask("/count?atLeast=%d", j.records) })
	})
}

func (j job) duckdbTo(output string) *exec.Cmd {
	table := "read_csv('%s', all_varchar = true, header = true)"
	if filepath.Ext(j.files()[0]) == ".parquet" {
		table = "read_parquet('%s')"
	}
	return program("duckdb", "-no-init", "-c", fmt.Sprintf("SET threads = 1; SET autoinstall_known_extensions = false;"+
		"COPY (FROM "+table+") TO '%s' (FORMAT json, USE_TMP_FILE false)", j.files()[0], output))
}

func (j job) duckdb() sample { return j.toOutput("duckdb", j.duckdbTo) }

// calamine only reads the rows into Python's objects, and prints a line end for each.
func (j job) calamine() sample {
	const script = `import sys, python_calamine
rows = python_calamine.CalamineWorkbook.from_path(sys.argv[1]).get_sheet_by_index(0).iter_rows()
print(end="\n" * (sum(1 for _ in rows) - 1))`
	return j.toOutput("calamine", func(string) *exec.Cmd { return program("calamine-python", "-c", script, j.files()[0]) })
}

// duckdbGzip writes a file, since DuckDB compresses nothing else.
func (j job) duckdbGzip() sample {
	output := filepath.Join(workDir, "duckdb.json.gz")
	s := measure(j.duckdbTo(output), nil)
	j.verify("duckdb", countLines(exec.Command("zcat", output)))
	return s
}
