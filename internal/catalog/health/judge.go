package health

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/snapship/snapship/internal/ledger"
)

// missedBeats is how many heartbeats in a row a host must miss to be silent.
const missedBeats = 3

// Evidence is what is known of sources and hosts.
type Evidence struct {
	// Expected has an entry for each source of the config. Where that is zero, a heartbeat's applies.
	Expected  map[string]Expectation
	Histories []ledger.History
	// Heartbeats is empty for local state.
	Heartbeats []Heartbeat
	// Retired holds the hosts that an operator has dismissed.
	Retired map[string]ledger.Dismissal
	// LocalHost is set for local state. Nothing is then expected under the machine's earlier names.
	LocalHost string
}

// Table is where the cloud keeps its evidence, apart from heartbeats.
type Table interface {
	Histories(context.Context) ([]ledger.History, error)
	Retired(context.Context) (map[string]ledger.Dismissal, error)
}

// Gather reads the cloud's evidence, with requests in proportion to the hosts.
func Gather(ctx context.Context, table Table, heartbeats *Heartbeats, expected map[string]Expectation) (e Evidence, err error) {
	e.Expected = expected
	if e.Histories, err = table.Histories(ctx); err != nil {
		return e, err
	}
	if e.Retired, err = table.Retired(ctx); err != nil {
		return e, err
	}
	e.Heartbeats, err = heartbeats.Read(ctx)
	return e, err
}

// Report is the verdict on each origin and each host that has a heartbeat, in the order of their names.
type Report struct {
	Sources []Source
	Hosts   []Host
}

// Source is how one source stands on one host.
type Source struct {
	ledger.History
	Expect Expectation
	// Deadline is when the next arrival is due, or was due. It is zero if none is expected.
	Deadline time.Time
	Overdue  bool
	// Ended means that the host is retired, or no longer has the source. Nothing is expected then.
	Ended bool
}

// LogOverdue writes the line that says that s is overdue.
func (s Source) LogOverdue(log *slog.Logger) {
	log = log.With("source", s.Source, "host", s.Host, "deadline", s.Deadline)
	if last := s.Last(0); !last.IsZero() {
		log = log.With("lastArrival", last)
	}
	log.Warn("source is overdue")
}

// Host is how one edge host stands.
type Host struct {
	Heartbeat
	Silent bool
	// Retirement is set if the host was dismissed, and has not been heard from since.
	Retirement *ledger.Dismissal
}

// Judge decides which sources are overdue and which hosts are silent.
func Judge(e Evidence, now time.Time) (report Report) {
	hosts := map[string]Host{}
	for _, beat := range e.Heartbeats {
		host := Host{Heartbeat: beat, Retirement: e.retirement(beat.Host, beat.At)}
		host.Silent = host.Retirement == nil && beat.Interval > 0 && now.Sub(beat.At) > missedBeats*beat.Interval
		hosts[beat.Host] = host
	}
	report.Hosts = slices.SortedFunc(maps.Values(hosts), func(a, b Host) int { return cmp.Compare(a.Host, b.Host) })

	for origin, history := range e.histories() {
		expect, configured := e.Expected[origin.Source]
		source := Source{History: *history, Expect: expect}
		switch host, beats := hosts[origin.Host]; {
		case e.LocalHost != "":
			source.Ended = !configured || origin.Host != e.LocalHost
		case beats:
			onHost, watched := host.Sources[origin.Source]
			source.Expect = cmp.Or(expect, onHost.Expect)
			source.Ended = host.Retirement != nil || !watched && host.Unreadable == ""
		default:
			source.Ended = !configured || e.retirement(origin.Host, history.Last(0)) != nil
		}
		if source.Ended {
			source.Expect = Expectation{}
		}
		source.Deadline = source.Expect.deadline(*history)
		source.Overdue = !source.Deadline.IsZero() && now.After(source.Deadline)
		report.Sources = append(report.Sources, source)
	}
	slices.SortFunc(report.Sources, func(a, b Source) int { return a.Compare(b.Origin) })
	return report
}

func (e Evidence) retirement(host string, lastHeard time.Time) *ledger.Dismissal {
	if dismissal, ok := e.Retired[host]; ok && !lastHeard.After(dismissal.At) {
		return &dismissal
	}
	return nil
}

// histories has an entry for each origin that has sent or reported anything. A history
// with no host and no arrival only starts the clock of a source that no host has.
func (e Evidence) histories() ledger.Histories {
	all, hasHost := ledger.Histories{}, map[string]bool{}
	add := func(h ledger.History) {
		sum := all.Of(h.Origin)
		*sum = sum.Plus(h)
		hasHost[h.Source] = hasHost[h.Source] || h.Host != ""
	}
	for _, h := range e.Histories {
		add(h)
	}
	for _, beat := range e.Heartbeats {
		for name, source := range beat.Sources {
			h := ledger.History{Origin: ledger.Origin{Source: name, Host: beat.Host}, Since: source.Since}
			if h.Since.IsZero() || h.Since.After(beat.At) { // the host's clock is wrong
				h.Since = beat.At
			}
			add(h)
		}
	}
	maps.DeleteFunc(all, func(origin ledger.Origin, h *ledger.History) bool {
		return origin.Host == "" && len(h.Latest) == 0 && (hasHost[origin.Source] || e.Expected[origin.Source] == Expectation{})
	})
	return all
}

// Unstarted returns an origin with no host for each expected source of which nothing is known.
// A history for it starts the clock, so that a source which never sends anything is noticed too.
func (e Evidence) Unstarted() (origins []ledger.Origin) {
	known := map[string]bool{}
	for origin := range e.histories() {
		known[origin.Source] = true
	}
	for source, expect := range e.Expected {
		if !known[source] && expect != (Expectation{}) {
			origins = append(origins, ledger.Origin{Source: source})
		}
	}
	return origins
}

// Knows reports whether a host has ever sent a heartbeat or a file.
func (e Evidence) Knows(host string) bool {
	return slices.ContainsFunc(e.Heartbeats, func(beat Heartbeat) bool { return beat.Host == host }) ||
		slices.ContainsFunc(e.Histories, func(h ledger.History) bool { return h.Host == host })
}
