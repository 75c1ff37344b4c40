package connect

import (
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/messages/client"
)

// Advise adds what to do next to the error that any request can meet.
func Advise(err error) error {
	if errors.Is(err, client.ErrNoLead) {
		return cli.WithAdvice(err, "Start `muster lead` on that server, or check that the URL's role may do this.")
	}
	return err
}

// AdviseConnect adds what to do next to the errors of connecting.
func AdviseConnect(err error) error {
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return cli.WithAdvice(err, "Get a URL from `muster creds`, and give it in MUSTER_URL or with --url-file.")
	case errors.Is(err, client.ErrWrongServer), errors.Is(err, nats.ErrSecureConnWanted):
		return cli.WithAdvice(err,
			"If the lead has another data directory, address or certificate now, get a new URL from `muster creds`.")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return cli.WithAdvice(err,
			"Get a new URL from `muster creds`, or name the authority of the server's certificate with --tls-ca.")
	case unreachable(err):
		return cli.WithAdvice(err, "Check that the server runs, and that MUSTER_URL, --url-file or --server names it.")
	default:
		return err
	}
}

func unreachable(err error) bool {
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) || errors.As(err, new(*net.OpError))
}
