package drop

import (
	"fmt"
	"regexp"
)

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
