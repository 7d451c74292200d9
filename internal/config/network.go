package config

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"

	"github.com/snapship/snapship/internal/bucket"
)

var errPlainHTTP = errors.New("plain HTTP shows the data and credentials to the network: use HTTPS, or set flags.allowInsecureHTTP")

func (c *Config) checkURL(u *url.URL) error {
	if !c.allows(u) {
		return errPlainHTTP
	}
	return nil
}

// allowsBucket applies the rule on plain HTTP to the parameters of an s3:// URL.
func (c *Config) allowsBucket(path string) bool {
	pattern, _ := bucket.ParsePattern(path) // what is malformed is for watch to report
	u, err := url.Parse(pattern.Endpoint)
	return err != nil || c.allows(u)
}

func (c *Config) allows(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return u.Scheme != "http" || c.allowInsecureHTTP || strings.EqualFold(u.Hostname(), "localhost") || err == nil && address.IsLoopback()
}
