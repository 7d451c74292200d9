package faulttest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/drop/droptest"
	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/ledger"
)

// passes holds how each file must have been sent, by generation.
type passes map[*file][]pass

// firstPasses are those before any replay: each under the config of the file's first claim.
func (to *platform) firstPasses() passes {
	all := passes{}
	for _, f := range to.files {
		config, _ := to.firstConfigs.LoadOrStore(f.Path, noSources)
		_, mixed := to.mixed.Load(f.Path)
		all[f] = []pass{{config: config.(int), mixed: mixed}}
	}
	return all
}

// audit holds the platform's events and the ledger against the promises.
func (to *platform) audit(all passes) {
	wanted := map[eventKey]int{}
	for f, generations := range all {
		for generation, p := range generations {
			first := f.firstLine
			if strings.HasSuffix(f.name, ".jsonl") && to.fate(f, p, 0) == preamble {
				first-- // JSON counts records, not lines
			}
			for n, k := range f.records {
				key, fate := eventKey{f.recordID(n), generation}, to.fate(f, p, n)
				arrivals := to.arrivals[key]
				if fate == delivered || fate == filteredOrDelivered && len(arrivals) > 0 {
					wanted[key] = first + n
				}
				if slices.ContainsFunc(arrivals, func(a arrival) bool { return filteredBy(a.by.config) == k }) {
					to.t.Errorf("record %v was sent under a config that filters it", key)
				}
			}
		}
		to.auditReceipt(f, len(generations)-1, generations[len(generations)-1])
	}
	for key := range wanted {
		if len(to.arrivals[key]) == 0 {
			to.t.Errorf("record %v is lost", key)
			break
		}
	}
	for key, arrivals := range to.arrivals {
		if line, ok := wanted[key]; !ok || slices.ContainsFunc(arrivals, func(a arrival) bool { return a.line != line }) {
			to.t.Errorf("record %v came as line %d; wanted %v, as line %d", key, arrivals[0].line, ok, line)
			break
		}
	}
	if stored := len(to.receiver.Events()); to.dialect == elasticsearch && stored != len(wanted) {
		to.t.Errorf("%d documents for %d records", stored, len(wanted))
	}
	to.auditRepeats()
}

// auditRepeats allows a record to be sent again after a request that got no answer, and
// after a holder that was cut off: killed, or fenced. Each of those has its bound.
func (to *platform) auditRepeats() {
	costs := map[claim]float64{}
	for key, arrivals := range to.arrivals {
		answered := slices.DeleteFunc(slices.Clone(arrivals), func(a arrival) bool { return !a.answered })
		slices.SortFunc(answered, func(a, b arrival) int { return cmp.Compare(a.serial, b.serial) })
		for i := 1; i < len(answered); i++ {
			earlier := answered[i-1]
			switch by := earlier.by; {
			case earlier.serial == answered[i].serial || !by.killed.Load() && by.lag == 0:
				to.t.Errorf("record %v was acknowledged to claim %d of %s, which was not cut off, and sent again by claim %d",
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
		to.note("cut-off with repeats")
		opts := cutOff.by.sinks[to.name]
		if mayRepeat := 2 * opts.Workers * opts.MaxBatchSize; cost > float64(mayRepeat) {
			to.t.Errorf("one cut-off repeated %.0f bytes of events, and 2 x workers batches hold %d", cost, mayRepeat)
		}
	}
}

func (to *platform) auditReceipt(f *file, generation int, p pass) {
	var unsure int64
	var counts ledger.Counts
	var rejects event.Ranges
	for n := range f.records {
		switch to.fate(f, p, n) {
		case preamble:
			continue
		case filtered:
			counts.Filtered++
		case filteredOrDelivered:
			counts.Filtered++
			if len(to.arrivals[eventKey{f.recordID(n), generation}]) > 0 {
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
	item, state := to.item(f), ledger.Done
	if f.cut {
		state = ledger.Failed
	}
	// A record that arrived just before a kill may be filtered by the next claim.
	if more := item.Checkpoint.Counts.Delivered - counts.Delivered; 0 <= more && more <= unsure {
		counts.Delivered, counts.Filtered = counts.Delivered+more, counts.Filtered-more
	}
	if item.State != state || item.Checkpoint.Counts != counts {
		to.t.Errorf("%s is %s (%s) with %+v; want %s with %+v", f.name, item.State, item.Error, item.Checkpoint.Counts, state, counts)
	}
	if sum := droptest.Hashed("", f.content).SHA256; f.Stream == "" && state == ledger.Done && item.SHA256 != sum {
		to.t.Errorf("%s has the SHA-256 %q, want %s", f.name, item.SHA256, sum)
	}

	var stored event.Ranges
	var total int64
	for reject, err := range to.table.Rejects(to.t.Context(), item.ID(), item.Checkpoint.Rejects) {
		if err != nil || reject.Reason == "" || !rejects.Covers(reject.Range) {
			to.t.Errorf("%s: wrong reject %+v, %v", f.name, reject, err)
		}
		stored, total = stored.Add(reject.Range), total+reject.Len()
	}
	if !slices.Equal(stored, rejects) || total != counts.Rejected {
		to.t.Errorf("%s has %d stored rejects %v; want %v", f.name, total, stored, rejects)
	}

	expires := !to.local && !f.external && to.isClean(f)
	if tagged := to.bucket.all()[item.Object.Key].tagged; tagged != expires {
		to.t.Errorf("%s is set to expire: %v", f.name, tagged)
	}
}
