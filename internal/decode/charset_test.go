package decode

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"

	"github.com/snapship/snapship/internal/event"
)

// encoded writes text in the named encoding, with a substitute for what that lacks.
func encoded(t failer, name, text string) string {
	t.Helper()
	c, err := charsetNamed(name)
	if err == nil {
		text, err = encoding.ReplaceUnsupported(c.NewEncoder()).String(text)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return text
}

func TestEncodings(t *testing.T) {
	const line = "a\u010Ab 😀 c"
	for _, name := range []string{"UTF-8", "UTF-16LE", "UTF-16BE"} {
		checker(t, "", Options{Encoding: name})(encoded(t, name, line+"\r\nd"), line, "d")
		// A byte order mark needs no setting, and beats one.
		marked := encoded(t, name, "\uFEFF"+line+"\nd")
		checker(t, "", Options{})(marked, line, "d")
		checker(t, "", Options{Encoding: "Windows-1252"})(marked, line, "d")
	}
	check := func(name, data string, want ...string) {
		t.Helper()
		checker(t, "", Options{Encoding: name})(data, want...)
	}
	check("Windows-1252", "M\xfcller \x80", "Müller €")
	check("latin1", "M\xfcller", "Müller")
	check("cp850", "M\x81ller", "Müller")
	check("IBM037", "\xc1\x25\xc2", "A", "B")
	check("Shift_JIS", "\x95\x5c\n\x95", "表", badBytes)
	check("ISO-2022-JP", "\x1b$BF|K\\\x1b(B\na", "日本", "a")
	check("UTF-16LE", "\xe5\x65\x2c\x67\x9e\x8a", "日本語")
	check("UTF-32LE", "\xff\xfe\x00\x00a\x00\x00\x00", "a")
	check("UTF-16LE", "a\x00\x00\xd8\n\x00b\x00", badBytes, "b")
}

func TestUTF16AgreesWithXText(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(16, 0))}
	for range 200 {
		c, _ := charsetNamed(g.pick("UTF-16LE", "UTF-16BE"))
		data := g.repeat(g.IntN(30), func() string {
			text, _ := c.NewEncoder().String(g.pick(g.words(), strings.Repeat("ascii", g.IntN(20)), "\u0100", "\u0080"))
			return text + g.pick("", "", "", "\xd8\xd8", "\xdc\xdc")
		}) + g.pick("", "a")
		want, _ := c.NewDecoder().String(data)
		decoder, _ := c.decoder(nil)
		got, _, err := transform.String(decoder, data)
		if err != nil || got != want {
			t.Fatalf("%q: got %q, %v, want %q", data, got, err, want)
		}
	}
}

func TestEveryCodePageHasAName(t *testing.T) {
	for _, e := range charmap.All {
		if name, err := ianaindex.IANA.Name(e); err == nil {
			checker(t, "", Options{Encoding: name})(encoded(t, name, "some text\nand more"), "some text", "and more")
		}
	}
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	check := checker(t, "", Options{})
	check(zipped(t, "[Content_Types].xml", "<Types/>", "xl/workbook.xml", "<workbook/>"), fault("xlsx"))
	check("%PDF-1.7\n", fault("PDF"))
	check(gzipped("PAR1\x15\x04"), fault("Parquet"))
	check("PAR1,PAR2\n", "PAR1,PAR2")
	check(strings.Repeat("\x00", 900)+"a\n", fault("encoding"))
	check("a line with one stray \x00 in it\n", "a line with one stray \x00 in it")
	check("\xff\xfe\x00\x00a\x00\x00\x00", fault("encoding"))
	binary := make([]byte, 2000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary)
	check(string(binary), fault("not UTF-8 text"))
	for _, text := range []string{"a,b\n1,2\n", "привет, мир\n", "日志文件已成功上传\n文件已经删除\n"} {
		check(encoded(t, "UTF-16LE", text), fault("encoding"))
		check(encoded(t, "UTF-16BE", text), fault("encoding"))
		wrong := checker(t, "", Options{Encoding: "UTF-16LE"})
		wrong(text, fault("check encoding"))
		wrong(encoded(t, "UTF-16BE", text), fault("check encoding"))
	}
}

const badBytes = "!" + rejectEncoding

func TestOnlyInvalidBytesRejectARecord(t *testing.T) {
	for name, bad := range map[string]string{
		"UTF-8": "\xfc", "UTF-16LE": "\x00\xdc", "UTF-16BE": "\xdc\x00", "UTF-32LE": "\x00\x00\xff\xfd", "UTF-32BE": "\xfd\xff\x00\x00", "GB18030": "\xff",
	} {
		check := func(opts Options, text string, want ...string) {
			t.Helper()
			opts.Encoding = name
			parts := strings.Split(text, "BAD")
			data, bom := "", encoded(t, name, "")
			for _, part := range parts {
				data += bad + strings.TrimPrefix(encoded(t, name, part), bom)
			}
			checker(t, "", opts)(data[len(bad):], want...)
		}
		if name != "UTF-8" {
			check(Options{}, "\uFFFD a \uFFFD\n\uFFFDBAD\uFFFD\n\uFFFD", "\uFFFD a \uFFFD", badBytes, "\uFFFD")
			check(Options{Mode: Text}, "aBAD", badBytes)
		}
		check(withHeader, "\uFFFD,b\n1,BAD\n\uFFFD,2", badBytes, "{\"\uFFFD\":\"\uFFFD\",\"b\":\"2\"}")
		check(withHeader, "aBAD,b\n1,2", fault("set encoding"))
		check(Options{Mode: CSV}, "1,BAD\n2,\uFFFD", badBytes, "2,\uFFFD")
		check(Options{Mode: JSON}, "[{\"a\":\"BAD\"},\"BAD\",\"\uFFFD\"]", badBytes, badBytes, "\uFFFD")
		check(Options{Mode: XML, Record: "r"}, "<t>BAD<r>\uFFFD</r><r a='BAD'/><r>BAD</r><r>é</r></t>", "\uFFFD", badBytes, badBytes, "é")
	}
	// UTF-8 lines keep their bytes, for the encoder to write as \xNN.
	checker(t, "", Options{Mode: Text})("M\xfcller", "M\xfcller")
}

func TestRowsUnderAnInvalidHeaderKeepTheirNumbers(t *testing.T) {
	const data = "\xe4,b\n1,2\n3,4\n"
	checker(t, "", withHeader)(zipped(t, "a", data, "b", "c\n5"), "a: !"+rejectHeader, "a: !"+rejectHeader, `b: {"c":"5"}`)
	got := read(t, input("", []byte(gzipped(data))), withHeader, event.Position{Records: 1})
	equal(t, got.summary(), []string{"!" + rejectHeader})
	stored := event.Position{Offset: 8, Records: 1, Lines: 2, Head: []byte(`{"v":1,"delimiter":",","columns":["\ufffd","b"],"flawed":true}`)}
	equal(t, read(t, input("", []byte(data)), withHeader, stored).summary(), []string{"!" + rejectHeader})
}
