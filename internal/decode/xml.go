package decode

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/event"
)

const (
	rejectLongXML  = rejectTooLong + "; set record to the element to split at"
	rejectXMLNodes = "the record has more elements and attributes than the limit of 500000; set record to the element to split at"
)

// declaredCharset returns the encoding that an XML document names in its first line.
func declaredCharset(start []byte) (charset, error) {
	plain, _ := charsetNamed("")
	declaration, _, _ := bytes.Cut(start, []byte("?>"))
	_, after, _ := bytes.Cut(declaration, []byte("encoding"))
	words := strings.FieldsFunc(string(after), func(r rune) bool { return strings.ContainsRune("='\" \t\r\n", r) })
	if !hasAt(bytes.TrimSpace(start), 0, "<?xml") || len(words) == 0 {
		return plain, nil
	}
	declared, err := charsetNamed(words[0])
	if err != nil {
		return plain, faultf("the XML declares an unknown encoding, %q: set encoding", words[0])
	}
	if declared.unit > 1 {
		// We could read the declaration, so it is wrong, as .NET's often is.
		return plain, nil
	}
	return declared, nil
}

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

func newXMLElements(text *window, name string) framer {
	x := &xmlElements{input: xmlInput{text: text}, name: name[strings.IndexByte(name, ':')+1:]}
	x.decoder = xml.NewDecoder(&x.input)
	x.decoder.Entity = xml.HTMLEntity
	x.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return x.next
}

func (x *xmlElements) next(rec *event.Record) error {
	for {
		x.input.invalid = false
		token, err := x.token()
		if errors.Is(err, io.EOF) && x.passed && !x.found {
			return faultf("the XML has no element named %q: check record", x.name)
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
			if x.depth == 0 && len(bytes.Trim(token, " \t\r\n"+utf8BOM)) > 0 {
				return faultf("the file is not XML: it has text outside any element")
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
			return nil, faultf("the XML is nested deeper than the limit of %d", maxXMLDepth)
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
	return nil, &Fault{Reason: err.Error()}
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
		case x.decoder.InputOffset()-from > maxRecord:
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
		rec.Reject = rejectEncoding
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
	text *window
	// Of the current token: its bytes, and its equals signs, of which each attribute has one.
	size, equals int
	err          error
	// invalid is set by a byte that is not UTF-8. The bytes before validEnd have been checked.
	invalid  bool
	validEnd int64
}

func (in *xmlInput) ReadByte() (byte, error) {
	text := in.text.rest()
	if len(text) == 0 {
		text = in.text.peek(1)
	}
	switch in.size++; {
	case len(text) == 0:
		in.err = in.text.err
	case in.size > maxRecord || in.equals > maxXMLNodes:
		in.err = faultf("the XML has a text or a tag over the limit of %d MiB or %d equals signs", maxRecord>>20, maxXMLNodes)
	case text[0] >= utf8.RuneSelf && in.text.offset() >= in.validEnd:
		return in.firstByte()
	default:
		if in.text.skip(1); text[0] == '=' {
			in.equals++
		}
		return text[0], nil
	}
	return 0, in.err
}

// firstByte starts a character of several bytes. An invalid byte would stop the parser for
// good, so it gets one that means nothing in XML.
func (in *xmlInput) firstByte() (byte, error) {
	char := in.text.peek(utf8.UTFMax)
	if !utf8.FullRune(char) && !in.text.ended() {
		in.err = in.text.err
		return 0, in.err
	}
	_, size := utf8.DecodeRune(char)
	in.validEnd = in.text.offset() + int64(size)
	in.text.skip(1)
	if size == 1 {
		in.invalid = true
		return '~', nil
	}
	return char[0], nil
}

// Read is never called: the parser prefers ReadByte.
func (in *xmlInput) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }
