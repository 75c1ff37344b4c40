package datadir

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/messages/client"
)

// DefaultListen is where the server listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:4222"

const (
	leadLock   = "lead.lock"
	serverLock = "server.lock"
	fleetFile  = "fleet.json"

	// pollEvery is how often a process looks at a lock that it waits for.
	pollEvery = 10 * time.Millisecond
	// leadLockPatience outlasts the instants in which others look at lead.lock.
	leadLockPatience = 500 * time.Millisecond
)

// fleet is what the last lead leaves for the commands that come while none runs.
type fleet struct {
	Format int      `json:"format"`
	Config string   `json:"config,omitempty"`
	Public endpoint `json:"public,omitzero"`  // the one in credentials
	Server string   `json:"server,omitempty"` // the URL of an outside server, which holds the fleet's data
}

// LeadOptions configure Lead.
type LeadOptions struct {
	Config *config.Config
	Listen string // empty: DefaultListen
	// Advertise lists the names by which others reach the server, each a HOST or
	// HOST:PORT. The first goes into credentials. Empty: that of Listen, or this machine's.
	Advertise []string
	// Certificate is the server's own. Without one, a server that is reached from
	// beyond loopback has one from the directory's authority.
	Certificate *tls.Certificate
	Server      string // the URL of an outside server to use instead
	Observer    lead.Observer
	SignIns     api.SignIns // nil if no dashboard is served
	Log         zerolog.Logger
	// Ready is called once the fleet can be used, with the local operator's URL
	// and the server's address. It must not block.
	Ready func(operatorURL, address string)
}

// Lead runs the fleet's lead, and its server unless that is an outside one,
// until ctx ends. A command that hosts them in passing gives way.
func (d *Dir) Lead(ctx context.Context, o LeadOptions) error {
	lock := d.lock(leadLock)
	patience, cancel := context.WithTimeout(ctx, leadLockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(patience, pollEvery); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another `muster up` or `muster lead` runs on %s; stop it, or give this one another --data", d.path)
	} else if err != nil {
		return unlessStopped(ctx, err)
	}
	defer func() { _ = lock.Unlock() }()

	creds, err := d.credentials()
	if err != nil {
		return err
	}
	if creds.Outside != nil && o.Server == "" {
		if o.Listen != "" || o.Advertise != nil || o.Certificate != nil {
			return fmt.Errorf("%s is for an outside server, since `muster creds accounts`; drop the flags of muster's own, or give another --data", d.path)
		}
		o.Server = creds.Outside.url(creds.user(local))
	}
	f := fleet{Format: format, Server: o.Server}
	if o.Config.Path != "" {
		if f.Config, err = filepath.Abs(o.Config.Path); err != nil {
			return err
		}
	}
	if o.Server != "" {
		return d.leadOutside(ctx, f, o)
	}
	return unlessStopped(ctx, d.leadEmbedded(ctx, f, o))
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

func (d *Dir) leadEmbedded(ctx context.Context, f fleet, o LeadOptions) error {
	lock := d.lock(serverLock)
	patience, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	if _, err := lock.TryLockContext(patience, pollEvery); errors.Is(err, context.DeadlineExceeded) {
		return d.errSuspended()
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	h, err := d.startHost(o)
	if err != nil {
		return err
	}
	defer h.stop()
	f.Public = h.public
	if err := d.save(fleetFile, f); err != nil {
		return err
	}
	return h.lead(ctx, lead.Options{
		Config: o.Config, Observer: o.Observer, SignIns: o.SignIns, Log: o.Log,
		Ready: func() { o.Ready(h.url(), h.public.address()) },
	})
}

func (d *Dir) leadOutside(ctx context.Context, f fleet, o LeadOptions) error {
	c, err := client.Connect(o.Server)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := d.save(fleetFile, f); err != nil {
		return err
	}
	address := c.Conn().ConnectedAddr()
	o.Log.Info().Str("server", address).Msg("an outside server needs sync_interval: always, or a power cut can lose what it acknowledged")
	return lead.Run(ctx, c.Conn(), lead.Options{
		Config: o.Config, Observer: o.Observer, SignIns: o.SignIns, Log: o.Log, Lives: d.ownLives,
		Ready: func() { o.Ready(o.Server, address) },
	})
}
