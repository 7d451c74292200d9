package step

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/option"
)

// CheckColumns says what is wrong if a file with these columns cannot have f.
func (f *Field) CheckColumns(columns []string) error {
	outer, _, _ := strings.Cut(f.names[0], ".")
	if slices.Contains(columns, f.names[0]) || f.otherwise != "" && slices.Contains(columns, outer) {
		return nil
	}
	return fmt.Errorf("needs the column %q, which the file lacks%s", f, f.suggest(f.String(), columns))
}

// suggest names the nearest of names, or else the first few.
func (f *Field) suggest(wrong string, names []string) string {
	const maxNames = 12
	switch nearest := option.Nearest(wrong, names); {
	case slices.Contains(names, f.String()):
		return fmt.Sprintf("; did you mean $[%q]?", f)
	case nearest != "":
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(names) > maxNames:
		return fmt.Sprintf("; it has %.40q and %d more", names[:maxNames], len(names)-maxNames)
	}
	return fmt.Sprintf("; it has %.40q", names)
}

// Lookup is what the records of one file have shown of one field.
type Lookup struct {
	*Field
	Found bool
	// Advice is set by the first record that lacked the field.
	Advice string
}

// In is Field.In, and remembers the outcome.
func (l *Lookup) In(r View) gjson.Result {
	found := l.Field.In(r)
	if found.Exists() {
		l.Found = true
	} else if !l.Found && l.Advice == "" {
		l.Advice = l.adviceFrom(r)
	}
	return found
}

// adviceFrom looks for a similar name at the place where r leaves the way to f.
func (f *Field) adviceFrom(r View) string {
	if !r.Object {
		return "; the records are text, whose only field is $.message"
	}
	parent, depth := gjson.Parse(r.Text), 0
	for ; depth < len(f.names)-1 && parent.Get(gjson.Escape(f.names[depth])).Exists(); depth++ {
		parent = parent.Get(gjson.Escape(f.names[depth]))
	}
	var names []string
	for name := range parent.ForEach {
		if name.Type == gjson.String {
			names = append(names, name.Str)
		}
	}
	return f.suggest(f.names[depth], names)
}
