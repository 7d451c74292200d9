package text

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/decode/stream"
)

// looksLikeText judges the decoded head of a file by its control characters, in which binary
// data shows, and UTF-16 that was read as bytes.
func looksLikeText(head []byte, delimiter string) bool {
	// Tabs, line ends, terminal escapes and the separators of FIX, Hive and ASCII are text.
	const usual = "\x01\a\b\t\n\v\f\r\x1a\x1b\x1c\x1d\x1e\x1f"
	var odd, nul int
	for _, c := range head {
		if c < ' ' && strings.IndexByte(usual, c) < 0 && strings.IndexByte(delimiter, c) < 0 {
			odd++
			if c == 0 {
				nul++
			}
		}
	}
	return odd*10 <= len(head)*3 && (nul == 0 && odd*32 <= len(head) || validHead(head))
}

// wronglyWide recognises what becomes of UTF-8, or of the other byte order, when it is read
// as UTF-16: there is no ASCII left, not even a line feed.
func wronglyWide(head []byte, wasUTF8 bool) bool {
	ascii := slices.ContainsFunc(head, func(c byte) bool { return c < utf8.RuneSelf })
	return len(head) > 0 && !ascii && (wasUTF8 || bytes.ContainsRune(head, '\n'<<8))
}

// validHead allows for a head that ends within a character.
func validHead(head []byte) bool {
	return utf8.Valid(bytes.TrimRightFunc(head, func(r rune) bool { return r == utf8.RuneError && len(head) == stream.HeadSize }))
}
