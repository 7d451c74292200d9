package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func checkEscaped(t *testing.T, text []byte) {
	t.Helper()
	out, valid := AppendEscaped([]byte(`"`), text)
	var got string
	if err := json.Unmarshal(append(out, '"'), &got); err != nil || !utf8.Valid(out) {
		t.Fatalf("%q became %q, which is no JSON: %v", text, out, err)
	}
	var spelled strings.Builder
	for rest := text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&spelled, `\x%02x`, rest[0])
		} else {
			spelled.WriteRune(r)
		}
		rest = rest[size:]
	}
	want := spelled.String()
	if got != want || valid != utf8.Valid(text) {
		t.Fatalf("%q came back as %q, valid %v", text, got, valid)
	}
	if repaired := AppendRepaired(nil, text); string(repaired) != want {
		t.Fatalf("%q was repaired to %q", text, repaired)
	}
}

func TestEveryByteIsEscapedAtEveryPlace(t *testing.T) {
	for _, size := range []int{1, 7, 8, 15, 16, 17, 41} {
		for at := range size {
			for c := range 256 {
				text := bytes.Repeat([]byte("#"), size)
				text[at] = byte(c)
				checkEscaped(t, text)
			}
		}
	}
}

func TestAppendQuoted(t *testing.T) {
	got := string(AppendQuoted([]byte("x"), "<é>\t\"\\\r\n\x00\xff"))
	if want := `x"<é>\t\"\\\r\n\u0000\\xff"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestClipCutsNoCharacter(t *testing.T) {
	for text, want := range map[string]string{"abcé": "abcé", "abcdé": "abcd", "a😀😀": "a😀", "ab😀": "ab", "a\xfcb": `a\xfc`} {
		if got := Clip(text, 5); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func FuzzAppendEscaped(f *testing.F) {
	for _, seed := range []string{"", "\"", "\\]\"#\x1f !", "日本語\xe6\x97", "M\xfcller \uFFFD", "\x01\x02"} {
		f.Add([]byte(strings.Repeat(seed, 19)))
	}
	f.Fuzz(checkEscaped)
}
