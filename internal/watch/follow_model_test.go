package watch_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/drop"
	"github.com/snapship/snapship/internal/watch/state"
)

var models = flag.Uint64("models", 18, "how many random histories of several logs to run")

// Several logs share a directory with a stranger's. Each line of theirs must arrive once,
// under its own log, or be in a gap.
func TestFollowingAgainstAModel(t *testing.T) {
	for seed := range *models {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			following(t, "", func(r *rig) {
				m := newModel(r, seed)
				for range 50 {
					m.step()
					r.pass(time.Duration(m.random.IntN(900)) * time.Millisecond)
				}
				m.finish()
			})
		})
	}
}

// modelFile is what one log wrote between two rotations.
type modelFile struct {
	// names are the logs that the file was, and the links to them.
	names   []string
	size    int64
	deleted bool
	// banners counts the banners that it holds.
	banners int
}

type modelLine struct {
	file     *modelFile
	offset   int64
	stranger bool
	arrived  int
}

type modelLog struct {
	name     string
	style    rotation
	stranger bool
	file     *modelFile
	// rest is the end of a half-written line, and skew how far the writer's clock is off.
	rest string
	skew time.Duration
}

type model struct {
	*rig
	random  *rand.Rand
	logs    []*modelLog
	files   []*modelFile
	lines   map[string]*modelLine
	banner  string
	running bool
	// owners gives the file whose lines each stream has carried.
	owners  map[string]*modelFile
	banners int
}

func newModel(r *rig, seed uint64) *model {
	m := &model{rig: r, random: rand.New(rand.NewPCG(seed, 1)), lines: map[string]*modelLine{}, owners: map[string]*modelFile{}}
	includes := [][]string{{"web1.log", "web3.log", "app.log"}, {"*.log"}, {"*"}}[seed%3]
	r.source.Include, r.source.Exclude = []string{r.path("current")}, []string{"web2*"}
	for _, include := range includes {
		r.source.Include = append(r.source.Include, r.path(include))
	}
	if seed%3 == 0 {
		r.source.Exclude = nil
	}
	r.purpose = []state.Purpose{state.Run, state.Ship}[seed/3%2]
	m.banner = []string{"", "start", strings.Repeat("=", 5000)}[seed/6%3]
	r.source.PollInterval, r.source.FlushInterval, r.onRecord = 300*time.Millisecond, time.Second, m.arrive
	r.Logf("include %s, %s, a banner of %d", includes, r.purpose, len(m.banner))

	for _, name := range []string{"web1.log", "web2.log", "web3.log", "app.log"} {
		flip := func() bool { return m.random.IntN(2) == 0 }
		log := &modelLog{name: name, stranger: name == "web2.log"}
		log.style = rotation{copy: flip(), compress: flip(), delay: flip(), dated: flip(), infix: flip(), zip: flip()}
		r.Logf("%s: %+v", name, log.style)
		m.logs = append(m.logs, log)
		m.create(log)
		if seed%3 == 0 {
			r.write(log.style.archive(name, 1), "older than the source\n")
		}
	}
	r.link("app.log", "current")
	r.once()
	return m
}

func (m *model) now(log *modelLog) time.Time { return m.later().Add(log.skew) }

func (m *model) create(log *modelLog) {
	log.file = &modelFile{names: []string{log.name, "current"}}
	m.files = append(m.files, log.file)
	m.put(log.name, "", os.O_TRUNC, m.now(log))
}

// writeLine ends the line before, and begins another.
func (m *model) writeLine(log *modelLog) {
	text := log.rest
	if log.file.size == 0 && m.banner != "" {
		text, log.file.size = m.banner+"\n", int64(len(m.banner)+1)
		if !log.stranger {
			log.file.banners++
		}
	}
	id := fmt.Sprint(len(m.lines), " of ", log.name)
	line := id + strings.Repeat(fmt.Sprintf(".%04d", len(m.lines)), m.random.IntN(3)*500)
	m.lines[line] = &modelLine{file: log.file, offset: log.file.size, stranger: log.stranger}
	line += "\n"
	log.file.size += int64(len(line))
	cut := len(line) - m.random.IntN(2)*m.random.IntN(len(line)-len(id))
	m.put(log.name, text+line[:cut], os.O_APPEND, m.now(log))
	log.rest = line[cut:]
}

func (m *model) endLine(log *modelLog) {
	if log.rest != "" {
		m.put(log.name, log.rest, os.O_APPEND, m.now(log))
		log.rest = ""
	}
}

