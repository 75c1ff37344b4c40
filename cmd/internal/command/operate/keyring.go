package operate

import (
	"context"
	"errors"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A keyring is a fleet's credentials, wherever they are kept: with the lead or,
// after `creds accounts`, in the data directory.
type keyring struct {
	*cli.Streams
	fleet *connect.Fleet
}

// do carries out a command about credentials.
func (k keyring) do(ctx context.Context, command messages.Command) (effect messages.Effect, err error) {
	outside, file, err := k.outside()
	if err != nil {
		return effect, err
	}
	onLead := func() (effect messages.Effect, err error) {
		err = k.fleet.Use(ctx, func(c *client.Client) (err error) {
			effect, err = c.Do(ctx, command)
			return err
		})
		return effect, err
	}
	switch {
	case outside == nil:
		return onLead()
	case command.Verb == messages.Issue:
		effect.URL, err = outside.Issue(*command.Identity)
	case command.Verb == messages.Revoke:
		effect.Holders, err = outside.Revoke(*command.Identity)
	case command.Verb == messages.Holders:
		effect.Holders, err = outside.Holders()
	default:
		effect.CA, err = outside.CA()
	}
	if err != nil || command.Identity == nil {
		return effect, err
	}
	// See server.SetUsers for why twice.
	k.Err.Printf("This takes effect once each server has %s and has reloaded twice (`nats-server --signal reload`).\n",
		file)
	if command.Identity.Role == messages.RoleBridge {
		if _, err := onLead(); err != nil && !errors.Is(err, context.Canceled) {
			k.Err.Printf("The lead must also know of this, for the bridge's replies: " +
				"run the command again once one is up.\n")
		}
	}
	return effect, ctx.Err()
}

// outside returns nil unless the command is about a data directory that keeps an outside server's accounts.
func (k keyring) outside() (*datadir.Keyring, string, error) {
	if url, err := k.fleet.URL(); url != "" || err != nil {
		return nil, "", err
	}
	dir, err := k.fleet.Dir()
	if err != nil {
		return nil, "", err
	}
	return dir.Outside()
}
