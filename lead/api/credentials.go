package api

import (
	"context"
	"errors"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// A Keyring keeps the credentials of the lead's server. A change is in force when its method returns.
type Keyring interface {
	// Issue returns the URL of an identity, the same each time until it is revoked.
	Issue(messages.Identity) (string, error)
	// Revoke ends a credential and those that it enrolled, and returns them.
	Revoke(messages.Identity) ([]messages.Holder, error)
	Holders() ([]messages.Holder, error)
	// Enrol returns the URL of a worker of a join credential. live says which workers are in the fleet.
	Enrol(join string, e messages.Enrolment, live map[string]bool) (string, error)
	// CA returns the certificate that stock clients must trust.
	CA() (string, error)
}

var errNoKeyring = messages.ErrRefused.Errorf(
	"this fleet is on an outside NATS server, whose users the lead does not keep; see `muster creds accounts --help`")

// credentials issues and revokes, and keeps the state and the bridges' consumers in step.
type credentials struct {
	loop    Loop
	keyring Keyring
	replies *store.Replies
}

func checkIdentity(id *messages.Identity) error {
	if id == nil {
		return messages.ErrInvalid.Errorf("the command names nobody")
	}
	if err := id.Check(); err != nil {
		return messages.ErrInvalid.Errorf("%v", err)
	}
	return nil
}

// issue makes a credential and, for a bridge, what its replies need. On an outside server it does only the second.
func (c *credentials) issue(ctx context.Context, by string, id *messages.Identity) (messages.Effect, error) {
	var effect messages.Effect
	err := checkIdentity(id)
	if err != nil {
		return effect, err
	}
	switch {
	case c.keyring != nil:
		effect.URL, err = c.keyring.Issue(*id)
	case id.Role != messages.RoleBridge:
		err = errNoKeyring
	}
	if err == nil && id.Role == messages.RoleMember {
		err = c.loop.Decide(ctx, func(m *state.Machine) { m.Admin.AddMember(by, id.Name) })
	}
	if err != nil || id.Role != messages.RoleBridge {
		return effect, err
	}
	if err := c.replies.AddBridge(ctx, id.Name); err != nil {
		return effect, err
	}
	return effect, c.loop.Decide(ctx, func(m *state.Machine) { m.Admin.AddBridge(by, id.Name) })
}

// revoke is the reverse of issue.
func (c *credentials) revoke(ctx context.Context, by string, id *messages.Identity) (messages.Effect, error) {
	var effect messages.Effect
	err := checkIdentity(id)
	if err != nil {
		return effect, err
	}
	switch {
	case c.keyring != nil:
		effect.Holders, err = c.keyring.Revoke(*id)
	case id.Role != messages.RoleBridge:
		err = errNoKeyring
	}
	// A bridge with no credential may be one whose last revocation was cut short here.
	if err != nil && !errors.Is(err, messages.ErrNotFound) || id.Role != messages.RoleBridge {
		return effect, err
	}
	if err := c.loop.Decide(ctx, func(m *state.Machine) { m.Admin.RemoveBridge(by, id.Name) }); err != nil {
		return effect, err
	}
	if err := c.replies.RemoveBridge(ctx, id.Name); err != nil {
		return effect, err
	}
	return effect, err
}

func (c *credentials) holders() (effect messages.Effect, err error) {
	if c.keyring == nil {
		return effect, errNoKeyring
	}
	effect.Holders, err = c.keyring.Holders()
	return effect, err
}

func (c *credentials) authority() (effect messages.Effect, err error) {
	if c.keyring == nil {
		return effect, errNoKeyring
	}
	effect.CA, err = c.keyring.CA()
	return effect, err
}

func (c *credentials) enrol(ctx context.Context, join string, e *messages.Enrolment) (messages.Effect, error) {
	var effect messages.Effect
	if c.keyring == nil {
		return effect, errNoKeyring
	}
	live, err := view(ctx, c.loop, (*state.Views).Present)
	if err != nil {
		return effect, err
	}
	effect.URL, err = c.keyring.Enrol(join, *e, live)
	return effect, err
}
