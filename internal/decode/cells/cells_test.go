package cells

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"
)

func TestSplitAgreesWithAPlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		delimiter, line := "\t ,\x00"[random.IntN(4)], bytes.Repeat([]byte("a"), random.IntN(140))
		var want []int32
		wantPlain := true
		for i := range line {
			switch n := random.IntN(200); {
			case n < 30:
				line[i] = delimiter
			case n == 30:
				line[i] = byte(random.IntN(256))
			}
			if c := line[i]; c == delimiter {
				want = append(want, int32(i))
			} else if c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
				wantPlain = false
			}
		}
		if got, plain := Split(nil, line, delimiter); plain != wantPlain || !slices.Equal(got, append(want, int32(len(line)))) {
			t.Fatalf("%q at %q: got %v, %v", line, delimiter, got, plain)
		}
	}
}
