package watch_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
)

type rotation struct{ copy, compress, delay, dated, infix, zip bool }

// archive is the name of a log's nth archive.
func (how rotation) archive(log string, n int) string {
	mark := fmt.Sprint(".", n)
	if how.dated {
		mark = time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC).Format("-20060102")
	}
	if how.infix {
		return strings.TrimSuffix(log, ".log") + mark + ".log"
	}
	return log + mark
}

// rotate does to app.log what logrotate does.
func (r *rig) rotate(how rotation, keep int) { r.rotateLog("app.log", how, keep, func() {}) }

// rotateLog calls pause between its steps.
func (r *rig) rotateLog(log string, how rotation, keep int, pause func()) {
	exists := func(name string) bool { return r.stamp(name).Modified != 0 }
	suffix, pack := ".gz", r.compress
	if how.zip {
		suffix, pack = ".zip", r.zip
	}
	free := 1
	for exists(how.archive(log, free)) || exists(how.archive(log, free)+suffix) {
		free++
	}
	archive, last := how.archive(log, 1), how.archive(log, 2)
	if how.dated {
		archive, last = how.archive(log, free), how.archive(log, free-1)
	}
	for i := free - 1; i > 0 && !how.dated; i-- {
		for _, ext := range []string{"", suffix} {
			if name := how.archive(log, i) + ext; exists(name) && i >= keep {
				r.remove(name)
			} else if exists(name) {
				r.rename(name, how.archive(log, i+1)+ext)
			}
		}
	}
	if how.delay && exists(last) {
		pack(last, last+suffix)
	}
	if how.copy {
		r.write(archive, r.read(log))
	} else {
		r.rename(log, archive)
	}
	pause()
	r.put(log, "", os.O_TRUNC, r.later())
	pause()
	if how.compress && !how.delay {
		pack(archive, archive+suffix)
	}
}

var rollovers = flag.Uint64("rollovers", 24, "how many random schedules of rotation to run")

// A writer, rotation, outages and restarts take turns at random. Each 24 seeds pair
// every way to rotate with every way to watch.
func TestRolloverLosesAndRepeatsNothing(t *testing.T) {
	for seed := range *rollovers {
		random := rand.New(rand.NewPCG(seed, 0))
		how := rotation{copy: seed&1 != 0, compress: seed&2 != 0, delay: seed&6 == 6, dated: random.IntN(2) == 0}
		include := []string{"app.log", "app.log*", "app.log?*"}[seed/8%3]
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			following(t, include, func(r *rig) {
				r.Logf("%s, %+v", include, how)
				r.source.Follow = include != "app.log?*" // archives alone are snapshots
				r.source.PollInterval = 300 * time.Millisecond
				r.write("app.log", "")
				r.start()
				r.pass(time.Second)
				written := r.live(random, how)
				r.stop()
				r.down.Store(false)
				if !r.source.Follow {
					r.rotate(how, 10)
				}
				r.onceOK(written...)
			})
		})
	}
}

// live takes random steps beside a running watcher, and gives the lines that it wrote.
func (r *rig) live(random *rand.Rand, how rotation) (written []string) {
	running, rotations := true, 0
	for range 40 {
		switch step := random.IntN(12); {
		case step < 5:
			line := fmt.Sprint("line ", len(written), strings.Repeat(".", random.IntN(3)*3000))
			written = append(written, line)
			cut := random.IntN(len(line))
			r.append("app.log", line[:cut])
			r.pass(time.Duration(random.IntN(400)) * time.Millisecond)
			r.append("app.log", line[cut:]+"\n")
		case step < 8 && rotations < 9:
			rotations++
			r.rotate(how, 10)
		case step == 8:
			r.down.Store(!r.down.Load())
		case step == 9 && running:
			r.stop()
			running = false
		case step >= 9 && !running:
			r.start()
			running = true
		}
		r.pass(time.Duration(random.IntN(1500)) * time.Millisecond)
	}
	return written
}
