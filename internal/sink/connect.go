package sink

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

func newTransport(opts Options) (http.RoundTripper, error) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: opts.TLS.Insecure}, // the config's own choice
		MaxIdleConnsPerHost: opts.Workers,
		// Below the usual idle limit of servers: a POST on a connection that the other side
		// is just closing is left unanswered, and may repeat.
		IdleConnTimeout: 4 * time.Second,
	}
	switch opts.Proxy {
	case "", "auto", "system":
	case "none":
		transport.Proxy = nil
	default:
		proxy, err := url.Parse(opts.Proxy)
		if err != nil {
			return nil, errors.New("proxy: must be auto, system, none or a URL")
		}
		transport.Proxy = http.ProxyURL(proxy)
	}
	var err error
	transport.TLSClientConfig.RootCAs, err = opts.TLS.roots()
	return transport, err
}

// proxySecrets returns the password of the proxy for target, in the forms in which it is sent.
func proxySecrets(setting string, target *url.URL) []string {
	proxy, _ := url.Parse(setting) // newTransport reports an error
	if proxy == nil || proxy.User == nil {
		proxy, _ = http.ProxyFromEnvironment(&http.Request{URL: target})
	}
	if proxy == nil || proxy.User == nil {
		return nil
	}
	password, _ := proxy.User.Password()
	return []string{password, base64.StdEncoding.EncodeToString([]byte(proxy.User.Username() + ":" + password))}
}

// roots returns nil for the system's.
func (t TLS) roots() (roots *x509.CertPool, err error) {
	key, pem := "tls.caCert", []byte(t.CACert)
	if t.CAFile != "" {
		key = "tls.caFile"
		if pem, err = os.ReadFile(t.CAFile); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	} else if t.CACert == "" {
		return nil, nil
	}
	if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s: holds no certificate in PEM form", key)
	}
	return roots, nil
}

// login is the headers of one request, and the credentials in them.
type login struct {
	header  http.Header
	secrets []string
}

func readLogin(ctx context.Context, opts Options, refresh bool) (l login, err error) {
	l.header = http.Header{"User-Agent": {"snapship"}}
	read := func(secret Secret) string {
		value, failed := secret(ctx, refresh)
		if err = cmp.Or(err, failed); value != "" {
			l.secrets = append(l.secrets, value)
		}
		return value
	}
	switch {
	case opts.Token != nil && opts.Type == Splunk:
		l.header.Set("Authorization", "Splunk "+read(opts.Token))
	case opts.Token != nil:
		l.header.Set("Authorization", "Bearer "+read(opts.Token))
	case opts.APIKey != nil:
		l.header.Set("Authorization", "ApiKey "+read(opts.APIKey))
	case opts.Username != nil:
		pair := base64.StdEncoding.EncodeToString([]byte(read(opts.Username) + ":" + read(opts.Password)))
		l.header.Set("Authorization", "Basic "+read(Fixed(pair)))
	}
	for _, name := range slices.Sorted(maps.Keys(opts.Headers)) {
		value := read(opts.Headers[name])
		l.header.Set(name, value)
		if _, credential, ok := strings.Cut(value, " "); ok && strings.EqualFold(name, "Authorization") {
			l.secrets = append(l.secrets, credential) // a server may echo it without its scheme
		}
	}
	return l, err
}
