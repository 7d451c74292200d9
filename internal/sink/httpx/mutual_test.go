package httpx_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/sink"
	"github.com/snapship/snapship/internal/sink/sinktest"
)

// writeCertificate writes a self-signed client certificate, and its key.
func writeCertificate(t *testing.T, name, certFile, keyFile string) *x509.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	sinktest.Equal(t, "writing", errors.Join(err,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)), nil)
	certificate, _ := x509.ParseCertificate(der)
	return certificate
}

func TestMutualTLS(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	clients := x509.NewCertPool()
	clients.AddCert(writeCertificate(t, "first", in("cert"), in("key")))
	clients.AddCert(writeCertificate(t, "renewed", in("cert2"), in("key2")))

	receiver := &sinktest.Receiver{Answer: func(x *sinktest.Exchange) {
		sinktest.Equal(t, "client", x.Request.TLS.PeerCertificates[0].Subject.CommonName, x.Events[0].Text("message"))
		x.Writer.Header().Set("Connection", "close")
		x.Accept()
	}}
	server := httptest.NewUnstartedServer(receiver)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	// With TLS 1.3, the refusal races with the request, and may show as a lost connection.
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients, MaxVersion: tls.VersionTLS12}
	server.StartTLS()
	defer server.Close()
	keys := func(client string) string {
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		return fmt.Sprintf("%s, retryFor: 1ms, tls: {caCert: %q, %s}", at(server.URL), authority, client)
	}

	r := sinktest.NewRig(t, keys("certFile: '"+in("cert")+"', keyFile: '"+in("key")+"'"), nil)
	sinktest.Equal(t, "error", r.Send(t.Context(), "/f", "first").Err, nil)
	sinktest.Equal(t, "renewing", errors.Join(os.Rename(in("cert2"), in("cert")), os.Rename(in("key2"), in("key"))), nil)
	sinktest.Equal(t, "error", r.Send(t.Context(), "/f", "renewed").Err, nil)

	if err := sinktest.NewRig(t, keys(""), nil).Send(t.Context(), "/f", "nobody").Err; !strings.Contains(fmt.Sprint(err), "tls.certFile") {
		t.Errorf("with no certificate: %v", err)
	}
	if _, err := sink.New(sinktest.Options(keys("certFile: '"+in("cert")+"'"), nil, nil)); !strings.Contains(fmt.Sprint(err), "tls.keyFile") {
		t.Errorf("with no key: %v", err)
	}
	sinktest.Equal(t, "messages", receiver.Values("message"), []string{"first", "renewed"})
}
