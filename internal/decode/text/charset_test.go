package text_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
	"github.com/snapship/snapship/internal/decode/text"
	"github.com/snapship/snapship/internal/event"
)

func TestEncodings(t *testing.T) {
	const line = "a\u010Ab 😀 c"
	for _, name := range []string{"UTF-8", "UTF-16LE", "UTF-16BE"} {
		decodetest.Checker(t, "", decode.Options{Encoding: name})(decodetest.Encoded(t, name, line+"\r\nd"), line, "d")
		// A byte order mark needs no setting, and beats one.
		marked := decodetest.Encoded(t, name, "\uFEFF"+line+"\nd")
		decodetest.Checker(t, "", decode.Options{})(marked, line, "d")
		decodetest.Checker(t, "", decode.Options{Encoding: "Windows-1252"})(marked, line, "d")
	}
	check := func(name, data string, want ...string) {
		t.Helper()
		decodetest.Checker(t, "", decode.Options{Encoding: name})(data, want...)
	}
	check("Windows-1252", "M\xfcller \x80", "Müller €")
	check("latin1", "M\xfcller", "Müller")
	check("cp850", "M\x81ller", "Müller")
	check("IBM037", "\xc1\x25\xc2", "A", "B")
	check("Shift_JIS", "\x95\x5c\n\x95", "表", "!set encoding")
	check("ISO-2022-JP", "\x1b$BF|K\\\x1b(B\na", "日本", "a")
	check("UTF-16LE", "\xe5\x65\x2c\x67\x9e\x8a", "日本語")
	check("UTF-32LE", "\xff\xfe\x00\x00a\x00\x00\x00", "a")
	check("UTF-16LE", "a\x00\x00\xd8\n\x00b\x00", "!set encoding", "b")
}

func TestUTF16AgreesWithXText(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 200 {
		c, _ := text.Named(pick("UTF-16LE", "UTF-16BE"))
		var parts []string
		for range random.IntN(30) {
			part, _ := c.NewEncoder().String(pick("a", "Müller", "表😀", strings.Repeat("ascii", random.IntN(20)), "\u0100", "\u0080"))
			parts = append(parts, part, pick("", "", "", "\xd8\xd8", "\xdc\xdc"))
		}
		data := strings.Join(parts, "") + pick("", "a")
		want, _ := c.NewDecoder().String(data)
		decoder, _ := c.Decoder(nil)
		got, _, err := transform.String(decoder, data)
		if err != nil || got != want {
			t.Fatalf("%q: got %q, %v, want %q", data, got, err, want)
		}
	}
}

func TestEveryCodePageHasAName(t *testing.T) {
	for _, e := range charmap.All {
		if name, err := ianaindex.IANA.Name(e); err == nil {
			decodetest.Checker(t, "", decode.Options{Encoding: name})(decodetest.Encoded(t, name, "some text\nand more"), "some text", "and more")
		}
	}
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	check := decodetest.Checker(t, "", decode.Options{})
	check(decodetest.Zipped(t, "[Content_Types].xml", "<Types/>", "xl/workbook.xml", "<workbook/>"), decodetest.Fault("xlsx"))
	check("%PDF-1.7\n", decodetest.Fault("PDF"))
	check(decodetest.Gzipped("PAR1\x15\x04"), decodetest.Fault("Parquet"))
	check("PAR1,PAR2\n", "PAR1,PAR2")
	check(strings.Repeat("pts/0\x00\x00\x00\x00\x00\x00root\x00\x00\x00\x00\x00\x00", 9), decodetest.Fault("not UTF-8 text"))
	check("a line with one stray \x00 in it\n", "a line with one stray \x00 in it")
	check("\xff\xfe\x00\x00a\x00\x00\x00", decodetest.Fault("encoding"))
	binary := make([]byte, 2000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary)
	check(string(binary), decodetest.Fault("not UTF-8 text"))
	for _, text := range []string{"a,b\n1,2\n", "привет, мир\n", "日志文件已成功上传\n文件已经删除\n"} {
		check(decodetest.Encoded(t, "UTF-16LE", text), decodetest.Fault("encoding"))
		check(decodetest.Encoded(t, "UTF-16BE", text), decodetest.Fault("encoding"))
		wrong := decodetest.Checker(t, "", decode.Options{Encoding: "UTF-16LE"})
		wrong(text, decodetest.Fault("check encoding"))
		wrong(decodetest.Encoded(t, "UTF-16BE", text), decodetest.Fault("check encoding"))
	}
}

