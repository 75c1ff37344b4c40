package client

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
)

// What the query of a URL may say. Stock clients pass over it.
const (
	ParamPin   = "pin"   // Pin of the authority that must have signed the server's certificate
	ParamCA    = "ca"    // a file of the authorities to trust, in place of the system's
	ParamCreds = "creds" // a .creds file to log in with
)

// PinnedName is the server name that a client with a pin asks for. It trusts no
// name, so it reaches the server by any.
const PinnedName = "muster.invalid"

// ErrWrongServer is returned when a server's certificate does not match the pin.
var ErrWrongServer = errors.New("this is not the server that made the URL")

// The parser's own error would quote the URL, password and all.
var errBadURL = errors.New("the server's URL is not of the form nats://user:password@host:port; " +
	"write any of , / ? # % in a password as %2C %2F %3F %23 %25")

// A target is what a URL says.
type target struct {
	urls       []string
	host, user string // of the first
	options    []nats.Option
}

func parseURLs(text string) (urls []*url.URL, err error) {
	for part := range strings.SplitSeq(strings.Trim(text, ", \t\r\n"), ",") {
		part = strings.TrimSpace(part)
		if !strings.Contains(part, "://") {
			part = "nats://" + part
		}
		u, err := url.Parse(part)
		// Where an @ is not that of a user, a password would be taken for a host.
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") ||
			u.User != nil && len(urls) > 0 && urls[0].User == nil {
			return nil, errBadURL
		}
		urls = append(urls, u)
	}
	return urls, nil
}

func parseTarget(text string) (target, error) {
	urls, err := parseURLs(text)
	if err != nil {
		return target{}, err
	}
	t := target{host: urls[0].Host, user: urls[0].User.Username()}
	query := urls[0].Query()
	for _, u := range urls {
		t.urls = append(t.urls, (&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host, Path: u.Path}).String())
	}
	if pin := query.Get(ParamPin); pin != "" {
		t.options = append(t.options, nats.Secure(Pinned(pin)))
	} else if file := query.Get(ParamCA); file != "" {
		t.options = append(t.options, nats.RootCAs(file))
	}
	if file := query.Get(ParamCreds); file != "" {
		if t.user, err = userOf(file); err != nil {
			return target{}, fmt.Errorf("read the .creds file: %w", err)
		}
		t.options = append(t.options, nats.UserCredentials(file))
	}
	return t, nil
}

// userOf returns the name of the user in a .creds file.
func userOf(file string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	token, _ := jwt.ParseDecoratedJWT(text) // its error is always nil
	claims, err := jwt.DecodeUserClaims(token)
	if err != nil {
		return "", fmt.Errorf("%s holds no user's JWT", file)
	}
	return claims.Name, nil
}

// WithParam returns the URL with one more thing in its query.
func WithParam(serverURL, name, value string) (string, error) {
	urls, err := parseURLs(serverURL)
	if err != nil {
		return "", err
	}
	query := urls[0].Query()
	query.Set(name, value)
	urls[0].RawQuery = query.Encode()
	return joinURLs(urls), nil
}

// Param returns what the URL's query says under a name, or "" if it says nothing or is no URL.
func Param(serverURL, name string) string {
	urls, err := parseURLs(serverURL)
	if err != nil {
		return ""
	}
	return urls[0].Query().Get(name)
}

// withLogin returns a URL for the same servers, with the user and password of another.
func withLogin(serverURL, other string) (string, error) {
	urls, err := parseURLs(serverURL)
	logins, otherErr := parseURLs(other)
	if err != nil || otherErr != nil {
		return "", errBadURL
	}
	for _, u := range urls {
		u.User = logins[0].User
	}
	return joinURLs(urls), nil
}

func joinURLs(urls []*url.URL) string {
	texts := make([]string, len(urls))
	for i, u := range urls {
		texts[i] = u.String()
	}
	return strings.Join(texts, ",")
}

// Pin returns the digest by which a URL names an authority.
func Pin(authority *x509.Certificate) string {
	sum := sha256.Sum256(authority.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:])
}

// Pinned trusts only a server whose certificate the authority with this pin has
// signed. That authority signs nothing else, so names and dates, and with them a
// wrong clock, do not matter.
func Pinned(pin string) *tls.Config {
	return &tls.Config{
		ServerName: PinnedName, MinVersion: tls.VersionTLS13,
		InsecureSkipVerify: true, // VerifyConnection does it
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			if len(chain) != 2 || Pin(chain[1]) != pin || chain[0].CheckSignatureFrom(chain[1]) != nil {
				return ErrWrongServer
			}
			return nil
		},
	}
}
