package decode

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func sapRecord(user string) string {
	user += strings.Repeat(" ", 12-len(utf16.Encode([]rune(user))))
	return fmt.Sprintf("2AU120260301123456001234500007D7term    %s%-20s%-40s1002%-64s%-20s", user, "SE16", "SAPLSMTR", `A&"0"&\P`, "host-1")
}

func sapJSON(user string) string {
	return `{"version":"2","message_id":"AU1","timestamp":"20260301123456","os_pid":"0012345","sap_pid":"00007",` +
		`"logon_type":"D","sap_pid_hex":"7","username":"` + user + `","transaction":"SE16","report":"SAPLSMTR",` +
		`"mandant":"100","session_id":"2","parameters":"A&\"0\"&\\P","terminal":"host-1"}`
}

func TestSAP(t *testing.T) {
	sized := func(recordBytes int) func(string, ...string) result {
		return checker(t, "", Options{Mode: SAP, RecordBytes: recordBytes})
	}
	check := sized(0)
	const user = "JÖ😀\u2020\u0120"
	for _, order := range []string{"UTF-16LE", "UTF-16BE"} {
		data := encoded(t, order, sapRecord(user)+sapRecord(""))
		got := sized(400)(data, sapJSON(user), sapJSON(""))
		equal(t, got.lines(), []int64{1, 2})
		equal(t, got.records[0].Clock, time.Date(2026, 3, 1, 12, 34, 56, 0, time.UTC))
		check(encoded(t, order, "\uFEFF")+data, sapJSON(user), sapJSON(""))
		check(data[:799], fault("not a multiple of recordBytes"))
		check(gzipped(data[:799]), sapJSON(user), fault("not a multiple of recordBytes"))
		sized(200)(data, fault("have 400 bytes"))
		sized(360)(data, fault("have 400 bytes"))
	}

	// Records with nothing to escape take a shorter way.
	plain := strings.NewReplacer(`"0"&\P`, "0&P   ", `\"0\"&\\P`, "0&P")
	for _, name := range []string{"UTF-16LE", "UTF-16BE"} {
		for _, user := range []string{" A B", "TWELVE_CHARS", "Ö", "\u0141", "\u4100"} {
			check(encoded(t, name, plain.Replace(sapRecord(user))), plain.Replace(sapJSON(user)))
		}
	}
	check(plain.Replace(sapRecord("A")), plain.Replace(sapJSON("A")))

	sized(200)(sapRecord("A")+sapRecord("B"), sapJSON("A"), sapJSON("B"))
	equal(t, check(sapRecord("A"), sapJSON("A")).resolved.RecordBytes, 200)
	sized(400)(sapRecord("A")+sapRecord("B"), fault("have 200 bytes"))
	latin := encoded(t, "latin1", sapRecord("JÖRG"))
	check(latin, badBytes)
	checker(t, "", Options{Mode: SAP, Encoding: "latin1"})(latin, sapJSON("JÖRG"))

	short, shortJSON := sapRecord("A")[:180], strings.Replace(sapJSON("A"), `,"terminal":"host-1"`, "", 1)
	sized(180)(short, shortJSON)
	check(short+short, shortJSON, shortJSON)
	sized(360)(encoded(t, "UTF-16BE", short+short), shortJSON, shortJSON)
	sized(200)(strings.Repeat(short, 10), fault("have 180 bytes"))

	check(sapRecord("A")+strings.Repeat("?", 200)+sapRecord("B"), sapJSON("A"), "!"+rejectSAP, sapJSON("B"))
	check(sapRecord("A")+sapRecord("B")[1:]+" ", sapJSON("A"), "!"+rejectSAP)
	check(sapRecord("A")+"\n", fault("line ends"))
	check(encoded(t, "UTF-16BE", short+"\r\n"+short+"\r\n"), fault("line ends"))
	noDay := strings.NewReplacer("20260301", "20260230")
	equal(t, check(noDay.Replace(sapRecord("A")), noDay.Replace(sapJSON("A"))).records[0].Clock, time.Time{})
	check(encoded(t, "UTF-16LE", "SAL_SAP_20260301"), fault("NetWeaver 7.50"))
	check(strings.Repeat("text\n", 80), fault("does not start with a SAP audit record"))
}
