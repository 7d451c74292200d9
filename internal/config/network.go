package config

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/snapship/snapship/internal/bucket"
	"github.com/snapship/snapship/internal/option"
)

var errPlainHTTP = errors.New("plain HTTP shows the data and credentials to the network: use HTTPS, or set flags.allowInsecureHTTP")

// checkAddresses checks the url and proxy of s, if they are ready. It quotes neither,
// since they may hold a password.
func (c *Config) checkAddresses(s *sinkSection, ready func(option.Template) bool) error {
	var x option.Expander
	if ready(s.url) {
		u, err := url.Parse(x.Text(s.url))
		switch {
		case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
			return s.url.At.Errorf("must be a URL such as https://logs.example.com")
		case !c.allows(u):
			return s.url.At.Errorf("%v", errPlainHTTP)
		}
	}
	if ready(s.proxy) && !slices.Contains([]string{"auto", "system", "none"}, x.Text(s.proxy)) {
		if u, err := url.Parse(x.Text(s.proxy)); err != nil || u.Hostname() == "" {
			return s.proxy.At.Errorf("must be auto, system, none or a URL such as http://proxy.example.com:3128")
		}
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
