package fields

import (
	"errors"
	"fmt"
	"maps"

	"github.com/snapship/snapship/internal/transform/step"
)

// Path makes fields from the named groups of a pattern on a file's path. A nil Path makes none.
type Path struct {
	pattern *step.Pattern
}

// NewPath returns nil for an empty pattern.
func NewPath(patterns *step.Patterns, pattern string) (*Path, error) {
	if pattern == "" {
		return nil, nil
	}
	compiled, err := patterns.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("pathPattern: %w", err)
	}
	if len(compiled.GroupNames()) == 0 {
		return nil, errors.New("pathPattern needs a named group, such as (?P<customer>[^/]+)")
	}
	return &Path{compiled}, nil
}

// Add returns static with the fields of path, which win over it. It does not change static.
func (p *Path) Add(static map[string]string, path string) (all map[string]string, matched bool) {
	if p == nil {
		return static, true
	}
	spans := p.pattern.FindStringSubmatchIndex(path)
	if spans == nil {
		return static, false
	}
	all = map[string]string{}
	maps.Copy(all, static)
	for i, name := range p.pattern.SubexpNames() {
		if start := spans[2*i]; name != "" && start >= 0 {
			all[name] = path[start:spans[2*i+1]]
		}
	}
	return all, true
}
