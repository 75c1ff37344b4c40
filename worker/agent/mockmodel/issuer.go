package mockmodel

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// FirstRefreshToken is the refresh token that a new [Issuer] takes.
const FirstRefreshToken = "refresh-token-0"

// tokenHosts are where Claude Code, opencode and Gemini CLI refresh. No setting changes that.
var tokenHosts = []string{"platform.claude.com", "auth.openai.com", "oauth2.googleapis.com"}

var secureHosts = slices.Concat(tokenHosts, accountHosts)

// An Issuer stands in for the token services of the three providers. Each of
// its refresh tokens works once.
type Issuer struct {
	// Env sends the agents' refreshes here.
	Env []string
	// Authority is a file that the agent must be able to read.
	Authority string
	// Model answers at the providers' own hosts, for an agent that has no base URL.
	Model *Server

	delay time.Duration

	mu              sync.Mutex
	issued, refused int
}

// StartIssuer serves the stand-in on loopback until the test ends. It spends a
// token at once, and answers after the delay.
func StartIssuer(tb testing.TB, delay time.Duration) *Issuer {
	tb.Helper()
	i := &Issuer{delay: delay, Model: Start(tb), Authority: filepath.Join(tb.TempDir(), "authority.pem")}
	secure := httptest.NewUnstartedServer(http.HandlerFunc(i.refresh))
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certify(tb, i.Authority)}}
	secure.StartTLS()
	tb.Cleanup(secure.Close)
	// This is also an HTTP proxy, which leads nowhere but to the server above.
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodConnect:
			i.refresh(w, r)
		case slices.Contains(secureHosts, strings.TrimSuffix(r.Host, ":443")):
			tunnel(w, secure.Listener.Addr().String())
		default:
			http.NotFound(w, r)
		}
	}))
	tb.Cleanup(plain.Close)
	i.Env = []string{
		"HTTPS_PROXY=" + plain.URL, "NO_PROXY=127.0.0.1", "NODE_EXTRA_CA_CERTS=" + i.Authority,
		"SSL_CERT_FILE=" + i.Authority, "CODEX_REFRESH_TOKEN_URL_OVERRIDE=" + plain.URL + "/oauth/token",
	}
	return i
}

// AccessToken returns an access token, in the form that Codex reads.
func AccessToken(expires time.Time) string {
	claims := fmt.Sprintf(`{"exp":%d,"https://api.openai.com/auth":{"chatgpt_account_id":"a"}}`, expires.Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".x"
}

// State returns the one refresh token that works, and how many refreshes were granted and refused.
func (i *Issuer) State() (valid string, issued, refused int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return refreshToken(i.issued), i.issued, i.refused
}

func refreshToken(n int) string { return fmt.Sprintf("refresh-token-%d", n) }

// spend returns the token that follows, if this one works.
func (i *Issuer) spend(token string) (next string, ok bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if token != refreshToken(i.issued) {
		i.refused++
		return "", false
	}
	i.issued++
	return refreshToken(i.issued), true
}

func (i *Issuer) refresh(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, "/token") {
		i.Model.handler.ServeHTTP(w, r)
		return
	}
	var body struct {
		Token string `json:"refresh_token"`
	}
	if body.Token = r.PostFormValue("refresh_token"); body.Token == "" {
		_ = json.NewDecoder(r.Body).Decode(&body) // With no token, it is refused.
	}
	w.Header().Set("Content-Type", "application/json")
	next, ok := i.spend(body.Token)
	if !ok {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error":"invalid_grant","error_description":"Refresh token not found or invalid"}`)
		return
	}
	time.Sleep(i.delay)
	const life = 8 * time.Hour
	access := AccessToken(time.Now().Add(life))
	_, _ = io.WriteString(w, encode(obj{
		"access_token": access, "id_token": access, "refresh_token": next,
		"expires_in": life.Seconds(), "scope": "user:inference",
	}))
}

func tunnel(w http.ResponseWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = server.Close() }()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	var back sync.WaitGroup
	back.Go(func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	})
	_, _ = io.Copy(server, client)
	_ = server.Close()
	back.Wait()
}

// certify makes a certificate for the secure hosts, and writes its authority's to a file.
// Codex does not take one certificate as both.
func certify(tb testing.TB, path string) tls.Certificate {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		tb.Fatal(err)
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "stand-in authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	sign := func(template *x509.Certificate) []byte {
		der, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), key)
		if err != nil {
			tb.Fatal(err)
		}
		return der
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sign(authority)})
	if err := os.WriteFile(path, text, 0o600); err != nil {
		tb.Fatal(err)
	}
	server := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "stand-in"}, DNSNames: secureHosts, NotBefore: from, NotAfter: until,
	})
	return tls.Certificate{Certificate: [][]byte{server}, PrivateKey: key}
}