func TestOnlyInvalidBytesRejectARecord(t *testing.T) {
	for name, bad := range map[string]string{
		"UTF-8": "\xfc", "UTF-16LE": "\x00\xdc", "UTF-16BE": "\xdc\x00", "UTF-32LE": "\x00\x00\xff\xfd", "UTF-32BE": "\xfd\xff\x00\x00", "GB18030": "\xff",
	} {
		check := func(opts decode.Options, text string, want ...string) {
			t.Helper()
			opts.Encoding = name
			parts := strings.Split(text, "BAD")
			data, bom := "", decodetest.Encoded(t, name, "")
			for _, part := range parts {
				data += bad + strings.TrimPrefix(decodetest.Encoded(t, name, part), bom)
			}
			decodetest.Checker(t, "", opts)(data[len(bad):], want...)
		}
		if name != "UTF-8" {
			check(decode.Options{}, "\uFFFD a \uFFFD\n\uFFFDBAD\uFFFD\n\uFFFD", "\uFFFD a \uFFFD", "!set encoding", "\uFFFD")
			check(decode.Options{Mode: "text"}, "aBAD", "!set encoding")
		}
		check(withHeader, "\uFFFD,b\n1,BAD\n\uFFFD,2", "!set encoding", "{\"\uFFFD\":\"\uFFFD\",\"b\":\"2\"}")
		check(withHeader, "aBAD,b\n1,2", decodetest.Fault("set encoding"))
		check(decode.Options{Mode: "csv"}, "1,BAD\n2,\uFFFD", "!set encoding", "2,\uFFFD")
		check(decode.Options{Mode: "json"}, "[{\"a\":\"BAD\"},\"BAD\",\"\uFFFD\"]", "!set encoding", "!set encoding", "\uFFFD")
		check(decode.Options{Mode: "xml", Keys: `{"record":"r"}`}, "<t>BAD<r>\uFFFD</r><r a='BAD'/><r>BAD</r><r>é</r></t>", "\uFFFD", "!set encoding", "!set encoding", "é")
	}
	// UTF-8 lines keep their bytes, for the encoder to write as \xNN.
	decodetest.Checker(t, "", decode.Options{Mode: "text"})("M\xfcller", "M\xfcller")
}

func TestRowsUnderAnInvalidHeaderKeepTheirNumbers(t *testing.T) {
	const data = "\xe4,b\n1,2\n3,4\n"
	decodetest.Checker(t, "", withHeader)(decodetest.Zipped(t, "a", data, "b", "c\n5"), "a: !the header has bytes", "a: !the header has bytes", `b: {"c":"5"}`)
	got := decodetest.Read(t, decodetest.Input("", []byte(decodetest.Gzipped(data))), withHeader, event.Position{Records: 1})
	got.Want(t, "!the header has bytes")
	stored := event.Position{Offset: 8, Records: 1, Lines: 2, Head: []byte(`{"v":1,"delimiter":",","columns":["\ufffd","b"],"flawed":true}`)}
	decodetest.Read(t, decodetest.Input("", []byte(data)), withHeader, stored).Want(t, "!the header has bytes")
}

var withHeader = decode.Options{Mode: "csv", Keys: `{"header":true}`}

func TestCodePages(t *testing.T) {
	for page, name := range map[string]string{
		"cp932": "Shift_JIS", "CP936": "GBK", "cp949": "EUC-KR", "cp950": "Big5", "cp874": "windows-874", "cp858": "IBM00858", "cp1047": "IBM1047",
		"cp37": "IBM037", "ibm-1140": "IBM01140", "cp-437": "IBM437", "cp1251": "windows-1251", "cp28605": "ISO-8859-15", "cp20866": "KOI8-R",
		"cp10000": "macintosh", "cp65001": "UTF-8", "cp1201": "UTF-16BE", "cp54936": "GB18030", "cp50220": "ISO-2022-JP",
	} {
		got, err := text.Named(page)
		if want, _ := text.Named(name); err != nil || got.Encoding != want.Encoding || got.Unit != want.Unit {
			t.Errorf("%s is %v, %v", page, got.Encoding, err)
		}
	}
	for _, unknown := range []string{"cp500", "932", "cp", "cp28590"} {
		if _, err := text.Named(unknown); err == nil {
			t.Errorf("%s was accepted", unknown)
		}
	}
}
