package transform

import (
	"errors"
	"fmt"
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
	matches condition
	exclude bool
}

// record is a view of an event.Record. Nothing cut from its text may outlive Apply.
type record struct {
	text   string
	object bool
}

// New checks and compiles opts. An error starts with the key that is wrong.
func New(opts Options) (*Chain, error) {
	c := &Chain{since: opts.Since, until: opts.Until}
	for _, f := range opts.Filters {
		matches, err := f.compile()
		if err != nil {
			return nil, err
		}
		c.filters = append(c.filters, filter{matches, f.Exclude})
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
	node, err := parse(f.Expression)
	if err != nil {
		return false
	}
	var c compiler
	c.condition(node)
	return c.needsFields
}

func (f Filter) compile() (condition, error) {
	switch {
	case (f.Pattern == "") == (f.Expression == ""):
		return nil, errors.New("a filter needs either a pattern or an expression")
	case f.Expression != "":
		return compileExpression(f.Expression)
	}
	matches, err := compilePattern(f.Pattern)
	if err != nil {
		return nil, fmt.Errorf("pattern: %w", err)
	}
	return func(r record) (bool, error) { return matches(r.text), nil }, nil
}

// For returns the chain for one file. Its mtime gives the year to times that state none.
func (c *Chain) For(modified time.Time) *Chain {
	dated := *c
	dated.modified = modified
	return &dated
}

// Apply reports whether rec passes the filters. It may set rec.Time and rec.Mark. A
// record that cannot be judged gets rec.Reject and is kept, so that the caller stores
// the reject. Reasons never quote the record, so that rejects of one cause form one run.
// Apply is safe for concurrent use.
func (c *Chain) Apply(rec *event.Record) (keep bool) {
	// A copy of every record would cost more than most filters.
	r := record{unsafe.String(unsafe.SliceData(rec.Data), len(rec.Data)), rec.Object}
	for _, f := range c.filters {
		matched, err := f.matches(r)
		if err != nil {
			rec.Reject = err.Error()
			return true
		}
		if matched == f.exclude {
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
