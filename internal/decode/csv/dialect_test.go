package csv_test

import (
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/event"
)

func with(keys string) decode.Options {
	return decode.Options{Mode: "csv", Keys: `{"header":true,` + keys + "}"}
}

func TestQuoteAndEscape(t *testing.T) {
	decodetest.Checker(t, "", with(`"escape":"\\"`))("a,b\n\"x \\\"y\\\", z\",C:\\tmp\\\\\nx\\, y\\\nz,\"1\"\"\"\n", `{"a":"x \"y\", z","b":"C:\\tmp\\"}`, `{"a":"x, y\nz","b":"1\""}`)
	decodetest.Checker(t, "", with(`"quote":"'"`))("'a;x',b\n'it''s, \"ok\"',\"2\n", `{"a;x":"it's, \"ok\"","b":"\"2"}`)
	decodetest.Checker(t, "", with(`"quote":"none"`))("\"a\tb\n\"x\t\"y\"\n", `{"\"a":"\"x","b":"\"y\""}`)
	decodetest.Checker(t, "", with(`"escape":"^","quote":"~"`))("a,b\n~x^~,~,^,\n", `{"a":"x~,","b":","}`)
	decodetest.Checker(t, "", with(`"escape":"none"`))("a,b\n1,\"a \\\"b\\\" c\"\n", `{"a":"1","b":"a \\\"b\\\" c"}`)
	for _, keys := range []string{`"quote":"''"`, `"escape":"a"`, `"delimiter":";","quote":";"`} {
		if with(keys).Validate() == nil {
			t.Errorf("%s was accepted", keys)
		}
	}
}

func TestHeadShowsTheDialect(t *testing.T) {
	check := decodetest.Checker(t, "", withHeader)
	shown := func(data string, want ...string) {
		t.Helper()
		got := check(data, want...)
		if len(got.Notes) != 1 {
			t.Errorf("%q: notes %q", data, got.Notes)
		}
		decodetest.Checker(t, "", got.Resolved)(data, want...)
	}
	shown("id,note,state\n"+`1,"say \"x\", go",ok`+"\n"+`2,"size \"L\"","ok"`+"\n3,'red, big',ok\n",
		`{"id":"1","note":"say \"x\", go","state":"ok"}`, `{"id":"2","note":"size \"L\"","state":"ok"}`, "!quote is '")
	shown("id,t,n\n0,,\n"+`2,"size \"L\"","ok"`, `{"id":"0","t":"","n":""}`, `{"id":"2","t":"size \"L\"","n":"ok"}`)
	shown("id,t\n"+`1,"a \"b\" c"`, `{"id":"1","t":"a \"b\" c"}`)
	shown("id,t,n\n"+`1,a\, b,2`, `{"id":"1","t":"a, b","n":"2"}`)
	shown("id,t\n1,'x'\n3,'red, big'\n", `{"id":"1","t":"x"}`, `{"id":"3","t":"red, big"}`)
	shown("id,t,n\n3,'red\nbig',1\n", `{"id":"3","t":"red\nbig","n":"1"}`)
	shown("'id','t'\n'1','it\\'s'\n", `{"id":"1","t":"it's"}`)

	// These are ordinary files, and a row that would need another dialect does not change that.
	check("a,b\n"+`"C:\tmp\",1`+"\n"+`"a \"b\" c",2`, `{"a":"C:\\tmp\\","b":"1"}`, `!escape is \`)
	check("a,b\n"+`1,C:\tmp\,`+"\n", `~{"a":"1","b":"C:\\tmp\\","extra":[""]}`)
	check("a,b\n'007',O'Brien\n"+`"{""k"":""\""""}",\\host`, `{"a":"'007'","b":"O'Brien"}`, `{"a":"{\"k\":\"\\\"\"}","b":"\\\\host"}`)
	check("a\tb\tc\n\"Hi\" he said\t\"x\"\t1\n", "!quote is none")

	late := "a,b\n" + strings.Repeat("1,2\n", 20_000) + `"x\", y",2` + "\n"
	got := decodetest.Read(t, decodetest.Input("", []byte(late)), withHeader, event.Position{})
	if last := got.Records[len(got.Records)-1]; !strings.Contains(last.Reject, "escape") {
		t.Errorf("a late row gave %s", last.Data)
	}
}

func TestSpacesOutsideQuotes(t *testing.T) {
	check := decodetest.Checker(t, "", withHeader)
	check("\"id\",\"note\" \n1,a", `{"id":"1","note":"a"}`)
	check("id,note\n1,\"a\" \n2, \"b\"\n  \"3\"  ,  \"c,\nd\" \r\n4, \"e\" f\n5, \"g\n", `{"id":"1","note":"a"}`, `{"id":"2","note":"b"}`,
		`{"id":"3","note":"c,\nd"}`, `{"id":"4","note":" \"e\" f"}`, `{"id":"5","note":" \"g"}`)
}

