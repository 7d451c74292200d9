package xml_test

import (
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/event"
)

func TestXML(t *testing.T) {
	document := decodetest.Checker(t, "", decode.Options{Mode: "xml"})
	document(`<?xml version="1.0"?><!-- c -->
<order id="7" xmlns="urn:a" xmlns:b="urn:b">
  <item>x</item><b:note lang="en"> a &amp; <![CDATA[<b>]]> </b:note><item/><id> 8 </id>
</order>`, `{"id":["7"," 8 "],"item":["x",""],"note":{"lang":"en","#text":"a & <b>"}}`)
	document("<a>text</a>\n<a/>", "text", "{}")
	document("<?xml version='1.0' encoding='ISO-8859-1'?><a b='M\xfcller'/>", `{"b":"Müller"}`)
	document(`<?xml version="1.0" encoding="utf-16"?><a b="ü"/>`, `{"b":"ü"}`)
	document(decodetest.Encoded(t, "UTF-16BE", "\uFEFF"+`<?xml version="1.0" encoding="UTF-16"?><a b="ü"/>`), `{"b":"ü"}`)
	document("<a b='M\xfcller'/>", "!set encoding")
	document(`<!DOCTYPE a [<!ENTITY e SYSTEM "file:///etc/passwd">]><a>&e;</a>`, decodetest.Fault("&e;"))
	document(`<?xml version="1.0" encoding="klingon"?><a/>`, decodetest.Fault("encoding"))
	document("just text", decodetest.Fault("not XML"))
	document(strings.Repeat("<a>", 1000+1), decodetest.Fault("nested deeper"))

	rows := decodetest.Checker(t, "", decode.Options{Mode: "xml", Keys: `{"record":"x:row"}`})
	got := rows(`<t><head/><row n="1"/><body><x:row><n>2</n><row/></x:row></body></t>`, `{"n":"1"}`, `{"n":"2","row":""}`)
	decodetest.Equal(t, got.Lines(), []int64{1, 2})
	rows(`<t/>`)
	rows(`<t><line/></t>`, decodetest.Fault("check record"))
	rows(`<t><row n="1"/><row><n>2`, `{"n":"1"}`, decodetest.Fault("unexpected EOF"))
	rows("<t><row n=\"1\"/>\n<row></t>", `{"n":"1"}`, decodetest.Fault("line 2"))
}

func FuzzXML(f *testing.F) {
	decodetest.Fuzz(f, []decode.Options{{Mode: "xml"}, {Mode: "xml", Keys: `{"record":"b"}`}},
		`<?xml version="1.0" encoding="latin1"?><a x="1"><b>&amp;</b>t<b y='2'><![CDATA[c]]></b></a>`)
}

func TestXMLLimits(t *testing.T) {
	t.Parallel()
	rows := decode.Options{Mode: "xml", Keys: `{"record":"r"}`}
	got := decodetest.Read(t, decodetest.Huge("<t><r>", `<a b="" c="" d="" e=""/>`, 24*(500_000/5+1), "</r><r>next</r></t>"), rows, event.Position{})
	got.Want(t, "!more elements", "next")
	decodetest.WantFault(t, decodetest.Read(t, decodetest.Huge("<r>", "=", 1<<40, ""), rows, event.Position{}), "limit of 16 MiB")
	decodetest.WantFault(t, decodetest.Read(t, decodetest.Huge("<r ", `a=""`, 4*500_001, "/>"), rows, event.Position{}), "limit of 500000")
}

func TestContract(t *testing.T) {
	decodetest.Contract(t, decode.Options{Mode: "xml", Keys: `{"record":"r"}`}, `<?xml version="1.0"?><t><r a="é"/><r>b &amp; c</r><r><d/></r></t>`)
}