// look lets snapship see the files as they are.
func (m *model) look() {
	if m.running {
		m.pass(3 * time.Second)
	} else {
		m.once()
	}
}

func (m *model) step() {
	log, other := m.logs[m.random.IntN(len(m.logs))], m.logs[m.random.IntN(len(m.logs))]
	did := "nothing"
	switch step := m.random.IntN(26); {
	case step < 11:
		did = "write"
		m.writeLine(log)
	case step < 16 && log.file.size > 0:
		did = "rotate"
		m.endLine(log)
		m.rotateLog(log.name, log.style, 99, func() { m.pass(time.Duration(m.random.IntN(2)) * 400 * time.Millisecond) })
		m.create(log)
	case step == 16 && log.file.size > 0:
		did = "copy"
		m.endLine(log)
		m.write(log.name+".bak", m.read(log.name))
	case step == 17 && !log.stranger:
		did = "link"
		m.link(log.name, "current")
	case step == 18 && log != other && !log.stranger && !other.stranger:
		did = "swap with " + other.name
		m.look()
		m.swap(log.name, other.name)
		log.file, other.file, log.rest, other.rest = other.file, log.file, other.rest, log.rest
		log.file.names, other.file.names = append(log.file.names, log.name), append(other.file.names, other.name)
		m.look()
	case step == 19:
		did = "delete"
		m.endLine(log)
		m.look()
		log.file.deleted = true
		m.removeForReuse(log.name)
		m.create(log)
	case step == 20:
		log.skew = time.Duration(m.random.IntN(3)-1) * time.Hour
		did = fmt.Sprint("skew by ", log.skew)
	case step == 21:
		m.down.Store(!m.down.Load())
		did = fmt.Sprint("sink down: ", m.down.Load())
	case step > 21 && m.running:
		did, m.running = "stop", false
		m.stop()
	case step > 22:
		did, m.running = "start", true
		m.start()
	case step == 22:
		did = "once"
		m.once()
	}
	m.Logf("%s: %s (%d lines)", log.name, did, len(m.lines))
}

func (m *model) arrive(file drop.File, text string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	line := m.lines[text]
	if text == m.banner {
		m.banners++
		return nil
	} else if line == nil || line.stranger {
		m.Errorf("%.40q arrived under %s, and is no line of a followed log", text, file.Path)
		return nil
	}
	line.arrived++
	if owner := m.owners[file.Stream]; owner != nil && owner != line.file || !line.file.was(file.Path) {
		m.Errorf("%.40q arrived in another log's stream, under %s", text, file.Path)
	}
	m.owners[file.Stream] = line.file
	return nil
}

// was reports whether a path is one of the file's logs, or an archive or copy of that.
func (f *modelFile) was(path string) bool {
	return slices.ContainsFunc(f.names, func(name string) bool {
		return strings.HasPrefix(filepath.Base(path), strings.TrimSuffix(name, ".log"))
	})
}

func (m *model) finish() {
	if m.running {
		m.stop()
	}
	m.down.Store(false)
	for _, log := range m.logs {
		m.endLine(log)
	}
	m.pass(2 * time.Minute)
	m.once()
	if summary := m.once(); !summary.OK() {
		m.Errorf("the last pass ended with %+v", summary)
	}
	gaps := m.gaps()
	inGap := func(file *modelFile, offset int64) bool {
		return file.deleted && slices.ContainsFunc(gaps, func(gap drop.Version) bool {
			return file.was(gap.Path) && gap.Offset <= offset && offset < gap.Offset+gap.Size
		})
	}
	for text, line := range m.lines {
		if !line.stranger && line.arrived != 1 && (line.arrived > 1 || !inGap(line.file, line.offset)) {
			m.Errorf("%.40q arrived %d times; the gaps are %v", text, line.arrived, gaps)
		}
	}
	var least, most int
	for _, file := range m.files {
		if most += file.banners; !inGap(file, 0) {
			least += file.banners
		}
	}
	if m.banners < least || m.banners > most {
		m.Errorf("%d banners arrived, want %d to %d", m.banners, least, most)
	}
	for _, gap := range gaps {
		if !slices.ContainsFunc(m.files, func(f *modelFile) bool { return f.deleted && f.was(gap.Path) }) {
			m.Errorf("nothing was deleted, and there is the gap %+v", gap)
		}
	}
	if m.Failed() {
		m.Log(&m.log)
	}
}
