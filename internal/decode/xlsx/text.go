package xlsx

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/snapship/snapship/internal/decode/xmltoken"
)

// appendRichText appends the string whose element r has just opened. It joins the runs,
// and leaves out phonetic readings.
func appendRichText(out []byte, r *xmltoken.Reader) ([]byte, error) {
	for depth, from := r.Depth(), len(out); r.Depth() >= depth; {
		kind, err := r.Next()
		switch {
		case kind != xmltoken.Start || err != nil:
		case string(r.Name) == "t":
			out, err = appendString(out, r)
		case string(r.Name) == "rPh":
			err = r.Skip()
		}
		if err == nil && len(out)-from > xmltoken.MaxToken {
			err = errLongRow
		}
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

// appendString appends the text of the element that r has just opened.
func appendString(out []byte, r *xmltoken.Reader) ([]byte, error) {
	from := len(out)
	out, err := r.AppendText(out)
	return out[:from+len(replaceEscapes(out[from:]))], err
}

// replaceEscapes replaces each _xHHHH_ in place.
func replaceEscapes(text []byte) []byte {
	first := bytes.Index(text, []byte("_x"))
	if first < 0 {
		return text
	}
	out, rest := text[:first], text[first:]
	for len(rest) > 0 {
		unit, after, escaped := cutEscape(rest)
		switch {
		case !escaped:
			out, rest = append(out, rest[0]), rest[1:]
		case !utf16.IsSurrogate(unit):
			out, rest = utf8.AppendRune(out, unit), after
		default:
			second, afterPair, _ := cutEscape(after)
			if pair := utf16.DecodeRune(unit, second); pair != utf8.RuneError {
				out, rest = utf8.AppendRune(out, pair), afterPair
			} else {
				out, rest = xmltoken.AppendSurrogate(out, unit), after
			}
		}
	}
	return out
}

func cutEscape(text []byte) (unit rune, rest []byte, ok bool) {
	const size = len("_x000D_")
	if len(text) < size || text[0] != '_' || text[1] != 'x' || text[size-1] != '_' {
		return 0, nil, false
	}
	n, err := strconv.ParseUint(string(text[2:size-1]), 16, 16)
	return rune(n), text[size:], err == nil
}
