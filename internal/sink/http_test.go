package sink_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"html"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func TestPathsAndLogins(t *testing.T) {
	check := func(opts sink.Options, path, wantPath, wantLogin string) {
		t.Helper()
		server := httptest.NewServer(&sinktest.Receiver{Answer: func(x *exchange) {
			equal(t, "path", x.Request.URL.Path, wantPath)
			equal(t, "login", x.Request.Header.Get("Authorization"), wantLogin)
			x.Accept()
		}})
		defer server.Close()
		opts.URL = server.URL + path
		equal(t, "error", newRig(t, opts, nil).send(t.Context(), "/f", "a").err, nil)
	}
	token := sink.Fixed("t0ken")
	check(sink.Options{Type: sink.LogScale, Token: token}, "", "/api/v1/ingest/hec", "Bearer t0ken")
	check(sink.Options{Type: sink.Humio, Token: token}, "/base/", "/base/api/v1/ingest/hec", "Bearer t0ken")
	check(sink.Options{Type: sink.HEC, Token: token}, "/", "/services/collector", "Bearer t0ken")
	check(sink.Options{Type: sink.HEC, Token: token}, "/services/collector", "/services/collector", "Bearer t0ken")
	check(sink.Options{Type: sink.Splunk, Token: token}, "/services/collector/raw/1.0", "/services/collector", "Splunk t0ken")
	check(sink.Options{Type: sink.LogScale, Token: token}, "/api/v1/ingest/hec/raw", "/api/v1/ingest/hec", "Bearer t0ken")
	check(sink.Options{Type: sink.HEC, Token: token}, "/api/ingest/hec/ID/v1", "/api/ingest/hec/ID/v1/services/collector", "Bearer t0ken")
	check(sink.Options{Type: sink.Splunk, Token: token}, "", "/services/collector/event", "Splunk t0ken")
	check(sink.Options{Type: sink.Elasticsearch, APIKey: token}, "", "/_bulk", "ApiKey t0ken")
	check(sink.Options{Type: sink.Elasticsearch, Username: sink.Fixed("u"), Password: sink.Fixed("p")}, "/es", "/es/_bulk", "Basic dTpw")
	check(sink.Options{Headers: map[string]sink.Secret{"Authorization": token}}, "/in?x=1", "/in", "t0ken")
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(&sinktest.Receiver{})
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	path := filepath.Join(t.TempDir(), "ca.pem")
	equal(t, "writing", os.WriteFile(path, certificate, 0o600), nil)

	send := func(trust sink.TLS) error {
		return newRig(t, sink.Options{URL: server.URL, TLS: trust}, nil).send(t.Context(), "/f", "a").err
	}
	for _, trust := range []sink.TLS{{CACert: string(certificate)}, {CAFile: path}, {Insecure: true}} {
		equal(t, "error", send(trust), nil)
	}
	if err := send(sink.TLS{}); err == nil || !strings.Contains(err.Error(), "tls.caFile") {
		t.Errorf("an unknown authority gave %v", err)
	}
	plain := newRig(t, sink.Options{URL: strings.Replace(server.URL, "https", "http", 1)}, nil)
	if plain.sink.Check(t.Context()) == nil {
		t.Error("plain HTTP to a TLS port passed the check")
	}
	if _, err := sink.New(sink.Options{Type: sink.HTTP, URL: server.URL, TLS: sink.TLS{CACert: "x"}}); err == nil {
		t.Error("text that is no certificate was taken")
	}
}

func TestProxy(t *testing.T) {
	direct, proxied := &sinktest.Receiver{}, &sinktest.Receiver{}
	server, proxy := httptest.NewServer(direct), httptest.NewServer(proxied)
	defer server.Close()
	defer proxy.Close()
	newRig(t, sink.Options{URL: server.URL, Proxy: proxy.URL}, nil).send(t.Context(), "/f", "a")
	newRig(t, sink.Options{URL: server.URL, Proxy: "none"}, nil).send(t.Context(), "/f", "b")
	equal(t, "through the proxy", proxied.Values("message"), []string{"a"})
	equal(t, "direct", direct.Values("message"), []string{"b"})
}

