package transform

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/snapship/snapship/internal/event"
)

// Chain applies a source's Options to its records.
type Chain struct {
	filters      []filter
	stamp        *stamp // nil if the records' text states no time
	zone         *time.Location
	since, until time.Time
	modified     time.Time
}

type filter struct {
	Filter
	matches condition
	// fields are those that the expression names, and needed the places of those that must exist.
	fields []*field
	needed []int

	// What one file has shown.
	lookups []lookup
	dropped bool
}

// record is a view of an event.Record. Nothing cut from its text may outlive Apply.
type record struct {
	text   string
	object bool
	// lookups are those of the filter that is running.
	lookups []lookup
}

// New checks and compiles opts. An error starts with the key that is wrong.
func New(opts Options) (*Chain, error) {
	c := &Chain{since: opts.Since, until: opts.Until}
	for _, f := range opts.Filters {
		compiled, err := f.compile()
		if err != nil {
			return nil, err
		}
		c.filters = append(c.filters, compiled)
	}
	var err error
	if c.zone, err = loadZone(opts.Timezone); err != nil {
		return nil, err
	}
	if opts.Timestamp != (Timestamp{}) {
		if c.stamp, err = newStamp(opts.Timestamp, c.zone); err != nil {
			return nil, err
		}
	}
	const needsTime = "%s needs the time of each record: set timestamp, or timezone in mode sap"
	switch timed := c.stamp != nil || c.zone != nil; {
	case !timed && !c.since.IsZero():
		return nil, fmt.Errorf(needsTime, "since")
	case !timed && !c.until.IsZero():
		return nil, fmt.Errorf(needsTime, "until")
	case !c.until.IsZero() && !c.since.Before(c.until):
		return nil, errors.New("until must be later than since")
	}
	return c, nil
}

// Validate reports what is wrong with f.
func (f Filter) Validate() error {
	_, err := f.compile()
	return err
}

// NeedsFields reports whether f names a field that no text record has.
func (f Filter) NeedsFields() bool {
	compiled, _ := f.compile()
	return slices.ContainsFunc(compiled.fields, func(f *field) bool { return f.path != textField })
}

func (f Filter) compile() (filter, error) {
	switch {
	case (f.Pattern == "") == (f.Expression == ""):
		return filter{}, errors.New("a filter needs either a pattern or an expression")
	case f.Expression != "":
		var c compiler
		matches, err := c.compile(f.Expression)
		compiled := filter{Filter: f, matches: matches, fields: c.fields, lookups: make([]lookup, len(c.fields))}
		for i, named := range c.fields {
			if c.needs(named) {
				compiled.needed = append(compiled.needed, i)
			}
		}
		return compiled, err
	}
	matches, err := compilePattern(f.Pattern)
	if err != nil {
		return filter{}, fmt.Errorf("pattern: %w", err)
	}
	return filter{Filter: f, matches: func(r record) (bool, error) { return matches(r.text), nil }}, nil
}

// For returns the chain for one file, which only one goroutine may use. The file's mtime
// gives the year to times that state none.
func (c *Chain) For(modified time.Time) *Chain {
	dated := *c
	dated.modified, dated.filters = modified, slices.Clone(c.filters)
	for i := range dated.filters {
		f := &dated.filters[i]
		f.lookups, f.dropped = make([]lookup, len(f.fields)), false
	}
	return &dated
}

// Apply reports whether rec passes the filters. It may set rec.Time and rec.Mark. A
// record that cannot be judged gets rec.Reject and is kept, so that the caller stores
// the reject. Reasons never quote the record, so that rejects of one cause form one run.
func (c *Chain) Apply(rec *event.Record) (keep bool) {
	// A copy of every record would cost more than most filters.
	r := record{text: unsafe.String(unsafe.SliceData(rec.Data), len(rec.Data)), object: rec.Object}
	for i := range c.filters {
		f := &c.filters[i]
		r.lookups = f.lookups
		matched, err := f.matches(r)
		if err != nil {
			rec.Reject = err.Error()
			return true
		}
		if matched == f.Exclude {
			f.dropped = true
			return false
		}
	}
	return c.stamp == nil && c.zone == nil || c.date(rec, r)
}

// date sets the time of rec, and reports whether it is kept.
func (c *Chain) date(rec *event.Record, r record) (keep bool) {
	bounded := !c.since.IsZero() || !c.until.IsZero()
	var err error
	switch {
	case c.stamp != nil:
		rec.Time, err = c.stamp.read(r, c.modified)
	case !rec.Clock.IsZero():
		rec.Time, err = place(rec.Clock, c.zone)
	case bounded:
		err = errNoTime
	}
	switch {
	case err == nil:
	case bounded && rec.Time.IsZero():
		rec.Reject = err.Error()
		return true
	case rec.Mark == "":
		rec.Mark = err.Error()
	default:
		rec.Mark += "; " + err.Error()
	}
	return (c.since.IsZero() || !rec.Time.Before(c.since)) && (c.until.IsZero() || rec.Time.Before(c.until))
}
