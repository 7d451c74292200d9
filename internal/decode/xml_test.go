package decode

import (
	"strings"
	"testing"
)

func TestXML(t *testing.T) {
	document := checker(t, "", Options{Mode: XML})
	document(`<?xml version="1.0"?><!-- c -->
<order id="7" xmlns="urn:a" xmlns:b="urn:b">
  <item>x</item><b:note lang="en"> a &amp; <![CDATA[<b>]]> </b:note><item/><id> 8 </id>
</order>`, `{"id":["7"," 8 "],"item":["x",""],"note":{"lang":"en","#text":"a & <b>"}}`)
	document("<a>text</a>\n<a/>", "text", "{}")
	document("<?xml version='1.0' encoding='ISO-8859-1'?><a b='M\xfcller'/>", `{"b":"Müller"}`)
	document(`<?xml version="1.0" encoding="utf-16"?><a b="ü"/>`, `{"b":"ü"}`)
	document(encoded(t, "UTF-16BE", "\uFEFF"+`<?xml version="1.0" encoding="UTF-16"?><a b="ü"/>`), `{"b":"ü"}`)
	document("<a b='M\xfcller'/>", badBytes)
	document(`<!DOCTYPE a [<!ENTITY e SYSTEM "file:///etc/passwd">]><a>&e;</a>`, fault("&e;"))
	document(`<?xml version="1.0" encoding="klingon"?><a/>`, fault("encoding"))
	document("just text", fault("not XML"))
	document(strings.Repeat("<a>", maxXMLDepth+1), fault("nested deeper"))

	rows := checker(t, "", Options{Mode: XML, Record: "x:row"})
	got := rows(`<t><head/><row n="1"/><body><x:row><n>2</n><row/></x:row></body></t>`, `{"n":"1"}`, `{"n":"2","row":""}`)
	equal(t, got.lines(), []int64{1, 2})
	rows(`<t/>`)
	rows(`<t><line/></t>`, fault("check record"))
	rows(`<t><row n="1"/><row><n>2`, `{"n":"1"}`, fault("unexpected EOF"))
	rows("<t><row n=\"1\"/>\n<row></t>", `{"n":"1"}`, fault("line 2"))
}
