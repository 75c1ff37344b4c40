package datadir

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/lead/server"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// addressFile holds the endpoint of the present holder of server.lock.
const addressFile = "address"

// A host is the embedded server of the holder of server.lock.
type host struct {
	dir      *Dir
	server   *server.Server
	operator server.User
	private  endpoint // for this machine
	public   endpoint // for credentials
}

// startHost starts the server. The caller holds server.lock until after stop.
func (d *Dir) startHost(o LeadOptions) (*host, error) {
	// The last host may have been killed, and another program may have its port by now.
	if err := os.Remove(d.file(addressFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	creds, err := d.credentials()
	if err != nil {
		return nil, err
	}
	options := server.Options{Dir: d.file("nats"), Listen: cmp.Or(o.Listen, DefaultListen), Users: creds.users(), Log: o.Log}
	reachedBy, err := names(options.Listen, o.Advertise)
	if err != nil {
		return nil, err
	}
	var pin string
	if o.Certificate != nil || beyondLoopback(options.Listen) || slices.ContainsFunc(o.Advertise, beyondLoopback) {
		authority, err := server.ParseAuthority(creds.Authority)
		if err != nil {
			return nil, err
		}
		hosts := make([]string, len(reachedBy))
		for i, name := range reachedBy {
			hosts[i] = hostOf(name)
		}
		if options.TLS, err = authority.TLS(hosts, o.Certificate); err != nil {
			return nil, err
		}
		pin = authority.Pin()
	}
	s, err := server.Start(options)
	if err != nil {
		return nil, err
	}

	h := &host{dir: d, server: s, operator: creds.user(local), private: at(s.Address()), public: at(withPort(reachedBy[0], s.Address()))}
	if everywhere(hostOf(s.Address())) {
		h.private = at(withPort("127.0.0.1", s.Address()))
	}
	h.private.Pin, h.public.Pin = pin, pin
	if o.Certificate != nil {
		// The scheme keeps a client from talking to an impostor that offers no TLS.
		h.public = endpoint{Servers: []string{"tls://" + h.public.address()}, OwnCertificate: true}
	}
	return h, nil
}

func (h *host) stop() {
	_ = os.Remove(h.dir.file(addressFile)) // if it stays, the free lock shows that it is stale
	h.server.Stop()
}

// lead runs the lead until ctx ends. Commands learn the address once it leads.
func (h *host) lead(ctx context.Context, o lead.Options) error {
	c, err := client.Connect(at(DefaultListen).url(h.operator), h.server.InProcess())
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ready := o.Ready
	var announceErr error
	o.Keyring, o.Lives = &Keyring{dir: h.dir, public: h.public, apply: h.server.SetUsers}, h.dir.ownLives
	o.Witness = h.dir.file("nats/ends")
	o.Ready = func() {
		if announceErr = os.WriteFile(h.dir.file(addressFile), messages.Encode(h.private), 0o600); announceErr != nil {
			fail(announceErr)
		} else {
			ready()
		}
	}
	err = lead.Run(ctx, c.Conn(), o)
	return errors.Join(err, announceErr)
}

// url returns the local operator's URL.
func (h *host) url() string { return h.private.url(h.operator) }
