package xmltoken

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
)

// chunkSize is what gosax is given at once. Short chunks keep the search for remarks linear.
const chunkSize = 4 << 10

// input feeds gosax, which would hold a token of any size in memory, and which misreads
// a DOCTYPE that has declarations. So encoding/xml reads each DOCTYPE, comment and
// processing instruction, and gosax gets an empty DOCTYPE in its place.
type input struct {
	source *bufio.Reader
	// ended is what ended source, and failure the same unless that was a clean end.
	ended, failure error

	// fed counts the bytes that gosax was given, and used those that it has made tokens of.
	fed, used int64
	// lastTag is where the last < that was fed ends.
	lastTag int64
	// chunk is what was fed last, and lines counts the line ends up to its end.
	chunk []byte
	lines int

	remarks *xml.Decoder
	// skipped counts the bytes that gosax was spared, and remarkSize those of the current remark.
	skipped    int64
	remarkSize int
}

func newInput(r io.Reader) *input {
	in := &input{source: bufio.NewReaderSize(r, 8*chunkSize)}
	in.remarks = xml.NewDecoder(in)
	in.remarks.CharsetReader = func(string, io.Reader) (io.Reader, error) { return in, nil }
	return in
}

// line is the one on which the last token ends. That end lies in the last chunk.
func (in *input) line() int {
	unused := in.chunk[max(0, int64(len(in.chunk))-(in.fed-in.used)):]
	return 1 + in.lines - bytes.Count(unused, []byte("\n"))
}

// Read is called when gosax has made tokens of all that it can.
func (in *input) Read(p []byte) (int, error) {
	if in.fed-in.used > MaxToken {
		return 0, errTooLong
	}
	next := in.peek()
	if len(next) == 0 {
		return 0, in.ended
	}
	if betweenTags := in.lastTag <= in.used; betweenTags && startsRemark(next) {
		if err := in.skipRemark(); err != nil {
			return 0, err
		}
		n := copy(p, "<!D>")
		in.skipped -= int64(n)
		return in.feed(p[:n]), nil
	}
	n := copy(p, beforeRemark(next))
	_, _ = in.source.Discard(n) // they are buffered
	return in.feed(p[:n]), nil
}

func (in *input) feed(chunk []byte) int {
	if i := bytes.LastIndexByte(chunk, '<'); i >= 0 {
		in.lastTag = in.fed + int64(i) + 1
	}
	in.chunk, in.fed = chunk, in.fed+int64(len(chunk))
	in.lines += bytes.Count(chunk, []byte("\n"))
	return len(chunk)
}

// peek returns what is buffered: enough to tell a remark by, unless the source has ended.
func (in *input) peek() []byte {
	if in.ended == nil {
		_, in.ended = in.source.Peek(len("<!["))
		if in.ended != io.EOF { //nolint:errorlint // only a bare one is an end
			in.failure = in.ended
		}
	}
	buffered, _ := in.source.Peek(in.source.Buffered())
	return buffered
}

// startsRemark reports whether text begins a DOCTYPE, a comment or a processing instruction.
func startsRemark(text []byte) bool {
	return len(text) > 1 && text[0] == '<' && (text[1] == '?' || text[1] == '!' && !bytes.HasPrefix(text, []byte("<![")))
}

// beforeRemark cuts text, after its first byte, where a remark may begin.
func beforeRemark(text []byte) []byte {
	text = text[:min(len(text), chunkSize)]
	// The second character is the rarer one, and so the quicker to look for.
	for _, second := range []byte("!?") {
		for at := 2; at < len(text); at++ {
			found := bytes.IndexByte(text[at:], second)
			if found < 0 {
				break
			}
			if at += found; text[at-1] == '<' {
				text = text[:at-1]
			}
		}
	}
	if len(text) > 1 {
		text = bytes.TrimSuffix(text, []byte("<"))
	}
	return text
}

func (in *input) skipRemark() error {
	in.remarkSize = 0
	_, err := in.remarks.RawToken()
	in.skipped += int64(in.remarkSize)
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return errors.New(syntax.Msg)
	}
	return err
}

// ReadByte feeds encoding/xml.
func (in *input) ReadByte() (byte, error) {
	if in.remarkSize++; in.remarkSize > MaxToken {
		return 0, errTooLong
	}
	if len(in.peek()) == 0 {
		return 0, in.ended
	}
	c, err := in.source.ReadByte()
	if c == '\n' {
		in.lines++
	}
	return c, err
}
