package fixed

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/decode/format"
)

// Detect looks for lines of one length whose values are padded, with gaps at the same places.
// It cannot see a border between two columns that touch.
func (o *Format) Detect(start format.Start) format.Fit {
	const leastLines = 3
	lines := start.Lines()
	if len(lines) < leastLines {
		return format.Unlikely
	}
	used, padded := make([]bool, utf8.RuneCount(lines[0])), 0
	first, varies := bytes.Runes(lines[0]), false
	for _, line := range lines {
		if utf8.RuneCount(line) != len(used) {
			return format.Unlikely
		}
		for i, c := range bytes.Runes(line) {
			used[i], varies = used[i] || c != ' ', varies || (c == ' ') != (first[i] == ' ')
		}
		if bytes.Contains(line, []byte("  ")) {
			padded++
		}
	}
	for i, from := 1, 0; i <= len(used); i++ {
		if i == len(used) || used[i] && !used[i-1] && slices.Contains(used[from:i], true) {
			o.Fields = append(o.Fields, Field{Name: fmt.Sprint("column_", len(o.Fields)+1), Width: i - from})
			from = i
		}
	}
	return format.Possible.If(len(o.Fields) > 1 && varies && 2*padded > len(lines))
}
