package xml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/snapship/snapship/internal/decode/stream"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/decode/xmltoken"
	"github.com/snapship/snapship/internal/event"
)

const (
	maxNodes = 500_000 // elements and attributes in one record

	rejectLong  = stream.RejectTooLong + "; set record to the element to split at"
	rejectNodes = "the record has more elements and attributes than the limit of 500000; set record to the element to split at"
)

// scanner reads the elements of one name, or else whole documents.
type scanner struct {
	tokens *xmltoken.Reader
	name   string
	// passed is set if elements within the root were no records; found, if any was.
	passed, found bool
	tree          tree
}

func newScanner(r io.Reader, name string) *scanner {
	return &scanner{tokens: xmltoken.NewReader(r), name: name[strings.IndexByte(name, ':')+1:]}
}

func (s *scanner) Next(rec *event.Record) error {
	for {
		kind, err := s.tokens.Next()
		switch {
		case errors.Is(err, io.EOF) && s.passed && !s.found:
			return fmt.Errorf("the XML has no element named %q: check record", s.name)
		case err != nil:
			return err
		case kind == xmltoken.Start && (s.name == "" || string(s.tokens.Name) == s.name):
			s.found = true
			return s.record(rec)
		case kind == xmltoken.Start:
			s.passed = s.passed || s.tokens.Depth() > 1
		case kind == xmltoken.Text && s.tokens.Depth() == 0 && len(bytes.Trim(s.tokens.Text, " \t\r\n"+text.BOM)) > 0:
			return errors.New("the file is not XML: it has text outside any element")
		}
	}
}

// record reads the element that has just started.
func (s *scanner) record(rec *event.Record) error {
	tokens, tree := s.tokens, &s.tree
	tree.reset()
	tree.start(tokens)
	for depth, from := tokens.Depth(), tokens.Offset(); tokens.Depth() >= depth; {
		kind, err := tokens.Next()
		switch {
		case err != nil:
			return err
		case tokens.Offset()-from > stream.MaxRecord:
			rec.Reject = rejectLong
		case len(tree.nodes) > maxNodes:
			rec.Reject = rejectNodes
		case kind == xmltoken.Start:
			tree.start(tokens)
		case kind == xmltoken.End:
			tree.end()
		default:
			tree.openText = append(tree.openText, tokens.Text...)
		}
	}
	if rec.Reject == "" {
		rec.Data, rec.Object = tree.write()
		if tree.invalid {
			rec.Reject = text.RejectEncoding
		}
	}
	if rec.Reject != "" {
		rec.Data, rec.Object = []byte("<"+tree.nodes[0].name.text+">"), false
	}
	return nil
}
