package httpx

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/snapship/snapship/internal/sink"
)

// maxResponse holds a bulk answer that refuses every event of a batch at length.
const maxResponse = 32 << 20

// Target posts bodies to a URL.
type Target struct {
	protocol    Protocol
	url         *url.URL
	urlSecrets  []string
	contentType string
	login       login
	// timeout is how long a request may go without progress or an answer.
	timeout time.Duration
	client  *http.Client
}

// Send implements sink.Target.
func (t *Target) Send(ctx context.Context, b *sink.Body) sink.Reply {
	r, err := t.exchange(ctx, b)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return sink.Reply{Next: sink.GiveUp, Err: fmt.Errorf("%w; check url and tls.caFile", err)}
	}
	if err != nil {
		return sink.Reply{Next: sink.BackOff, Err: err}
	}
	return t.protocol.Read(r, b.Events)
}

// Check posts an empty batch. To refuse that as empty, the sink must have let us in.
func (t *Target) Check(ctx context.Context) error {
	r, err := t.exchange(ctx, &sink.Body{})
	wantsTLS := t.url.Scheme == "http" && bytes.Contains(r.Body, []byte("HTTPS"))
	if err != nil || r.Status == http.StatusBadRequest && !r.IsPage() && !wantsTLS {
		return err
	}
	return r.Whole(0).Err
}

// Close implements sink.Target.
func (t *Target) Close() { t.client.CloseIdleConnections() }

// exchange posts b, and once more if the credentials were refused and have changed since they were read.
func (t *Target) exchange(ctx context.Context, b *sink.Body) (Response, error) {
	header, secrets, err := t.login.read(ctx, false)
	if err != nil {
		return Response{}, err
	}
	r, err := t.post(ctx, b, header, secrets)
	if err != nil || r.Status != http.StatusUnauthorized && r.Status != http.StatusForbidden {
		return r, err
	}
	header, fresh, err := t.login.read(ctx, true)
	if err != nil || slices.Equal(fresh, secrets) {
		return r, err
	}
	return t.post(ctx, b, header, fresh)
}

func (t *Target) post(ctx context.Context, b *sink.Body, header http.Header, secrets []string) (Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(t.timeout, func() { cancel(fmt.Errorf("no answer in %v", t.timeout)) })
	defer watchdog.Stop()
	content := &upload{rest: slices.Clone(b.Chunks), progress: func() { watchdog.Reset(t.timeout) }}
	defer content.Close()

	req := (&http.Request{Method: http.MethodPost, URL: t.url, Header: header, Host: header.Get("Host")}).WithContext(ctx)
	if b.Size > 0 {
		req.Body, req.ContentLength = content, int64(b.Size)
	}
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), t.contentType))
	if b.Encoding != "" {
		header.Set("Content-Encoding", b.Encoding)
	}
	secrets = slices.Concat(secrets, t.urlSecrets)
	answer, err := t.client.Do(req)
	if err != nil {
		return Response{}, t.unreachable(ctx, err, secrets)
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(io.LimitReader(answer.Body, maxResponse))
	if err != nil {
		return Response{}, t.unreachable(ctx, err, secrets)
	}
	return Response{answer.StatusCode, answer.Header, text, secrets}, nil
}

// unreachable leaves out the URL, which may hold a secret, and the local port, which
// would make each message a new one.
func (t *Target) unreachable(ctx context.Context, err error, secrets []string) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op != "proxyconnect" {
		err = failed.Err
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); !untrusted {
		err = errors.New(Response{secrets: secrets}.Quote(err.Error())) // it may quote an answer that is not HTTP
	}
	return fmt.Errorf("%s: %w", t.url.Host, err)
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
