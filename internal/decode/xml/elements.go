package xml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/event"
)

const (
	maxXMLDepth = 1000
	maxXMLNodes = 500_000 // elements and attributes in one record

	rejectLongXML  = stream.RejectTooLong + "; set record to the element to split at"
	rejectXMLNodes = "the record has more elements and attributes than the limit of 500000; set record to the element to split at"
)

// xmlElements frames the elements of one name, or else whole documents. encoding/xml
// reads no DTD and no external entity.
type xmlElements struct {
	input   xmlInput
	decoder *xml.Decoder
	name    string

	depth int
	// passed is set if elements within the root were no records; found, if any was.
	passed, found bool
	out           []byte
}

func newXMLElements(text *stream.Window, name string) *xmlElements {
	x := &xmlElements{input: xmlInput{text: text}, name: name[strings.IndexByte(name, ':')+1:]}
	x.decoder = xml.NewDecoder(&x.input)
	x.decoder.Entity = xml.HTMLEntity
	x.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return x
}

func (x *xmlElements) Next(rec *event.Record) error {
	for {
		x.input.invalid = false
		token, err := x.token()
		if errors.Is(err, io.EOF) && x.passed && !x.found {
			return fmt.Errorf("the XML has no element named %q: check record", x.name)
		}
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if x.name == "" || token.Name.Local == x.name {
				x.found = true
				return x.record(rec, token)
			}
			x.passed = x.passed || x.depth > 1
		case xml.CharData:
			if x.depth == 0 && len(bytes.Trim(token, " \t\r\n"+text.BOM)) > 0 {
				return errors.New("the file is not XML: it has text outside any element")
			}
		}
	}
}

func (x *xmlElements) token() (xml.Token, error) {
	x.input.size, x.input.equals = 0, 0
	token, err := x.decoder.Token()
	switch token.(type) {
	case xml.StartElement:
		if x.depth++; x.depth > maxXMLDepth {
			return nil, fmt.Errorf("the XML is nested deeper than the limit of %d", maxXMLDepth)
		}
	case xml.EndElement:
		x.depth--
	}
	switch {
	case err == nil || errors.Is(err, io.EOF) && errors.Is(x.input.err, io.EOF):
		return token, err
	case x.input.err != nil && !errors.Is(x.input.err, io.EOF):
		return nil, x.input.err
	}
	return nil, errors.New(err.Error())
}

// record reads the element that start opens.
func (x *xmlElements) record(rec *event.Record, start xml.StartElement) error {
	root := newXMLNode(start)
	open, nodes := []*xmlNode{root}, 1+len(start.Attr)
	for depth, from := x.depth, x.decoder.InputOffset(); x.depth >= depth; {
		token, err := x.token()
		switch {
		case err != nil:
			return err
		case x.decoder.InputOffset()-from > stream.MaxRecord:
			rec.Reject = rejectLongXML
		case nodes > maxXMLNodes:
			rec.Reject = rejectXMLNodes
		}
		if rec.Reject != "" {
			continue
		}
		switch parent := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			child := newXMLNode(token)
			parent.children = append(parent.children, child)
			open, nodes = append(open, child), nodes+1+len(token.Attr)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text = append(parent.text, token...)
		}
	}
	if rec.Reject == "" && x.input.invalid {
		rec.Reject = text.RejectEncoding
	}
	switch {
	case rec.Reject != "":
		rec.Data = []byte("<" + root.name + ">")
	case len(root.children) == 0 && len(bytes.TrimSpace(root.text)) > 0:
		rec.Data = root.text
	default:
		x.out = root.appendObject(x.out[:0])
		rec.Data, rec.Object = x.out, true
	}
	return nil
}

// xmlInput feeds the parser, which holds a token of any size in memory unless it is stopped.
type xmlInput struct {
	text *stream.Window
	// Of the current token: its bytes, and its equals signs, of which each attribute has one.
	size, equals int
	err          error
	// invalid is set by a byte that is not UTF-8. The bytes before validEnd have been checked.
	invalid  bool
	validEnd int64
}

func (in *xmlInput) ReadByte() (byte, error) {
	text := in.text.Rest()
	if len(text) == 0 {
		text = in.text.Peek(1)
	}
	switch in.size++; {
	case len(text) == 0:
		in.err = in.text.Err()
	case in.size > stream.MaxRecord || in.equals > maxXMLNodes:
		in.err = fmt.Errorf("the XML has a text or a tag over the limit of %d MiB or %d equals signs", stream.MaxRecord>>20, maxXMLNodes)
	case text[0] >= utf8.RuneSelf && in.text.Offset() >= in.validEnd:
		return in.firstByte()
	default:
		if in.text.Skip(1); text[0] == '=' {
			in.equals++
		}
		return text[0], nil
	}
	return 0, in.err
}

// firstByte starts a character of several bytes. An invalid byte would stop the parser for
// good, so it gets one that means nothing in XML.
func (in *xmlInput) firstByte() (byte, error) {
	char := in.text.Peek(utf8.UTFMax)
	if !utf8.FullRune(char) && !in.text.Ended() {
		in.err = in.text.Err()
		return 0, in.err
	}
	_, size := utf8.DecodeRune(char)
	in.validEnd = in.text.Offset() + int64(size)
	in.text.Skip(1)
	if size == 1 {
		in.invalid = true
		return '~', nil
	}
	return char[0], nil
}

// Read is never called: the parser prefers ReadByte.
func (in *xmlInput) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }
