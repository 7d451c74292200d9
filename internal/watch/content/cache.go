package content

import (
	"slices"
	"sync"

	"github.com/snapship/snapship/internal/watch/disk"
)

const cachedFiles = 256

// SumCache spares hashing a file once for each source or sink that takes it. It is safe for
// concurrent use, and its zero value is ready.
type SumCache struct {
	mu sync.Mutex
	// recent holds the last files, oldest first.
	recent []*cachedSums
}

type cachedSums struct {
	file disk.File
	mu   sync.Mutex
	// by holds the sources that have been given sums.
	by   []string
	sums Sums
}

// Get gives the sums that another source has got for this state of a file, or else calls sum.
// A source that asks again has a reason to doubt them, and so gets new ones.
func (c *SumCache) Get(source string, file disk.File, sum func() (Sums, error)) (Sums, error) {
	entry := c.entry(file)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.sums != (Sums{}) && !slices.Contains(entry.by, source) {
		entry.by = append(entry.by, source)
		return entry.sums, nil
	}
	sums, err := sum()
	if err == nil {
		entry.sums, entry.by = sums, []string{source}
	}
	return sums, err
}

func (c *SumCache) entry(file disk.File) *cachedSums {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, func(e *cachedSums) bool { return e.file == file }); i >= 0 {
		return c.recent[i]
	}
	c.recent = append(c.recent[max(0, len(c.recent)+1-cachedFiles):], &cachedSums{file: file})
	return c.recent[len(c.recent)-1]
}
