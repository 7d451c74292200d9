package transform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/option"
)

const optionalHint = "; if the field may be absent, test it with `!= nil` first"

// CheckColumns reports a column that a filter or the timestamp needs and that columns lack.
// Without columns there is no header, and nothing to report.
func (c *Chain) CheckColumns(columns []string) error {
	if len(columns) == 0 {
		return nil
	}
	for _, f := range c.filters {
		for _, i := range f.needed {
			if err := f.fields[i].checkColumns(columns); err != nil {
				return fmt.Errorf("the filter %s %w", f.Expression, err)
			}
		}
	}
	if c.stamp != nil && c.stamp.field != nil {
		if err := c.stamp.field.checkColumns(columns); err != nil {
			return fmt.Errorf("timestamp %w", err)
		}
	}
	return nil
}

func (f *field) checkColumns(columns []string) error {
	outer, _, _ := strings.Cut(f.steps[0], ".")
	switch {
	case slices.Contains(columns, f.steps[0]), f.otherwise != "" && slices.Contains(columns, outer):
		return nil
	case slices.Contains(columns, f.String()):
		return fmt.Errorf("needs the column %q, which the file lacks; write the column %q as $[%[2]q]", f.steps[0], f)
	}
	return fmt.Errorf("needs the column %q, which the file lacks%s", f, suggest(f.String(), columns))
}

// suggest names the nearest of names, or else the first few.
func suggest(wrong string, names []string) string {
	const maxNames = 12
	switch nearest := option.Nearest(wrong, names); {
	case nearest != "":
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(names) == 0:
		return ""
	case len(names) > maxNames:
		return fmt.Sprintf("; it has %.40q and %d more", names[:maxNames], len(names)-maxNames)
	}
	return fmt.Sprintf("; it has %.40q", names)
}

// lookup is what the records of one file have shown of one field.
type lookup struct {
	found, missed bool
	// advice comes from the first record that lacked the field.
	advice string
}

func (l *lookup) read(f *field, r record) value {
	v, exists := f.in(r)
	if exists {
		l.found = true
	} else if !l.found && !l.missed {
		l.missed, l.advice = true, f.adviceFrom(r)
	}
	return v
}

// adviceFrom looks for a similar name at the place where r leaves the way to f.
func (f *field) adviceFrom(r record) string {
	if !r.object {
		return "; the records are text, whose only field is $.message"
	}
	parent, depth := gjson.Parse(r.text), 0
	for ; depth < len(f.steps)-1; depth++ {
		child := parent.Get(gjson.Escape(f.steps[depth]))
		if !child.Exists() {
			break
		}
		parent = child
	}
	var names []string
	parent.ForEach(func(name, _ gjson.Result) bool {
		if name.Type == gjson.String {
			names = append(names, name.Str)
		}
		return true
	})
	if slices.Contains(names, f.String()) {
		return fmt.Sprintf("; did you mean $[%q]?", f)
	}
	return suggest(f.steps[depth], names)
}

// CheckFound is CheckColumns for a file with no header, once all its records were dropped.
// It reports a field that a filter asked for, never found, and dropped records without.
func (c *Chain) CheckFound() error {
	found := c.Found()
	for _, f := range c.filters {
		for _, i := range f.needed {
			name, asked := f.fields[i].String(), f.lookups[i]
			if f.dropped && asked.missed && !slices.Contains(found, name) {
				advice := asked.advice
				if !strings.HasSuffix(advice, "?") {
					advice += optionalHint
				}
				return fmt.Errorf("every record was dropped, and none has the field %q that the filter %s needs%s", name, f.Expression, advice)
			}
		}
	}
	return nil
}

// Found lists the fields that filters have met so far, for AddFound after a resume.
func (c *Chain) Found() (names []string) {
	for _, f := range c.filters {
		for i, asked := range f.lookups {
			if asked.found {
				names = append(names, f.fields[i].String())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// AddFound takes over what an earlier part of the file has shown.
func (c *Chain) AddFound(names []string) {
	for _, f := range c.filters {
		for i, named := range f.fields {
			f.lookups[i].found = f.lookups[i].found || slices.Contains(names, named.String())
		}
	}
}
