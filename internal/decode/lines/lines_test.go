package lines_test

import (
	"strings"
	"testing"

	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/decode/decodetest"
)

func TestLines(t *testing.T) {
	check := decodetest.Checker(t, "", decode.Options{})
	long := strings.Repeat("x", 70<<10)
	check("a\n"+long+"\nb", "a", long, "b")
	got := check("a  \r\n\n \t\r\n  b\t\r\r\nc \n\x1a", "a", "  b\t", "c")
	decodetest.Equal(t, got.Lines(), []int64{1, 4, 5})
	decodetest.Equal(t, check("a\rb\r\rc", "a", "b", "c").Lines(), []int64{1, 2, 4})
	check("10%\r100%\ndone\n", "10%\r100%", "done")
	check("\x1b[1mbold\x1b[0m\n8=FIX\x019=1\x01\n", "\x1b[1mbold\x1b[0m", "8=FIX\x019=1\x01")
	check("M\xfcller\n", "M\xfcller")

	decodetest.Checker(t, "", decode.Options{Keys: `{"delimiter":"\u003c\u003e"}`})("a<>b\nc<><<>d\n", "a", "b\nc", "<", "d")
	decodetest.Checker(t, "", decode.Options{Keys: `{"delimiter":"\u0000"}`})("a\x00b\x00", "a", "b")

	check = decodetest.Checker(t, "", decode.Options{PreambleLines: new(2)})
	decodetest.Equal(t, check("title\n\na\n", "a").Lines(), []int64{3})
	check("title")
}

func TestBlocks(t *testing.T) {
	const trace = "ERROR boom\n\tat a\n\n\tat b"
	for _, opts := range []decode.Options{{Mode: "block", Keys: `{"beginsWith":"^[A-Z]+ "}`}, {Mode: "block", Keys: `{"continuesWith":"^\\s"}`}} {
		check := decodetest.Checker(t, "", opts)
		decodetest.Equal(t, check("\nINFO up\n\n"+trace+"\n\n", "INFO up", trace).Lines(), []int64{1, 2})
		check(strings.ReplaceAll(trace, "\n", " \r\n"), trace)
		check(" left over\n from before\nINFO \nINFO b", " left over\n from before", "INFO", "INFO b")
	}
}

func TestText(t *testing.T) {
	check := decodetest.Checker(t, "", decode.Options{Mode: "text"})
	check("\uFEFF[main]\r\nkey = value \r\n", "[main]\r\nkey = value \r\n")
	check(" \n\n")
}

func FuzzLines(f *testing.F) {
	decodetest.Fuzz(f, []decode.Options{
		{}, {PreambleLines: new(1), Keys: `{"delimiter":"aab"}`}, {Encoding: "UTF-16BE"}, {Encoding: "Shift_JIS"}, {Encoding: "Big5"},
		{Encoding: "UTF-32LE"}, {Mode: "block", Keys: `{"continuesWith":"^\\s"}`}, {Mode: "text"},
	}, "a \r\n\n b\naaabc", "\xff\xfea\x00\n\x00\x3d\xd8\x00\xde\n\x00", "a\rb\r", "a line\x00\x00\x00\x00\x00b\n\x00\x00\x00\x00c", "\x95\x5c\n\x88\x62\n")
}

func TestContract(t *testing.T) {
	decodetest.Contract(t, decode.Options{}, "a\r\n\né\nc")
	decodetest.Contract(t, decode.Options{Mode: "block", Keys: `{"beginsWith":"^a"}`}, "a\n b\na\n c\n")
	decodetest.Contract(t, decode.Options{Mode: "text"}, "a\nb")
}
