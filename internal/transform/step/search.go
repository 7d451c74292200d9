package step

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/snapship/snapship/internal/event"
)

// Selector finds every place of some fields, for steps that change them. Unlike Field.In, it
// also finds a name that is given twice, and looks into each element of an array.
type Selector struct {
	root node
}

// node is a name on the way to a field.
type node struct {
	name string
	// field is the place among the selector's fields of the one that ends here, or -1.
	field    int
	avoided  bool
	children []*node
}

func (n *node) child(name string) *node {
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

func (n *node) grow(name string) *node {
	if n.child(name) == nil {
		n.children = append(n.children, &node{name: name, field: -1})
	}
	return n.child(name)
}

// Select returns the fields with these names, and their selector. It refuses fields that overlap.
// avoided are names at the top level that Search.Clash reports.
func Select(names []string, optional bool, avoided ...string) ([]*Field, *Selector, error) {
	fields, err := FieldsNamed(names)
	if err != nil {
		return nil, nil, err
	}
	s := &Selector{node{field: -1}}
	for i, f := range fields {
		f.Optional = optional
		ways := [][]string{f.names}
		if f.otherwise != "" {
			ways = append(ways, strings.Split(f.names[0], "."))
		}
		for _, way := range ways {
			at := &s.root
			for depth := 0; depth < len(way) && at.field < 0; depth++ {
				at = at.grow(way[depth])
			}
			if at.field >= 0 || at.children != nil {
				return nil, nil, fmt.Errorf("%q overlaps with another of the fields", f)
			}
			at.field = i
		}
	}
	for _, name := range avoided {
		s.root.grow(name).avoided = true
	}
	return fields, s, nil
}

// Match is one member of an object: it lies from Start to End, and its value from Value to End.
// In a text record, it is the whole text.
type Match struct {
	// Field is its place among the selector's fields.
	Field             int
	Start, Value, End int
	Nested            bool
}

// Search is a selector at work on one file.
type Search struct {
	// Clash is set by Find if the record has an avoided name.
	Clash bool

	root   *node
	parsed bool
	// searching is set until each of lookups is found. There is a doubter for each.
	searching bool
	lookups   []Lookup
	doubters  []doubter

	text    string
	object  bool
	matches []Match
	// repeat is a field's name with a number, as in salary_2.
	repeat string

	// columns is the layout of header after so many changes.
	header  *Header
	changes int
	columns []column
}

// For starts one file, whose lookups are those of the selector's fields.
func (s *Selector) For(file File) *Search {
	search := &Search{root: &s.root, parsed: file.Parsed, searching: true, lookups: file.Lookups, header: file.Header}
	for _, l := range file.Lookups {
		search.doubters = append(search.doubters, newDoubter(l.Field, file.Lookups))
	}
	return search
}

// Find returns the matches in order. They are valid until the next call.
func (s *Search) Find(rec *event.Record) []Match {
	r := ViewOf(rec)
	s.text, s.object, s.matches, s.Clash, s.repeat = r.Text, r.Object, s.matches[:0], false, ""
	if r.Object {
		if isRow := s.inRow(r.Text, rec.Bounds); !isRow {
			s.inObject(skipSpace(r.Text, 0), s.root)
		}
	} else if n := s.root.child(TextField); n != nil && n.field >= 0 {
		s.add(n.field, 0, 0, len(r.Text))
	} else {
		s.Clash = n != nil && n.avoided
	}
	return s.matches
}

// add fills a match where it lies. Copying one that was just written makes the processor wait.
func (s *Search) add(field, start, value, end int) *Match {
	s.matches = append(s.matches, Match{})
	m := &s.matches[len(s.matches)-1]
	m.Field, m.Start, m.Value, m.End = field, start, value, end
	return m
}

// FindPrivate is Find for fields that must not get through. It rejects a record in which their
// values may also stand under other names.
func (s *Search) FindPrivate(rec *event.Record) []Match {
	matches := s.Find(rec)
	unread := !rec.Object && !s.parsed && len(matches) == 0
	if s.searching {
		s.confirm(unread)
	}
	switch {
	case unread && !s.lookups[0].Optional:
		rec.Reject = "the record is text with no fields, so it may hold a value that must be removed: check mode"
	case rec.Surplus:
		rec.Reject = "the row has more cells than columns, so a value that must be removed may be in another column"
	case rec.Short && !s.lookups[0].Optional:
		rec.Reject = "the row has fewer cells than columns, so a value that must be removed may be in another column; if rows only leave out their last cells, set `optional: true`"
	case s.repeat != "":
		rec.Reject = fmt.Sprintf("the field `%s` may repeat one that must be removed: list it too, or rename it in an earlier step", s.repeat)
	default:
		return matches
	}
	return nil
}

// confirm takes note of the fields that the last record had, and of names that may be meant by the others.
func (s *Search) confirm(unread bool) {
	for _, m := range s.matches {
		s.lookups[m.Field].Found = true
	}
	s.searching = false
	for i := range s.lookups {
		l := &s.lookups[i]
		if l.Found || l.Optional {
			continue
		}
		l.Missed, s.searching = true, true
		switch {
		case l.Advice != "":
		case unread:
			l.Advice = adviceText
		case s.object:
			l.Advice = s.doubters[i].in(gjson.Parse(s.text), 0)
		}
	}
}

// inObject returns the place after the object, as inValue does after the value.
func (s *Search) inObject(at int, parent *node) int {
	for at = skipSpace(s.text, at+1); s.text[at] != '}'; {
		name, value := memberAt(s.text, at)
		at = skipSeparator(s.text, s.inMember(name, at, value, parent))
	}
	return at + 1
}

func (s *Search) inMember(name string, start, value int, parent *node) (end int) {
	n := parent.child(name)
	if n != nil && n.field >= 0 {
		end = valueEnd(s.text, value)
		s.add(n.field, start, value, end).Nested = parent != s.root
		return end
	}
	// The message inside a parsed message is no second copy of it.
	if parent.isRepeat(name) && (!s.parsed || name != TextField+"_2") {
		s.repeat = name
	}
	if n == nil {
		return valueEnd(s.text, value)
	}
	s.Clash = s.Clash || n.avoided
	return s.inValue(value, n)
}

func (s *Search) inValue(at int, n *node) int {
	switch s.text[at] {
	case '{':
		return s.inObject(at, n)
	case '[':
		for at = skipSpace(s.text, at+1); s.text[at] != ']'; {
			at = skipSeparator(s.text, s.inValue(at, n))
		}
		return at + 1
	}
	return valueEnd(s.text, at)
}

// isRepeat reports whether name is that of a selected child, with a number.
func (n *node) isRepeat(name string) bool {
	stem := stemOf(name)
	return stem != "" && slices.ContainsFunc(n.children, func(child *node) bool { return child.name == stem && child.field >= 0 })
}

// stemOf returns "a" for a_2 to a_9999, which is how a repeated name is numbered, and else "".
func stemOf(name string) string {
	end := len(name)
	for end > max(0, len(name)-4) && '0' <= name[end-1] && name[end-1] <= '9' {
		end--
	}
	if end == len(name) || end == 0 || name[end-1] != '_' || name[end] == '0' || name[end:] == "1" {
		return ""
	}
	return name[:end-1]
}

// AppendWithout appends object without the members that matched.
func AppendWithout(dst []byte, object string, matches []Match) []byte {
	copied := 0
	for i := range matches {
		m := &matches[i]
		dst, copied = append(dst, object[copied:m.Start]...), skipSeparator(object, m.End)
		if object[copied] != '}' {
			continue
		}
		// The last member goes, and so must the comma before it.
		for dst[len(dst)-1] <= ' ' || dst[len(dst)-1] == ',' {
			dst = dst[:len(dst)-1]
		}
	}
	return append(dst, object[copied:]...)
}
