// Package xmltoken reads the tags and texts of XML, for the formats xml and xlsx. gosax
// finds the tokens; this package checks that they are well-formed, as encoding/xml would,
// and holds them to limits. It reads no DTD and no external entity, and leaves it to the
// caller to check that values are UTF-8. It imports no other package of snapship.
package xmltoken

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/orisano/gosax"
)

// The stated limits.
const (
	MaxToken      = 16 << 20 // bytes of one text or tag
	MaxDepth      = 1000
	MaxAttributes = 500_000 // of one tag
)

// Error is a fault of the XML. Any other error of a Reader is that of its input.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("XML error on line %d: %s", e.Line, e.Cause) }

// Kind is what a token is.
type Kind int

// An empty element is a Start and an End. One text may come as several tokens.
const (
	Start Kind = iota + 1
	End
	Text
)

// Reader reads tokens. Its exported fields describe the latest, and are valid until the next.
type Reader struct {
	// Name is that of a Start or an End, without its prefix.
	Name []byte
	// Attributes are those of a Start, less the declarations of namespaces.
	Attributes []Attribute
	// Text has its entities replaced.
	Text []byte

	input  *input
	tokens *gosax.Reader
	// open holds the names of the open elements one after another, each from its place in starts.
	open   []byte
	starts []int
	// empty is set between the Start and the End of an empty element.
	empty bool
	names names
}

// NewReader reads from r, which gives UTF-8 whatever the XML declares.
func NewReader(r io.Reader) *Reader {
	in := newInput(r)
	return &Reader{input: in, tokens: gosax.NewReaderSize(in, 4*chunkSize)}
}

// Depth counts the open elements: a Start's own is among them, and an End's is not.
func (r *Reader) Depth() int { return len(r.starts) }

// Offset counts the bytes up to the end of the latest token.
func (r *Reader) Offset() int64 { return r.input.used + r.input.skipped }

// Next reads a token. It gives io.EOF only at an end where no element is open.
func (r *Reader) Next() (Kind, error) {
	if r.empty {
		r.empty = false
		r.close()
		return End, nil
	}
	for {
		event, err := r.tokens.Event()
		if err != nil {
			return 0, r.stopped(err)
		}
		token := event.Bytes
		if len(token) > MaxToken {
			return 0, r.fault(errTooLong)
		}
		r.input.used += int64(len(token))
		switch event.Type() {
		case gosax.EventStart:
			return Start, r.fault(r.readStart(token[1 : len(token)-1]))
		case gosax.EventEnd:
			return End, r.fault(r.readEnd(token[2 : len(token)-1]))
		case gosax.EventText:
			r.Text, err = unescape(token, inText)
			return Text, r.fault(err)
		case gosax.EventCData:
			return Text, r.fault(r.readCData(token))
		case gosax.EventEOF:
			if r.Depth() > 0 {
				return 0, r.fault(errCut)
			}
			return 0, io.EOF
		}
	}
}

// Skip reads on to the End of the element whose Start was the latest token.
func (r *Reader) Skip() error {
	for depth := r.Depth(); r.Depth() >= depth; {
		if _, err := r.Next(); err != nil {
			return err
		}
	}
	return nil
}

// AppendText is Skip that appends all text within the element to dst.
func (r *Reader) AppendText(dst []byte) ([]byte, error) {
	for depth, from := r.Depth(), len(dst); r.Depth() >= depth; {
		kind, err := r.Next()
		if err != nil {
			return dst, err
		}
		if kind == Text {
			dst = append(dst, r.Text...)
		}
		if len(dst)-from > MaxToken {
			return dst, r.fault(errTooLong)
		}
	}
	return dst, nil
}

var (
	errCut     = errors.New("unexpected EOF")
	errTooLong = fmt.Errorf("a text or a tag is over the limit of %d MiB", MaxToken>>20)
)

func (r *Reader) fault(cause error) error {
	if cause == nil {
		return nil
	}
	return &Error{r.input.line(), cause.Error()}
}

// stopped explains why gosax found no whole token.
func (r *Reader) stopped(err error) error {
	switch {
	case r.input.failure != nil:
		return r.input.failure
	case errors.Is(err, io.EOF):
		return r.fault(errCut)
	}
	return r.fault(err)
}

func (r *Reader) readCData(token []byte) (err error) {
	text, ok := bytes.CutPrefix(token[:len(token)-len("]]>")], []byte("<![CDATA["))
	if !ok {
		return errors.New("invalid <![ sequence")
	}
	r.Text, err = unescape(text, inCData)
	return err
}
