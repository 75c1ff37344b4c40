// Package client is the Go client of a muster fleet, for bridges, workers and
// the command line.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

const (
	// attemptTimeout ends one try whose answer was lost with a lead or a server.
	attemptTimeout = 5 * time.Second
	// patience outlasts a change of lead.
	patience = 15 * time.Second
)

// ErrNoLead is returned when no lead answered for 15 s.
var ErrNoLead = errors.New("no lead answers")

// A Client is one identity's connection to a fleet. It is safe for concurrent
// use, and reconnects until it is closed.
type Client struct {
	// Waiting, if it is set before the first call, is called when a request finds
	// no lead, and what it returns when that request ends. It can show progress.
	Waiting func() (done func())

	url    string
	nc     *nats.Conn
	js     jetstream.JetStream
	id     messages.Identity
	node   node
	packer packer
}

// Connect connects to a URL from `muster creds`, whose user name says who the
// client is, or to several with commas between them. With any other user it acts
// as an operator. No error holds the URL's password.
func Connect(serverURL string, options ...nats.Option) (*Client, error) {
	target, err := parseTarget(serverURL)
	if err != nil {
		return nil, err
	}
	id, ok := messages.ParseUser(target.user)
	if !ok {
		id = messages.LocalOperator
	}
	nc, err := logIn(strings.Join(target.urls, ","), slices.Concat([]nats.Option{
		nats.Name("muster " + id.User()),
		nats.Timeout(attemptTimeout),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100 * time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		nats.PingInterval(5 * time.Second),
		// Every caller repeats what went unanswered; a buffer would only send stale copies.
		nats.ReconnectBufSize(-1),
		// Calls return these errors; the default handler would also print them.
		nats.PermissionErrOnSubscribe(true),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, target.options, options))
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", target.host, err)
	}
	c := &Client{url: serverURL, nc: nc, id: id}
	if c.js, err = jetstream.NewWithAPIPrefix(nc, c.api()); err != nil {
		nc.Close()
		return nil, err
	}
	return c, nil
}

// api returns what the client's requests to JetStream start with.
func (c *Client) api() string {
	if c.id.Role == messages.RoleOperator {
		return "$JS.API"
	}
	return messages.APIPrefix
}

// logIn does not believe a first refusal: a server that reloads its users, as it
// does for each new credential, turns away whoever is in the middle of logging in.
// A busy one sends its first PING before its answer, for which nats.go has no error value.
func logIn(urls string, options []nats.Option) (*nats.Conn, error) {
	return backoff.RetryWithData(func() (*nats.Conn, error) {
		nc, err := nats.Connect(urls, options...)
		turnedAway := isAny(err, nats.ErrAuthorization, io.EOF, syscall.EPIPE, syscall.ECONNRESET)
		if err != nil && !turnedAway && !strings.HasSuffix(err.Error(), "got 'PING'") {
			err = backoff.Permanent(err)
		}
		return nc, err
	}, backoff.WithMaxRetries(backoff.NewExponentialBackOff(backoff.WithInitialInterval(20*time.Millisecond)), 5))
}

// Close ends the connection, and with it every call in progress.
func (c *Client) Close() { c.nc.Close() }

// As returns a client on the same connection that has the name and the rights of
// another operator or of a member. The server allows that to an operator alone.
func (c *Client) As(id messages.Identity) *Client {
	return &Client{url: c.url, nc: c.nc, js: c.js, id: id}
}

// Identity returns who the client is.
func (c *Client) Identity() messages.Identity { return c.id }

// Conn returns the NATS connection.
func (c *Client) Conn() *nats.Conn { return c.nc }

// Enrol trades a join credential for the URL of one worker, which reaches the
// server as this client does. The error is messages.ErrNameTaken while another
// worker lives under that name.
func (c *Client) Enrol(ctx context.Context, enrolment messages.Enrolment) (url string, err error) {
	var effect messages.Effect
	if err := c.Ask(ctx, messages.SubjectEnrol, enrolment, &effect); err != nil {
		return "", err
	}
	return withLogin(c.url, effect.URL)
}
