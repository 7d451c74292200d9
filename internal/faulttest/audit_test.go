package faulttest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// passes holds how each file must have been sent, by generation.
type passes map[*file][]pass

// firstPasses are those before any replay: each under the config of the file's first claim.
func (w *world) firstPasses() passes {
	all := passes{}
	for _, f := range w.files {
		config, _ := w.firstConfigs.LoadOrStore(f.Path, noSources)
		_, mixed := w.mixed.Load(f.Path)
		all[f] = []pass{{config: config.(int), mixed: mixed}}
	}
	return all
}

// audit holds the platform's events and the ledger against the promises.
func (w *world) audit(all passes) {
	wanted := map[eventKey]int{}
	for f, generations := range all {
		for generation, p := range generations {
			first := f.firstLine
			if strings.HasSuffix(f.name, ".jsonl") && w.fate(f, p, 0) == preamble {
				first-- // JSON counts records, not lines
			}
			for n, k := range f.records {
				key, fate := eventKey{f.recordID(n), generation}, w.fate(f, p, n)
				arrivals := w.platform.arrivals[key]
				if fate == delivered || fate == filteredOrDelivered && len(arrivals) > 0 {
					wanted[key] = first + n
				}
				if slices.ContainsFunc(arrivals, func(a arrival) bool { return filteredBy(a.by.config) == k }) {
					w.t.Errorf("record %v was sent under a config that filters it", key)
				}
			}
		}
		w.auditReceipt(f, len(generations)-1, generations[len(generations)-1])
	}
	for key := range wanted {
		if len(w.platform.arrivals[key]) == 0 {
			w.t.Errorf("record %v is lost", key)
			break
		}
	}
	for key, arrivals := range w.platform.arrivals {
		if line, ok := wanted[key]; !ok || slices.ContainsFunc(arrivals, func(a arrival) bool { return a.line != line }) {
			w.t.Errorf("record %v came as line %d; wanted %v, as line %d", key, arrivals[0].line, ok, line)
			break
		}
	}
	if stored := len(w.platform.receiver.Events()); w.platform.dialect == elasticsearch && stored != len(wanted) {
		w.t.Errorf("%d documents for %d records", stored, len(wanted))
	}
	w.auditRepeats()
}

// auditRepeats allows a record to be sent again after a request that got no answer, and
// after a holder that was cut off: killed, or fenced. Each of those has its bound.
func (w *world) auditRepeats() {
	costs := map[claim]float64{}
	for key, arrivals := range w.platform.arrivals {
		answered := slices.DeleteFunc(slices.Clone(arrivals), func(a arrival) bool { return !a.answered })
		slices.SortFunc(answered, func(a, b arrival) int { return cmp.Compare(a.serial, b.serial) })
		for i := 1; i < len(answered); i++ {
			earlier := answered[i-1]
			switch by := earlier.by; {
			case earlier.serial == answered[i].serial || !by.killed.Load() && by.lag == 0:
				w.t.Errorf("record %v was acknowledged to claim %d of %s, which was not cut off, and sent again by claim %d",
					key, earlier.serial, by.started.Format(time.TimeOnly), answered[i].serial)
				return
			case by.lag > 0:
				costs[*earlier.claim] += earlier.size
			default:
				costs[claim{by: by}] += earlier.size // its files share one bound
			}
		}
	}
	for cutOff, cost := range costs {
		w.note("cut-off with repeats")
		if cost > float64(cutOff.by.mayRepeat) {
			w.t.Errorf("one cut-off repeated %.0f bytes of events, and 2 x workers batches hold %d", cost, cutOff.by.mayRepeat)
		}
	}
}

func (w *world) auditReceipt(f *file, generation int, p pass) {
	var unsure int64
	var counts ledger.Counts
	var rejects event.Ranges
	for n := range f.records {
		switch w.fate(f, p, n) {
		case preamble:
			continue
		case filtered:
			counts.Filtered++
		case filteredOrDelivered:
			counts.Filtered++
			if len(w.platform.arrivals[eventKey{f.recordID(n), generation}]) > 0 {
				unsure++
			}
		case delivered:
			counts.Delivered++
		case rejected:
			counts.Rejected++
			number := f.Start.Records + counts.Read + 1
			rejects = rejects.Add(event.Range{First: number, Last: number})
		}
		counts.Read++
	}
	item, state := w.item(f), ledger.Done
	if f.cut {
		state = ledger.Failed
	}
	// A record that arrived just before a kill may be filtered by the next claim.
	if more := item.Checkpoint.Counts.Delivered - counts.Delivered; 0 <= more && more <= unsure {
		counts.Delivered, counts.Filtered = counts.Delivered+more, counts.Filtered-more
	}
	if item.State != state || item.Checkpoint.Counts != counts {
		w.t.Errorf("%s is %s (%s) with %+v; want %s with %+v", f.name, item.State, item.Error, item.Checkpoint.Counts, state, counts)
	}

	var stored event.Ranges
	var total int64
	for reject, err := range w.table.Rejects(w.t.Context(), item.File.ID(), item.Checkpoint.Rejects) {
		if err != nil || reject.Reason == "" || !rejects.Covers(reject.Range) {
			w.t.Errorf("%s: wrong reject %+v, %v", f.name, reject, err)
		}
		stored, total = stored.Add(reject.Range), total+reject.Len()
	}
	if !slices.Equal(stored, rejects) || total != counts.Rejected {
		w.t.Errorf("%s has %d stored rejects %v; want %v", f.name, total, stored, rejects)
	}

	expires := !w.local && !f.external && state == ledger.Done && counts.Rejected == 0
	if tagged := w.bucket.all()[item.Object.Key].tagged; tagged != expires {
		w.t.Errorf("%s is set to expire: %v", f.name, tagged)
	}
}
