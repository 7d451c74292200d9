package content

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"github.com/zeebo/xxh3"
)

const (
	printHead = 256
	// PrintTail is how many bytes before its end a Print covers.
	PrintTail = 4 << 10
	// lineSum is the size of each sum in Print.Lines.
	lineSum = 4
)

// Print recognises the first End bytes of a followed file, by their two ends. It holds only
// hashes, as it is stored, and the file may have data that must be redacted.
type Print struct {
	End  int64  `json:"end,omitzero"`
	Head string `json:"headHash,omitzero"`
	// Lines has a sum of the head up to each of its line ends, to recognise a shorter copy.
	Lines []byte `json:"lines,omitzero"`
	Tail  string `json:"tail,omitzero"`
}

// NewPrint takes the first and the last bytes before end.
func NewPrint(end int64, head, tail []byte) Print {
	p := Print{End: end, Tail: HashBytes(tail)}
	p.setHead(head)
	return p
}

func (p *Print) setHead(head []byte) {
	p.Head = HashBytes(head)
	for i, c := range head {
		if c == '\n' {
			p.Lines = appendLineSum(p.Lines, head[:i+1])
		}
	}
}

func appendLineSum(sums, lines []byte) []byte {
	return binary.BigEndian.AppendUint32(sums, uint32(xxh3.Hash(lines)))
}

// UnmarshalJSON also reads version 1, which has the head itself.
func (p *Print) UnmarshalJSON(data []byte) error {
	type plain Print
	stored := struct {
		*plain
		Bytes []byte `json:"head"`
	}{plain: (*plain)(p)}
	err := json.Unmarshal(data, &stored)
	if stored.Bytes != nil {
		p.setHead(stored.Bytes)
	}
	return err
}

// HeadIn reports whether a file's head begins with the print's.
func (p Print) HeadIn(head []byte) bool {
	size := int(min(p.End, printHead))
	return size == 0 || len(head) >= size && HashBytes(head[:size]) == p.Head
}

// Agrees reports whether a file's head begins with the print's, or is some whole lines of it.
func (p Print) Agrees(head []byte) bool {
	if int64(len(head)) >= min(p.End, printHead) {
		return p.End > 0 && p.HeadIn(head)
	}
	end := bytes.Count(head, []byte("\n")) * lineSum
	return end > 0 && end <= len(p.Lines) && bytes.Equal(p.Lines[end-lineSum:end], appendLineSum(nil, head))
}
