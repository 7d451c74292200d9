package httpx_test

import (
	"context"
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

	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

func at(url string) string { return "type: http, url: '" + url + "'" }

func TestPathsAndLogins(t *testing.T) {
	check := func(keys, path, wantPath, wantLogin string) {
		t.Helper()
		server := httptest.NewServer(&sinktest.Receiver{Answer: func(x *sinktest.Exchange) {
			sinktest.Equal(t, "path", x.Request.URL.Path, wantPath)
			sinktest.Equal(t, "login", x.Request.Header.Get("Authorization"), wantLogin)
			x.Accept()
		}})
		defer server.Close()
		sinktest.Equal(t, "error", sinktest.NewRig(t, keys+", url: '"+server.URL+path+"'", nil).Send(t.Context(), "/f", "a").Err, nil)
	}
	check("type: logscale, token: t0ken", "", "/api/v1/ingest/hec", "Bearer t0ken")
	check("type: logscale, token: t0ken", "/api/v1/ingest/hec/raw", "/api/v1/ingest/hec", "Bearer t0ken")
	check("type: humio, token: t0ken", "/base/", "/base/api/v1/ingest/hec", "Bearer t0ken")
	check("type: hec, token: t0ken", "/", "/services/collector", "Bearer t0ken")
	check("type: hec, token: t0ken", "/services/collector", "/services/collector", "Bearer t0ken")
	check("type: hec, token: t0ken", "/api/ingest/hec/ID/v1", "/api/ingest/hec/ID/v1/services/collector", "Bearer t0ken")
	check("type: splunk, token: t0ken", "", "/services/collector/event", "Splunk t0ken")
	check("type: splunk, token: t0ken", "/services/collector/raw/1.0", "/services/collector", "Splunk t0ken")
	check("type: elasticsearch, index: i, apiKey: t0ken", "", "/_bulk", "ApiKey t0ken")
	check("type: elasticsearch, index: i, username: u, password: p", "/es", "/es/_bulk", "Basic dTpw")
	check("type: http, headers: {Authorization: t0ken}", "/in?x=1", "/in", "t0ken")
}

func TestAnExpiredTokenIsReadAgain(t *testing.T) {
	token := "old"
	secrets := sinktest.Secrets(func(_ context.Context, refresh bool) (string, error) {
		if refresh {
			token = "new"
		}
		return token, nil
	})
	r := sinktest.NewRig(t, sinktest.HTTP, func(x *sinktest.Exchange) {
		if x.Request.Header.Get("Authorization") == "Bearer new" {
			x.Accept()
		} else {
			x.Reply(401, "")
		}
	}, func(o *sink.Options) {
		*o = sinktest.Options(sinktest.HTTP+", token: '${ssm:/t}'", o.Transport, secrets)
	})
	sinktest.Equal(t, "error", r.Send(t.Context(), "/f", "a").Err, nil)
	sinktest.Equal(t, "messages", r.Messages(), []string{"a"})
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(&sinktest.Receiver{})
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	path := filepath.Join(t.TempDir(), "ca.pem")
	sinktest.Equal(t, "writing", os.WriteFile(path, certificate, 0o600), nil)

	send := func(trust string) error {
		return sinktest.NewRig(t, at(server.URL)+", tls: {"+trust+"}", nil).Send(t.Context(), "/f", "a").Err
	}
	for _, trust := range []string{"caCert: " + strconv.Quote(string(certificate)), "caFile: '" + path + "'", "insecure: true"} {
		sinktest.Equal(t, "error", send(trust), nil)
	}
	if err := send(""); err == nil || !strings.Contains(err.Error(), "tls.caFile") {
		t.Errorf("an unknown authority gave %v", err)
	}
	plain := sinktest.NewRig(t, at(strings.Replace(server.URL, "https", "http", 1)), nil)
	if plain.Sink.Check(t.Context()) == nil {
		t.Error("plain HTTP to a TLS port passed the check")
	}
	if _, err := sink.New(sinktest.Options(at(server.URL)+", tls: {caCert: x}", nil, nil)); err == nil {
		t.Error("text that is no certificate was taken")
	}
}

func TestProxy(t *testing.T) {
	direct, proxied := &sinktest.Receiver{}, &sinktest.Receiver{}
	server, proxy := httptest.NewServer(direct), httptest.NewServer(proxied)
	defer server.Close()
	defer proxy.Close()
	sinktest.NewRig(t, at(server.URL)+", proxy: '"+proxy.URL+"'", nil).Send(t.Context(), "/f", "a")
	sinktest.NewRig(t, at(server.URL)+", proxy: none", nil).Send(t.Context(), "/f", "b")
	sinktest.Equal(t, "through the proxy", proxied.Values("message"), []string{"a"})
	sinktest.Equal(t, "direct", direct.Values("message"), []string{"b"})
}

func TestErrorsHoldNoSecret(t *testing.T) {
	server := httptest.NewServer(&sinktest.Receiver{Answer: func(x *sinktest.Exchange) {
		user, password, _ := x.Request.BasicAuth()
		login := strings.TrimPrefix(x.Request.Header.Get("Authorization"), "Bearer ")
		x.Reply(401, "refused: "+login+" "+user+password+" "+x.Request.URL.RequestURI())
	}})
	check := func(keys string) {
		t.Helper()
		err := sinktest.NewRig(t, keys+", retryFor: 1ms", nil).Send(t.Context(), "/f", "a").Err
		if err == nil || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "dTpzM2NyZXQ=") {
			t.Errorf("error: %v", err)
		}
	}
	check(at(server.URL) + ", token: s3cret")
	check(at(server.URL) + `, token: "s3cret\r\nX: y"`)
	check(at(server.URL + "?key=s3cret-key"))
	check(at(strings.Replace(server.URL, "//", "//u:s3cret@", 1)))
	check(at(strings.Replace(server.URL, "//", "//s3cret@", 1)))
	check(at(server.URL + "?key=s3cret%2Bkey"))
	check(at(server.URL + "/receiver/s3cret-0123456789"))
	check(at(server.URL) + ", headers: {Authorization: Bearer s3cret}")
	server.Close()
	check(at(server.URL + "?key=s3cret"))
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
		r := sinktest.NewRig(t, sinktest.HTTP+", token: '"+token+"'", sinktest.Replying(401, "bad [ "+echo+" ] token"))
		if err := r.Send(t.Context(), "/f", "a").Err; !regexp.MustCompile(`bad \[ \*\*\*=* \] token`).MatchString(err.Error()) {
			t.Errorf("%s: %v", echo, err)
		}
	}
}

func TestASecretReachesNoRejectAndNoNetworkError(t *testing.T) {
	login := "type: splunk, token: dummy/token/1, retryFor: 1ms, "
	r := sinktest.NewRig(t, login+sinktest.URL, sinktest.Replying(400, `{"text":"bad dummy%2Ftoken%2F1","code":6,"invalid-event-number":1}`))
	sinktest.Equal(t, "reason", r.Send(t.Context(), "/f", "a", "b").Rejects[0].Reason, "the sink refused the event: bad ***")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "dummy/token/1\r\n\r\n")
	}))
	defer server.Close()
	if err := sinktest.NewRig(t, login+"url: '"+server.URL+"'", nil).Send(t.Context(), "/f", "a").Err; err == nil || strings.Contains(err.Error(), "dummy") {
		t.Errorf("error: %v", err)
	}
}
