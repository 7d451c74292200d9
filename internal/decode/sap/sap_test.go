package sap_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
)

func TestSAP(t *testing.T) {
	sized := func(recordBytes int) func(string, ...string) decodetest.Result {
		return decodetest.Checker(t, "", decode.Options{Mode: "sap", Keys: strings.TrimPrefix(fmt.Sprintf(`{"recordBytes":%d}`, recordBytes), `{"recordBytes":0}`)})
	}
	check := sized(0)
	const user = "JÖ😀\u2020\u0120"
	for _, order := range []string{"UTF-16LE", "UTF-16BE"} {
		data := decodetest.Encoded(t, order, decodetest.SAPRecord(user)+decodetest.SAPRecord(""))
		got := sized(400)(data, decodetest.SAPJSON(user), decodetest.SAPJSON(""))
		decodetest.Equal(t, got.Lines(), []int64{1, 2})
		decodetest.Equal(t, got.Records[0].Clock, time.Date(2026, 3, 1, 12, 34, 56, 0, time.UTC))
		check(decodetest.Encoded(t, order, "\uFEFF")+data, decodetest.SAPJSON(user), decodetest.SAPJSON(""))
		check(data[:799], decodetest.Fault("not a multiple of recordBytes"))
		check(decodetest.Gzipped(data[:799]), decodetest.SAPJSON(user), decodetest.Fault("not a multiple of recordBytes"))
		sized(200)(data, decodetest.Fault("have 400 bytes"))
		sized(360)(data, decodetest.Fault("have 400 bytes"))
	}

	// Records with nothing to escape take a shorter way.
	plain := strings.NewReplacer(`"0"&\P`, "0&P   ", `\"0\"&\\P`, "0&P")
	for _, name := range []string{"UTF-16LE", "UTF-16BE"} {
		for _, user := range []string{" A B", "TWELVE_CHARS", "Ö", "\u0141", "\u4100"} {
			check(decodetest.Encoded(t, name, plain.Replace(decodetest.SAPRecord(user))), plain.Replace(decodetest.SAPJSON(user)))
		}
	}
	check(plain.Replace(decodetest.SAPRecord("A")), plain.Replace(decodetest.SAPJSON("A")))

	sized(200)(decodetest.SAPRecord("A")+decodetest.SAPRecord("B"), decodetest.SAPJSON("A"), decodetest.SAPJSON("B"))
	decodetest.Equal(t, check(decodetest.SAPRecord("A"), decodetest.SAPJSON("A")).Resolved.Keys, `{"recordBytes":200}`)
	sized(400)(decodetest.SAPRecord("A")+decodetest.SAPRecord("B"), decodetest.Fault("have 200 bytes"))
	latin := decodetest.Encoded(t, "latin1", decodetest.SAPRecord("JÖRG"))
	check(latin, "!set encoding")
	decodetest.Checker(t, "", decode.Options{Mode: "sap", Encoding: "latin1"})(latin, decodetest.SAPJSON("JÖRG"))

	short, shortJSON := decodetest.SAPRecord("A")[:180], strings.Replace(decodetest.SAPJSON("A"), `,"terminal":"host-1"`, "", 1)
	sized(180)(short, shortJSON)
	check(short+short, shortJSON, shortJSON)
	sized(360)(decodetest.Encoded(t, "UTF-16BE", short+short), shortJSON, shortJSON)
	sized(200)(strings.Repeat(short, 10), decodetest.Fault("have 180 bytes"))

	check(decodetest.SAPRecord("A")+strings.Repeat("?", 200)+decodetest.SAPRecord("B"), decodetest.SAPJSON("A"), "!does not start like", decodetest.SAPJSON("B"))
	check(decodetest.SAPRecord("A")+decodetest.SAPRecord("B")[1:]+" ", decodetest.SAPJSON("A"), "!does not start like")
	check(decodetest.SAPRecord("A")+"\n", decodetest.Fault("line ends"))
	check(decodetest.Encoded(t, "UTF-16BE", short+"\r\n"+short+"\r\n"), decodetest.Fault("line ends"))
	noDay := strings.NewReplacer("20260301", "20260230")
	decodetest.Equal(t, check(noDay.Replace(decodetest.SAPRecord("A")), noDay.Replace(decodetest.SAPJSON("A"))).Records[0].Clock, time.Time{})
	check(decodetest.Encoded(t, "UTF-16LE", "SAL_SAP_20260301"), decodetest.Fault("NetWeaver 7.50"))
	check(strings.Repeat("text\n", 80), decodetest.Fault("does not start with a SAP audit record"))
}

func FuzzSAP(f *testing.F) {
	two := decodetest.SAPRecord("A") + decodetest.SAPRecord("B")
	decodetest.Fuzz(f, []decode.Options{{Mode: "sap"}, {Mode: "sap", Keys: `{"recordBytes":180}`}, {Mode: "sap", Encoding: "Shift_JIS"}},
		two, two[:180]+two[:180], decodetest.Encoded(f, "UTF-16LE", two), decodetest.Encoded(f, "UTF-16BE", two))
}

func TestContract(t *testing.T) {
	decodetest.Contract(t, decode.Options{Mode: "sap"}, decodetest.SAPRecord("A")+decodetest.SAPRecord("B"))
}