func TestErrorsHoldNoSecret(t *testing.T) {
	server := httptest.NewServer(&sinktest.Receiver{Answer: func(x *exchange) {
		user, password, _ := x.Request.BasicAuth()
		login := strings.TrimPrefix(x.Request.Header.Get("Authorization"), "Bearer ")
		x.Reply(401, "refused: "+login+" "+user+password+" "+x.Request.URL.RequestURI())
	}})
	check := func(opts sink.Options) {
		t.Helper()
		opts.RetryFor = time.Nanosecond
		err := newRig(t, opts, nil).send(t.Context(), "/f", "a").err
		if err == nil || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "dTpzM2NyZXQ=") {
			t.Errorf("error: %v", err)
		}
	}
	check(sink.Options{URL: server.URL, Token: sink.Fixed("s3cret")})
	check(sink.Options{URL: server.URL, Token: sink.Fixed("s3cret\r\nX: y")})
	check(sink.Options{URL: server.URL + "?key=s3cret-key"})
	check(sink.Options{URL: strings.Replace(server.URL, "//", "//u:s3cret@", 1)})
	check(sink.Options{URL: strings.Replace(server.URL, "//", "//s3cret@", 1)})
	check(sink.Options{URL: server.URL + "?key=s3cret%2Bkey"})
	check(sink.Options{URL: server.URL + "/receiver/s3cret-0123456789"})
	check(sink.Options{URL: server.URL, Headers: map[string]sink.Secret{"Authorization": sink.Fixed("Bearer s3cret")}})
	server.Close()
	check(sink.Options{URL: server.URL + "?key=s3cret"})
}

func TestAnEchoedSecretIsHiddenInAnyEscaping(t *testing.T) {
	const token = `dummy/t&k"n+1é/s3cr3t`
	each := func(format string) string {
		var out strings.Builder
		for _, r := range token {
			fmt.Fprintf(&out, format, r)
		}
		return out.String()
	}
	quoted := func(s string) string {
		q := strconv.QuoteToASCII(s)
		return strings.ReplaceAll(q[1:len(q)-1], "/", `\/`)
	}
	for _, echo := range []string{
		token, quoted(token), quoted(quoted(token)), each(`\u%04X`), each("&#%d;"), each("&#x%x;"), html.EscapeString(html.EscapeString(token)),
		url.QueryEscape(token), url.PathEscape(url.QueryEscape(token)), quoted(html.EscapeString(token)), strings.ToUpper(token[:12]), token[:10],
		base64.StdEncoding.EncodeToString([]byte(token)), base64.RawURLEncoding.EncodeToString([]byte(token)), hex.EncodeToString([]byte(token)),
	} {
		r := newRig(t, sink.Options{Token: sink.Fixed(token)}, replying(401, "bad [ "+echo+" ] token"))
		if err := r.send(t.Context(), "/f", "a").err; !regexp.MustCompile(`bad \[ \*\*\*=* \] token`).MatchString(err.Error()) {
			t.Errorf("%s: %v", echo, err)
		}
	}
}

func TestASecretReachesNoRejectAndNoNetworkError(t *testing.T) {
	login := sink.Options{Type: sink.Splunk, Token: sink.Fixed("dummy/token/1")}
	r := newRig(t, login, replying(400, `{"text":"bad dummy%2Ftoken%2F1","code":6,"invalid-event-number":0}`))
	equal(t, "reason", r.send(t.Context(), "/f", "a").Rejects[0].Reason, "the sink refused the event: bad ***")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "dummy/token/1\r\n\r\n")
	}))
	defer server.Close()
	login.URL, login.RetryFor = server.URL, time.Nanosecond
	if err := newRig(t, login, nil).send(t.Context(), "/f", "a").err; err == nil || strings.Contains(err.Error(), "dummy") {
		t.Errorf("error: %v", err)
	}
}

func TestCheckDeliversNothing(t *testing.T) {
	check := func(answer func(*exchange), ok bool) {
		t.Helper()
		r := newRig(t, sink.Options{Type: sink.Splunk}, answer)
		equal(t, "ok", r.sink.Check(t.Context()) == nil, ok)
		equal(t, "events", len(r.Events()), 0)
	}
	check(nil, true)
	check(replying(400, `{"text":"No data","code":5}`), true)
	check(replying(403, `{"text":"Invalid token","code":4}`), false)
	check((*exchange).LoginPage, false)
	check((*exchange).Drop, false)
}

func TestAnErrorWithStatus200IsNoHECAcknowledgement(t *testing.T) {
	for body, delivered := range map[string]int64{
		`{"error":"not logged in"}`: 0, `{"error":{"id":1}}`: 0, `{"code":"unauthorized"}`: 0,
		`{}`: 1, `{"text":"Success","code":0,"error":null}`: 1,
	} {
		got := newRig(t, sink.Options{Type: sink.LogScale}, replying(200, body)).send(t.Context(), "/f", "a")
		equal(t, body, got.Delivered, delivered)
	}
}
