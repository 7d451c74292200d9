package sink

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxResponse holds a bulk answer that refuses every event of a batch at length.
const maxResponse = 32 << 20

// httpEndpoint posts bodies to a URL.
type httpEndpoint struct {
	opts        Options
	url         *url.URL
	urlSecrets  []string
	contentType string
	read        func(r response, events int) reply
	client      *http.Client
}

func newHTTPEndpoint(opts Options) (*httpEndpoint, error) {
	base, err := url.Parse(opts.URL)
	if err != nil || base.Host == "" {
		return nil, errors.New("url: must be a URL such as https://logs.example.com") // err would quote a password
	}
	base.Path = cmp.Or(base.Path, "/")
	if password, _ := base.User.Password(); base.User != nil && opts.Username == nil {
		opts.Username, opts.Password = Fixed(base.User.Username()), Fixed(password)
	}
	e := &httpEndpoint{opts: opts, urlSecrets: secretsIn(base), contentType: "application/x-ndjson"}
	e.urlSecrets = append(e.urlSecrets, proxySecrets(opts.Proxy, base)...)
	switch opts.Type {
	case HTTP:
		e.url, e.read = base, readPlain
	case Elasticsearch:
		e.url, e.read = bulkURL(base), readBulk
	default:
		e.url, e.read, e.contentType = hecURL(base, opts.Type), readHEC, "application/json"
	}
	// A redirect would turn the POST into a GET that answers 200, or take the token elsewhere.
	e.client = &http.Client{Transport: opts.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if opts.Transport == nil {
		e.client.Transport, err = newTransport(opts)
	}
	return e, err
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

func (e *httpEndpoint) send(ctx context.Context, b *body) reply {
	r, err := e.exchange(ctx, b)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return reply{next: giveUp, err: fmt.Errorf("%w; check url and tls.caFile", err)}
	}
	if err != nil {
		return reply{next: backOff, err: err}
	}
	return e.read(r, b.events)
}

// check posts an empty batch. To refuse that as empty, the sink must have let us in.
func (e *httpEndpoint) check(ctx context.Context) error {
	r, err := e.exchange(ctx, &body{})
	wantsTLS := e.url.Scheme == "http" && bytes.Contains(r.body, []byte("HTTPS"))
	if err != nil || r.status == http.StatusBadRequest && !r.isPage() && !wantsTLS {
		return err
	}
	return readPlain(r, 0).err
}

func (e *httpEndpoint) close() { e.client.CloseIdleConnections() }

// exchange posts b, and once more if the credentials were refused and have changed since they were read.
func (e *httpEndpoint) exchange(ctx context.Context, b *body) (response, error) {
	login, err := readLogin(ctx, e.opts, false)
	if err != nil {
		return response{}, err
	}
	r, err := e.post(ctx, b, login)
	if err != nil || r.status != http.StatusUnauthorized && r.status != http.StatusForbidden {
		return r, err
	}
	fresh, err := readLogin(ctx, e.opts, true)
	if err != nil || slices.Equal(fresh.secrets, login.secrets) {
		return r, err
	}
	return e.post(ctx, b, fresh)
}

func (e *httpEndpoint) post(ctx context.Context, b *body, login login) (response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.opts.Timeout, func() { cancel(fmt.Errorf("no answer in %v", e.opts.Timeout)) })
	defer watchdog.Stop()
	content := &upload{rest: slices.Clone(b.chunks), progress: func() { watchdog.Reset(e.opts.Timeout) }}
	defer content.Close()

	req := (&http.Request{Method: http.MethodPost, URL: e.url, Header: login.header, Host: login.header.Get("Host")}).WithContext(ctx)
	if b.size > 0 {
		req.Body, req.ContentLength = content, int64(b.size)
	}
	if req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", e.contentType)
	}
	if b.encoding != "" {
		req.Header.Set("Content-Encoding", b.encoding)
	}
	secrets := slices.Concat(login.secrets, e.urlSecrets)
	answer, err := e.client.Do(req)
	if err != nil {
		return response{}, e.unreachable(ctx, err, secrets)
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(io.LimitReader(answer.Body, maxResponse))
	if err != nil {
		return response{}, e.unreachable(ctx, err, secrets)
	}
	return response{status: answer.StatusCode, header: answer.Header, body: text, secrets: secrets}, nil
}

// unreachable leaves out the URL, which may hold a secret, and the local port, which
// would make each message a new one.
func (e *httpEndpoint) unreachable(ctx context.Context, err error, secrets []string) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op != "proxyconnect" {
		err = failed.Err
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); !untrusted {
		err = errors.New(response{secrets: secrets}.quote(err.Error())) // it may quote an answer that is not HTTP
	}
	return fmt.Errorf("%s: %w", e.url.Host, err)
}

// upload is a request's body. The transport may go on reading one after an early
// answer, so Close is what makes its memory safe to reuse.
type upload struct {
	mu       sync.Mutex
	rest     net.Buffers
	closed   bool
	progress func()
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed && len(u.rest) > 0 {
		return 0, io.ErrClosedPipe
	}
	if !u.closed {
		u.progress()
	}
	return u.rest.Read(p)
}

func (u *upload) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closed = true
	return nil
}
