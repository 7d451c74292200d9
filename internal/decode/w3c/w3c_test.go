package w3c_test

import (
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/decode/format"
	"github.com/snapship/snapship/internal/event"
)

var opts = decode.Options{Mode: "w3c"}

const (
	iis = "#Software: Microsoft Internet Information Services 10.0\r\n#Fields: date time c-ip\r\n2026-03-01 10:00:00 192.0.2.1\r\n" +
		"#Date: 2026-03-01 10:00:01\r\n#Fields: date time cs(User-Agent) sc-status\r\n2026-03-02 10:00:01.25 a+b -\r\n"
	cloudFront = "#Version: 1.0\n#Fields: date status agent\n2026-03-01\t200\ta b\n2026-03-02\t404\t-\n"
	exchange   = "\uFEFF#Log-type: Message Tracking Log\n#Fields: date-time,id,subject\n2026-03-01T10:00:00.123Z,,\"a, \"\"b\"\"\"\n2026-03-01T10:00:00+01:00,1,c d\n"
	httpProxy  = "id,subject\r\n#Software: Microsoft Exchange Server\r\n#Fields: id,subject\r\n1,\"two\r\n#lines\"\r\n2,b\r\n"
	firewall   = "#Version: 1.5\n#Time Format: Local\n#Fields: date time action\n\n2026-03-01 10:00:00 DROP\n"
	proxy      = "#Fields: date time agent  path\n2026-03-01 10:00  \"a b\" C:\\x\n2026-03-01 10:00:00 \"-\" \"\"\n"
)

func at(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t
}

func TestWriters(t *testing.T) {
	check := decodetest.Checker(t, "", opts)
	got := check(iis, `{"date":"2026-03-01","time":"10:00:00","c-ip":"192.0.2.1"}`, `{"date":"2026-03-02","time":"10:00:01.25","cs(User-Agent)":"a+b"}`)
	decodetest.Equal(t, got.Lines(), []int64{3, 6})
	decodetest.Equal(t, got.Records[1].Time, at("2026-03-02T10:00:01.25Z"))
	check(cloudFront, `{"date":"2026-03-01","status":"200","agent":"a b"}`, `{"date":"2026-03-02","status":"404"}`)
	got = check(exchange, `{"date-time":"2026-03-01T10:00:00.123Z","subject":"a, \"b\""}`, `{"date-time":"2026-03-01T10:00:00+01:00","id":"1","subject":"c d"}`)
	decodetest.Equal(t, []time.Time{got.Records[0].Time, got.Records[1].Time}, []time.Time{at("2026-03-01T10:00:00.123Z"), at("2026-03-01T09:00:00Z")})
	decodetest.Equal(t, check(httpProxy, `{"id":"1","subject":"two\r\n#lines"}`, `{"id":"2","subject":"b"}`).Lines(), []int64{4, 6})
	check("#Fields: a,b\n1,\"x\n2,y\n3,\"z\"\n", `{"a":"1","b":"\"x"}`, `{"a":"2","b":"y"}`, `{"a":"3","b":"z"}`)
	got = check(firewall, `{"date":"2026-03-01","time":"10:00:00","action":"DROP"}`)
	decodetest.Equal(t, []time.Time{got.Records[0].Time, got.Records[0].Clock}, []time.Time{{}, at("2026-03-01T10:00:00Z")})
	check(proxy, `{"date":"2026-03-01","time":"10:00","agent":"a b","path":"C:\\x"}`, `{"date":"2026-03-01","time":"10:00:00","agent":"-","path":""}`)
}

func TestRowsThatDoNotFit(t *testing.T) {
	check := decodetest.Checker(t, "", opts)
	check("#Fields: a b a\n1 2 3 4\n1\n- - -\n\"x y\" 3\n\"x 2 3\n\xff 2 3\n",
		`~{"a":"1","b":"2","a_2":"3","extra":["4"]}`, `~{"a":"1"}`, "{}", `{"a":"\"x","b":"y\"","a_2":"3"}`, `{"a":"\"x","b":"2","a_2":"3"}`, "!set encoding")
	for _, clock := range []string{"2026-02-30 10:00:00", "2026-03-01 24:00:00", "2026-03-01 10:60:00", "2026-03-01 10", "- -"} {
		got := decodetest.Read(t, decodetest.Input("", []byte("#Fields: date time\n"+clock)), opts, event.Position{})
		if rec := got.Records[0]; rec.Mark != format.MarkNoTime || !rec.Time.IsZero() {
			t.Errorf("%s gave %v, marked %q", clock, rec.Time, rec.Mark)
		}
	}
	check("#Version: 1.0\n2026-03-01 200\n", decodetest.Fault("line 2 is a row, but no #Fields"))
	check("#Fields: \xe4\n1\n", decodetest.Fault("set encoding"))
	check("#Fields:"+strings.Repeat(" a", 20_000)+"\n1\n", decodetest.Fault("over the limit"))
}

func TestContract(t *testing.T) {
	decodetest.Contract(t, opts, iis, cloudFront, exchange, httpProxy, firewall, proxy)
}

func FuzzW3C(f *testing.F) {
	decodetest.Fuzz(f, []decode.Options{opts}, iis, cloudFront, exchange, httpProxy, firewall, proxy)
}
