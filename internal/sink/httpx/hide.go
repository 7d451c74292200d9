package httpx

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

const (
	// shortestSecret is the least that is hidden. To hide a header's "1" would only garble the text.
	shortestSecret = 5
	// pieceLength is how much of a longer secret is hidden wherever it stands: a server may cut one short.
	pieceLength = 8
	// maxLayers bounds the escapings, one inside another, that are undone.
	maxLayers = 8
)

// hide returns text with its escapes undone and *** in place of each secret, or piece of one.
func hide(text string, secrets []string) string {
	var forms []string
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "***")
			forms = append(forms, formsOf(secret)...)
		}
	}
	if len(forms) == 0 {
		return text
	}
	text = unescape(text)
	folded, hidden := fold(text), make([]bool, len(text))
	for _, form := range forms {
		form = fold(form)
		n := min(len(form), pieceLength)
		for at := 0; at+n <= len(folded); at++ {
			if strings.Contains(form, folded[at:at+n]) {
				for i := range n {
					hidden[at+i] = true
				}
			}
		}
	}
	var shown strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			shown.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			shown.WriteString("***")
		}
	}
	return shown.String()
}

// formsOf returns what a secret may look like once escapes are undone.
func formsOf(secret string) []string {
	forms := []string{secret, unescape(secret), hex.EncodeToString([]byte(secret))}
	for skipped := range 3 { // inside longer text, base64 may start at any of three places
		rest := secret[skipped:]
		if whole := len(rest) / 3 * 3; whole >= 6 || skipped == 0 {
			forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(rest)))
		}
	}
	return forms
}

// fold makes equal what encoders exchange: the case of letters, base64's two alphabets, a form's plus and space.
func fold(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		switch {
		case 'A' <= c && c <= 'Z':
			folded[i] += 'a' - 'A'
		case c == ' ' || c == '-':
			folded[i] = '+'
		case c == '_':
			folded[i] = '/'
		}
	}
	return string(folded)
}

var escapes = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|(?:%|\\x)[[:xdigit:]]{2}|\\[[:punct:]]`)

// unescape undoes the escapes of JSON, URLs, HTML and string literals.
func unescape(text string) string {
	for range maxLayers {
		plain := html.UnescapeString(escapes.ReplaceAllStringFunc(text, unescapeOne))
		if plain == text {
			break
		}
		text = plain
	}
	return text
}

func unescapeOne(escape string) string {
	if units := strings.Split(escape, `\u`); len(units) > 1 {
		var text []uint16
		for _, digits := range units[1:] {
			unit, _ := strconv.ParseUint(digits, 16, 16) // the pattern has checked them
			text = append(text, uint16(unit))
		}
		return string(utf16.Decode(text))
	}
	if len(escape) == 2 {
		return escape[1:]
	}
	decoded, _ := hex.DecodeString(escape[len(escape)-2:])
	return string(decoded)
}

// secretsIn returns the parts of a URL that may be credentials. Some services take
// their token as a long step of the path, and any redirect would repeat it.
func secretsIn(u *url.URL) []string {
	const shortestToken = 16
	steps := slices.DeleteFunc(strings.Split(u.Path+"/"+u.EscapedPath(), "/"), func(step string) bool { return len(step) < shortestToken })
	secrets := slices.Concat(append(slices.Collect(maps.Values(u.Query())), steps)...)
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		_, asWritten, _ := strings.Cut(pair, "=")
		secrets = append(secrets, asWritten)
	}
	return secrets
}

// proxySecrets returns the password of the proxy for target, in the forms in which it is sent.
func proxySecrets(proxyFor proxyFunc, target *url.URL) []string {
	proxy, _ := proxyFor(&http.Request{URL: target}) // each request reports an error
	if proxy == nil || proxy.User == nil {
		return nil
	}
	password, _ := proxy.User.Password()
	return []string{password, basicPair(proxy.User.Username(), password)}
}
