package drop

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// Prefix starts the key of every object that a shipper writes.
	Prefix = "drops/"

	keyPrefix = Prefix + "v1/"
	maxKey    = 1024
	maxName   = 100
)

// HostPrefix starts every key of one host, and of no other.
func HostPrefix(host string) string { return keyPrefix + escape(host) + "/" }

// HeartbeatPrefix starts the key of every edge host's heartbeat.
const HeartbeatPrefix = "hosts/"

// HeartbeatKey is the key of a host's heartbeat.
func HeartbeatKey(host string) string { return HeartbeatPrefix + escape(host) }

// HeartbeatHost returns the host whose heartbeat has this key, or "".
func HeartbeatHost(key string) string {
	if host := unescape(strings.TrimPrefix(key, HeartbeatPrefix)); HeartbeatKey(host) == key {
		return host
	}
	return ""
}

// key ends in the file's name only for people who browse the bucket. The hash before
// that lets a host that may not read the bucket know what an existing object holds.
func (v Version) key(hash, suffix string) (string, error) {
	id := v.ID()
	name := []byte(cmp.Or(v.Path[strings.LastIndexAny(v.Path, `/\`)+1:], "_"))
	name = name[max(0, len(name)-maxName):]
	for i, c := range name {
		if !plain(c, i) {
			name[i] = '_'
		}
	}
	if hash != "" {
		name = fmt.Appendf(nil, "%.32s-%s", hash, name)
	}
	key := HostPrefix(id.Host) + escape(id.Source) + "/" + id.PathHash + "/" + id.Version + "/" + string(name) + suffix
	if _, _, err := ParseKey(key); err != nil || len(key) > maxKey {
		return "", fmt.Errorf("host %q and source %q make no valid object key: each must be short UTF-8 text", v.Host, v.Source)
	}
	return key, nil
}

var keyShape = regexp.MustCompile(`^` + keyPrefix + `([^/]+)/([^/]+)/([0-9a-f]{32})/` +
	`(s([A-Za-z0-9]+)_(\d+)_(\d+)|(-?\d+)_(\d+)(?:_([A-Za-z0-9-]+))?)/[^/]+$`)

// ParseKey reads the identity in an object's key. The Version is as much as a key
// tells: it lacks the path and, for a segment, the mtime.
func ParseKey(key string) (ID, Version, error) {
	if m := keyShape.FindStringSubmatch(key); m != nil {
		v := Version{Host: unescape(m[1]), Source: unescape(m[2]), Stream: m[5], Offset: number(m[6]), Revision: m[10]}
		if v.Stream != "" {
			v.Size = number(m[7]) - v.Offset
		} else {
			v.Modified, v.Size = time.Unix(0, number(m[8])).UTC(), number(m[9])
		}
		// One identity has one spelling, or a host could write under a prefix that is not its own.
		id := v.ID()
		id.PathHash = m[3]
		if escape(v.Host) == m[1] && escape(v.Source) == m[2] && id.Version == m[4] && v.Size >= 0 &&
			utf8.ValidString(v.Host) && utf8.ValidString(v.Source) {
			return id, v, nil
		}
	}
	return ID{}, Version{}, damaged("its key is not of the form %sHOST/SOURCE/PATHHASH/VERSION/NAME; a later form needs a later snapship", keyPrefix)
}

// decodedSuffix gives each decoding of a file its own key, as their contents differ.
func (f File) decodedSuffix() string {
	return fmt.Sprintf("!%d-%.8s.records.zst", f.Pass, digest(string(f.Settings)))
}

// No file's name has an exclamation mark in a key.
var decodedShape = regexp.MustCompile(`^` + keyPrefix + `.*!(\d+)-[0-9a-f]{8}\.records\.zst$`)

// PassOf returns the Pass of a decoded file's object, and -1 for any other key.
func PassOf(key string) int64 {
	if m := decodedShape.FindStringSubmatch(key); m != nil {
		return number(m[1])
	}
	return -1
}

// number and unescape report no errors: what they get wrong fails the check of the spelling.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

func unescape(s string) string {
	text, _ := url.PathUnescape(strings.ReplaceAll(s, "_", "%"))
	return text
}

// escape is percent-encoding with "_" for "%", which tools disagree about in keys.
func escape(s string) string {
	out := make([]byte, 0, len(s))
	for i, c := range []byte(s) {
		if plain(c, i) {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "_%02X", c)
		}
	}
	return string(out)
}

// plain reports whether c may stand at index i of a part of a key. With no leading
// dot, no part is "." or "..".
func plain(c byte, i int) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' && i > 0
}
