package redact

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// cardIssuers are the ranges of first four digits that payment cards have, with their lengths.
var cardIssuers = []struct {
	first, last string
	lengths     []int
}{
	{"4000", "4999", []int{13, 16, 19}},         // Visa
	{"2200", "2204", []int{16, 17, 18, 19}},     // Mir
	{"2221", "2720", []int{16}},                 // Mastercard
	{"5000", "6999", []int{16, 17, 18, 19}},     // Mastercard, Maestro, Discover, UnionPay, RuPay
	{"3400", "3499", []int{15}},                 // American Express
	{"3700", "3799", []int{15}},                 // American Express
	{"3528", "3589", []int{16, 17, 18, 19}},     // JCB
	{"3000", "3059", []int{14, 16, 17, 18, 19}}, // Diners Club
	{"3600", "3699", []int{14, 16, 17, 18, 19}}, // Diners Club
	{"3800", "3999", []int{14, 16, 17, 18, 19}}, // Diners Club
}

// nextCard takes the digits in one piece, or in groups with a space or a hyphen between them.
func nextCard(text string, from int) (start, end int) {
	for start = from; start+shortestCard <= len(text); start++ {
		if !isDigit(text[start+3]) { // then no four digits start up to there
			start += 3
			continue
		}
		run := skip(text, start, isDigit)
		if run-start < 4 {
			start = run
			continue
		}
		// The run may begin with the digits of an escape, as in %20.
		for at := start; at < min(run, start+5); at++ {
			fraction := byteAt(text, at-1) == '.' && isDigit(byteAt(text, at-2))
			if !startsWord(text, at) || fraction {
				continue
			}
			if end = cardEnd(text, at); end > 0 {
				return at, end
			}
		}
		start = run
	}
	return 0, 0
}

// cardEnd returns the end of the longest card number that starts at start, or 0.
func cardEnd(text string, start int) (end int) {
	const most = 19
	digits := make([]byte, 0, most)
	// Programs join 64-bit ids to a name, as in blk_-4980916519894289629. Few cards are that long.
	before := byteAt(text, start-1)
	joined := before == '_' || before == '-'
	for at := start; ; {
		next := skip(text[:min(len(text), at+most+1)], at, isDigit)
		if next-at < 3 || at > start && next-at > 6 || len(digits)+next-at > most {
			return end
		}
		digits = append(digits, text[at:next]...)
		if !isLetter(byteAt(text, next)) && (len(digits) <= 16 || !joined) && isCard(digits) {
			end = next
		}
		gap := gapAt(text, next)
		if gap == 0 || next-at > 6 {
			return end
		}
		at = next + gap
	}
}

// gapAt returns the size of what parts two groups. Spreadsheets and web pages write spaces that do not break.
func gapAt(text string, at int) int {
	c, size := utf8.DecodeRuneInString(text[at:])
	if c == '-' || unicode.Is(unicode.Zs, c) {
		return size
	}
	return 0
}

func isCard(digits []byte) bool {
	for _, issuer := range cardIssuers {
		if slices.Contains(issuer.lengths, len(digits)) && issuer.first <= string(digits[:4]) && string(digits[:4]) <= issuer.last {
			return passesLuhn(digits)
		}
	}
	return false
}

func passesLuhn(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		n := int(c - '0')
		if (len(digits)-i)%2 == 0 {
			n = n*2%10 + n/5
		}
		sum += n
	}
	return sum%10 == 0
}

// ibanLengths has the countries of the IBAN registry, each with the length of its numbers.
const ibanLengths = " AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28" +
	" EE20 EG29 ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30" +
	" KZ20 LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29" +
	" PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30"

// nextIBAN takes either letter case, and a space or a hyphen after each four characters.
func nextIBAN(text string, from int) (start, end int) {
	for start = from; start+shortestIBAN <= len(text); start++ {
		if !isDigit(text[start+3]) {
			start++ // nor is it the first check digit
			continue
		}
		if !isLetter(text[start+1]) || !isDigit(text[start+2]) || !isLetter(text[start]) {
			continue
		}
		if !startsWord(text, start) && !strings.HasSuffix(text[:start], "IBAN") {
			continue
		}
		if end = ibanEnd(text, start); end > 0 {
			return start, end
		}
	}
	return 0, 0
}

func ibanEnd(text string, start int) int {
	country := strings.Index(ibanLengths, string([]byte{text[start] &^ 0x20, text[start+1] &^ 0x20}))
	if country < 0 {
		return 0
	}
	length := int(ibanLengths[country+2]-'0')*10 + int(ibanLengths[country+3]-'0')
	rest, at := 0, start+4
	for n := 4; n < length; n, at = n+1, at+1 {
		if n%4 == 0 {
			at += gapAt(text, at)
		}
		if !isAlnum(byteAt(text, at)) {
			return 0
		}
		rest = mod97(rest, text[at])
	}
	for _, c := range []byte(text[start : start+4]) {
		rest = mod97(rest, c)
	}
	if rest != 1 || isAlnum(byteAt(text, at)) {
		return 0
	}
	return at
}

// mod97 adds a character to the remainder, with the letters as 10 to 35.
func mod97(rest int, c byte) int {
	if isDigit(c) {
		return (rest*10 + int(c-'0')) % 97
	}
	return (rest*100 + int((c|0x20)-'a') + 10) % 97
}
