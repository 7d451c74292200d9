package xml

import (
	"bytes"
	"encoding/xml"

	"github.com/snapship/snapship/internal/event"
)

// xmlNode is an element or an attribute.
type xmlNode struct {
	name     string
	text     []byte
	children []*xmlNode
	// twin is the next child of the same parent and name.
	twin *xmlNode
}

func newXMLNode(start xml.StartElement) *xmlNode {
	node := &xmlNode{name: start.Name.Local}
	for _, attribute := range start.Attr {
		if attribute.Name.Space != "xmlns" && attribute.Name.Local != "xmlns" {
			node.children = append(node.children, &xmlNode{name: attribute.Name.Local, text: []byte(attribute.Value)})
		}
	}
	return node
}

func (n *xmlNode) appendValue(out []byte) []byte {
	if len(n.children) > 0 {
		return n.appendObject(out)
	}
	out, _ = event.AppendEscaped(append(out, '"'), n.text)
	return append(out, '"')
}

func (n *xmlNode) appendObject(out []byte) []byte {
	if text := bytes.TrimSpace(n.text); len(text) > 0 {
		n.children = append(n.children, &xmlNode{name: "#text", text: text})
	}
	firsts, latest := n.children[:0], map[string]*xmlNode{}
	for _, child := range n.children {
		if before := latest[child.name]; before != nil {
			before.twin = child
		} else {
			firsts = append(firsts, child)
		}
		latest[child.name] = child
	}
	out = append(out, '{')
	for i, child := range firsts {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(event.AppendQuoted(out, child.name), ':')
		if child.twin == nil {
			out = child.appendValue(out)
			continue
		}
		for separator := byte('['); child != nil; child, separator = child.twin, ',' {
			out = child.appendValue(append(out, separator))
		}
		out = append(out, ']')
	}
	return append(out, '}')
}
