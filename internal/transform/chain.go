package transform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapship/snapship/internal/event"
	"github.com/snapship/snapship/internal/transform/fields"
	"github.com/snapship/snapship/internal/transform/step"
)

// Chain applies a source's Options to its records.
type Chain struct {
	stages  []stage
	path    *fields.Path
	private bool
}

// stage is a step, and what it has met in one file.
type stage struct {
	step.Step
	apply   step.Func
	lookups []step.Lookup
	dropped bool
}

// New checks and compiles opts. An error starts with the key that is wrong.
func New(opts Options) (*Chain, error) { return compile(opts, nil) }

func compile(opts Options, patterns *step.Patterns) (*Chain, error) {
	c := new(Chain)
	for _, options := range opts.Steps {
		compiled, err := options.Compile(patterns)
		if err != nil {
			return nil, err
		}
		c.stages = append(c.stages, stage{Step: compiled})
	}
	last, err := opts.Timestamp.Compile(patterns, opts.Timezone, opts.Since, opts.Until)
	if err != nil {
		return nil, err
	}
	if last.For != nil {
		c.stages = append(c.stages, stage{Step: last})
	}
	c.private = slices.ContainsFunc(c.stages, func(s stage) bool { return s.Private })
	for _, s := range c.stages {
		for _, field := range s.Fields {
			field.Private = c.private
		}
	}
	if c.path, err = fields.NewPath(patterns, opts.PathPattern); err != nil {
		return nil, err
	}
	return c.For(time.Time{}), c.checkCopies(nil)
}

// For returns the chain for one file, which only one goroutine may use. The file's mtime
// gives the year to times that state none.
func (c *Chain) For(modified time.Time) *Chain {
	stages := make([]stage, len(c.stages))
	for i, s := range c.stages {
		lookups := make([]step.Lookup, len(s.Fields))
		for j, field := range s.Fields {
			lookups[j].Field = field
		}
		stages[i] = stage{Step: s.Step, lookups: lookups, apply: s.For(step.File{Modified: modified, Lookups: lookups})}
	}
	return &Chain{stages, c.path, c.private}
}

// FileFields returns the fields that every event of a file gets: static ones, and those of its
// path. If pathPattern does not match, note says so.
func (c *Chain) FileFields(static map[string]string, path string) (all map[string]string, note string) {
	all, matched := c.path.Add(static, path)
	if !matched {
		note = "the path does not match pathPattern, so the events lack its fields"
	}
	return all, note
}

// Apply runs the steps on rec, and reports whether it is kept. A record that a step cannot
// judge gets rec.Reject and is kept, so that the caller stores the reject. A private chain
// leaves a reject no sample.
func (c *Chain) Apply(rec *event.Record) (keep bool) {
	if rec.Filtered {
		return false
	}
	for i := 0; i < len(c.stages) && rec.Reject == ""; i++ {
		s := &c.stages[i]
		if keep := s.apply(rec); !keep {
			s.dropped = true
			return false
		}
	}
	if c.private && rec.Reject != "" {
		rec.Data, rec.Reject = nil, c.Censor(rec.Reject)
	}
	return true
}

// CheckColumns reports a column that a step needs and that is not there when the step runs.
// Without columns there is no header, and nothing to report.
func (c *Chain) CheckColumns(columns []string) error {
	_, err := c.firstLack(columns, false)
	return cmp.Or(err, c.checkCopies(columns))
}

// NeedsFields returns the place of the first step that reads a field which text records lack,
// or -1. The place after the last step is the timestamp's.
func (c *Chain) NeedsFields() int {
	place, _ := c.firstLack([]string{step.TextField}, true)
	return place
}

func (c *Chain) firstLack(columns []string, evenOptional bool) (place int, _ error) {
	for i := 0; i < len(c.stages) && len(columns) > 0; i++ {
		s := &c.stages[i]
		for j, field := range s.Fields {
			if err := field.CheckColumns(columns); err != nil && (evenOptional || !field.Optional) {
				return i, fmt.Errorf("%s %w", s.Name, err)
			}
			if slices.ContainsFunc(columns, field.IsColumn) {
				s.lookups[j].Found = true
			}
		}
		if s.Columns != nil {
			columns = s.Columns(slices.Clone(columns))
		}
	}
	return -1, nil
}

// CheckFound is CheckColumns for a file with no header, once all its records were dropped.
// It reports a field that a filter asked for, never found, and dropped records without.
func (c *Chain) CheckFound() error {
	found := c.Found()
	for _, s := range c.stages {
		for _, l := range s.lookups {
			if !s.dropped || l.Optional || !l.Missed || slices.Contains(found, l.String()) {
				continue
			}
			if !strings.HasSuffix(l.Advice, "?") {
				l.Advice += "; if the field may be absent, test it with `!= nil` first"
			}
			return fmt.Errorf("every record was dropped, and none has the field %q that %s needs%s", l.Field, s.Name, l.Advice)
		}
	}
	return nil
}

// Found lists the fields that steps have met so far, for AddFound after a resume.
func (c *Chain) Found() (names []string) {
	for _, s := range c.stages {
		for _, l := range s.lookups {
			if l.Found && !slices.Contains(names, l.String()) {
				names = append(names, l.String())
			}
		}
	}
	return names
}

// AddFound takes over what an earlier part of the file has shown.
func (c *Chain) AddFound(names []string) {
	for _, s := range c.stages {
		for i, l := range s.lookups {
			s.lookups[i].Found = l.Found || slices.Contains(names, l.String())
		}
	}
}