func TestRepeatedHeaders(t *testing.T) {
	check := decodetest.Checker(t, "", withHeader)
	for _, header := range []string{"id,qty\n", "\uFEFFid,qty\r\n", "\uFEFF\"id\", \"qty\"\n", "id,qty\n--,---\n"} {
		got := check(header+"1,5\n"+header+"2,6\n"+header, `{"id":"1","qty":"5"}`, `{"id":"2","qty":"6"}`)
		if !strings.Contains(strings.Join(got.Notes, ""), "repeats the header") {
			t.Errorf("%q: notes %q", header, got.Notes)
		}
	}
	check("id,qty\nid,1\nid,id\n", `{"id":"id","qty":"1"}`, `{"id":"id","qty":"id"}`)
	check("0,1\n0,1\n1,0\n", `{"0":"0","1":"1"}`, `{"0":"1","1":"0"}`) // as pandas names columns
	check("A,B\nB,A\n", `{"A":"B","B":"A"}`)
	check("word\nword\n\uFEFFword\na\n", `{"word":"word"}`, `{"word":"a"}`)
}

func TestAJoinedFileWithOtherColumnsHasItsOwnHeader(t *testing.T) {
	const joined = "id,pay,note\n1,2,a\nid,note,pay\n2,b,3\nid,pay\n3,4\n\uFEFFday,id,pay\nMon,4,5\n"
	got := decodetest.Checker(t, "", withHeader)(joined,
		`{"id":"1","pay":"2","note":"a"}`, `{"id":"2","note":"b","pay":"3"}`, `{"id":"3","pay":"4"}`, `{"day":"Mon","id":"4","pay":"5"}`)
	decodetest.Equal(t, len(got.Notes), 3)
	decodetest.Contract(t, withHeader, joined)
}

func TestRowsThatStartLikeCommentsAreNotSkippedAsTitles(t *testing.T) {
	const tickets = "#,title\n#12,a\n#13,b\n"
	decodetest.Checker(t, "", withHeader)(tickets, decodetest.Fault("set preambleLines"))
	fromTheTop := withHeader
	fromTheTop.PreambleLines = new(0)
	decodetest.Checker(t, "", fromTheTop)(tickets, `{"#":"#12","title":"a"}`, `{"#":"#13","title":"b"}`)
}

func TestDoubleQuotesAfterSingleOnesAreNotKeptInSilence(t *testing.T) {
	decodetest.Checker(t, "", withHeader)("id,note\n1,'a, b'\n2,\"c\"\n", `{"id":"1","note":"a, b"}`, `!only if quote is "`)
}

// The first release counted a repeated header as a record, and its checkpoints must not shift.
func TestLegacyNumbers(t *testing.T) {
	legacy := withHeader
	legacy.Legacy = true
	in := decodetest.Input("", []byte(decodetest.Gzipped("id,qty\n1,5\nid,qty\n2,6\n3,7\n")))
	decodetest.Read(t, in, legacy, event.Position{Records: 3}).Want(t, `{"id":"3","qty":"7"}`)
}

func TestLogsNameTheirMode(t *testing.T) {
	const iis = "#Fields: date time c-ip\n2026-03-01 10:00:00 192.0.2.1\n"
	check := decodetest.Checker(t, "", withHeader)
	decodetest.Checker(t, "", with(`"delimiter":" "`))(iis, decodetest.Fault("mode to w3c"))
	check("a,b\n#Software: Microsoft Exchange Server\n#Fields: a,b\n1,2\n", decodetest.Fault("mode to w3c"))
	check("#Version: 1.0\n#Fields: date status\n2026-03-01\t200\n2026-03-02\t404", decodetest.Fault("mode to w3c"))
	check("#separator \\x09\n#fields\tts\thost\n#types\ttime\taddr\n1772359200\t192.0.2.1\n", decodetest.Fault("mode to zeek"))
	decodetest.Checker(t, "", decode.Options{Mode: "csv", PreambleLines: new(1), Keys: `{"columns":["a","b","c"],"delimiter":" "}`})(iis, `{"a":"2026-03-01","b":"10:00:00","c":"192.0.2.1"}`)
}

func TestDoubtfulHeads(t *testing.T) {
	check := decodetest.Checker(t, "", withHeader)
	check("Org,Staff,\n,Heads,FTE\nA,1,2", decodetest.Fault("preambleLines"))
	check("Org,Staff,Staff\nName,Heads,FTE\nA,1,2", decodetest.Fault("preambleLines"))
	got := check("Made by X,Sample 3\nnm,A\n400,0.1", `{"Made by X":"nm","Sample 3":"A"}`, `{"Made by X":"400","Sample 3":"0.1"}`)
	decodetest.Equal(t, got.Notes, []string{"the row under the header looks like names, not values; if it is the header, set preambleLines to 1"})
	got = check("id#t\n1#x\n2#y", `{"id#t":"1#x"}`, `{"id#t":"2#y"}`)
	decodetest.Equal(t, got.Notes, []string{`the header has no ",", which is the delimiter, but it has "#"`})
	decodetest.Equal(t, check("full name\nAda King\n", `{"full name":"Ada King"}`).Notes, nil)
}

func TestDialectsKeepTheContract(t *testing.T) {
	decodetest.Contract(t, with(`"escape":"\\","quote":"'"`), "a,b\n'x\\'\ny' ,1\\,\n\uFEFFa,b\n  '2',\\\\\n")
	decodetest.Contract(t, withHeader, "a,b\n\"x \\\"y\\\", z\",1\n\"\\\"\",2\n")
}
