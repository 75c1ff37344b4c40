package datadir

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/lead/server"
	"github.com/muster/muster/messages"
)

const (
	// maxEnrolled bounds the workers of one join credential, and so what its holder can make the server keep.
	maxEnrolled = 1000
	// departedKept is how many of those that have left the fleet keep their credential.
	departedKept = 100
	// minKey is the fewest bytes of a key that cannot be guessed.
	minKey = 16
)

// A Keyring is the directory's credentials for one server. It is an api.Keyring.
type Keyring struct {
	dir    *Dir
	public endpoint
	apply  func([]server.User) error // makes the server take these users

	storing sync.Mutex
	mu      sync.Mutex
	edits   []*edit // that wait for storing
}

type edit struct {
	do  func(*credentials) error
	err error
}

// change edits the holders, unless do fails. The edits that wait together are
// stored together, since the server takes time for every user at each change.
func (k *Keyring) change(do func(*credentials) error) error {
	own := &edit{do: do}
	k.mu.Lock()
	k.edits = append(k.edits, own)
	k.mu.Unlock()

	k.storing.Lock()
	defer k.storing.Unlock()
	k.mu.Lock()
	edits := k.edits
	k.edits = nil
	k.mu.Unlock()
	if len(edits) == 0 {
		return own.err
	}
	err := k.dir.withCredentials(func(c *credentials) error {
		stored := c.Holders
		for _, e := range edits {
			draft := *c
			draft.Holders = slices.Clone(c.Holders)
			if e.err = e.do(&draft); e.err == nil {
				c.Holders = draft.Holders
			}
		}
		if slices.Equal(stored, c.Holders) {
			return nil
		}
		return k.store(c)
	})
	for _, e := range edits {
		e.err = cmp.Or(err, e.err)
	}
	return own.err
}

// store puts a change in force, and only then saves it: a repeat of one that
// failed must not find it done.
func (k *Keyring) store(c *credentials) error {
	if err := k.apply(c.users()); err != nil {
		return err
	}
	return k.dir.save(credentialsFile, c)
}

// Issue implements api.Keyring.
func (k *Keyring) Issue(id messages.Identity) (url string, err error) {
	err = k.change(func(c *credentials) error {
		h, found := c.find(id)
		switch {
		case h.Join != "":
			return messages.ErrRefused.Errorf("worker %s was enrolled with join %s; "+
				"choose another name, or revoke it first", id.Name, h.Join)
		case id.Role == messages.RoleJoin && c.Outside != nil:
			return messages.ErrRefused.Errorf("the lead cannot add users to an outside server, " +
				"so it cannot enrol workers; " +
				"make a credential for each with `muster creds worker NAME`")
		case found:
			url = k.public.url(c.user(h))
			return nil
		}
		for _, h := range c.Holders {
			if id.Submits() && h.Submits() && id.Role != h.Role && id.Source() == h.Source() {
				return messages.ErrRefused.Errorf("%s %s already submits as source %s; choose another name",
					h.Role, h.Name, h.Source())
			}
		}
		h = newHolder(id)
		c.Holders, url = append(c.Holders, h), k.public.url(c.user(h))
		return nil
	})
	return url, err
}

// Revoke implements api.Keyring.
func (k *Keyring) Revoke(id messages.Identity) (revoked []messages.Holder, err error) {
	err = k.change(func(c *credentials) error {
		revoked = c.remove(func(h holder) bool {
			return h.Identity == id || id.Role == messages.RoleJoin && h.Join == id.Name
		})
		if revoked == nil {
			return messages.ErrNotFound.Errorf("%s %s has no credential; `muster creds ls` lists them",
				id.Role, id.Name)
		}
		return nil
	})
	return revoked, err
}

// Holders implements api.Keyring.
func (k *Keyring) Holders() ([]messages.Holder, error) {
	c, err := k.dir.credentials()
	holders := make([]messages.Holder, len(c.Holders))
	for i, h := range c.Holders {
		holders[i] = h.Holder
	}
	return holders, err
}

// CA implements api.Keyring.
func (k *Keyring) CA() (string, error) {
	if k.public.OwnCertificate {
		return "", messages.ErrRefused.Errorf("the server's certificate is not muster's; " +
			"trust the authority that signed it")
	}
	c, err := k.dir.credentials()
	if err != nil {
		return "", err
	}
	authority, err := server.ParseAuthority(c.Authority)
	if err != nil {
		return "", err
	}
	return authority.Certificate(), nil
}

// Enrol implements api.Keyring. A name goes to another key only once its worker
// has left the fleet, and then with another password.
func (k *Keyring) Enrol(join string, e messages.Enrolment, live map[string]bool) (url string, err error) {
	id := messages.Identity{Role: messages.RoleWorker, Name: messages.EnrolledName(join, e.Name)}
	if err := id.Check(); err != nil {
		return "", messages.ErrInvalid.Errorf("%v", err)
	} else if len(e.Key) < minKey {
		return "", messages.ErrInvalid.Errorf("the key must be random, and at least %d bytes long", minKey)
	}
	sum := sha256.Sum256(fmt.Append(nil, id.Name, " ", e.Key))
	keyHash := hex.EncodeToString(sum[:])
	// One that has just enrolled is on its way into the fleet.
	departed := func(h holder) bool {
		return h.Join == join && !live[h.Name] && time.Since(h.Issued).Abs() > messages.LostAfter
	}
	err = k.change(func(c *credentials) error {
		if _, valid := c.find(messages.Identity{Role: messages.RoleJoin, Name: join}); !valid {
			// It was revoked since the request was sent.
			return messages.ErrRefused.Errorf("join %s has no credential", join)
		}
		switch h, found := c.find(id); {
		case found && h.Join != join:
			return messages.ErrRefused.Errorf("worker %s has a credential of its own; give this one another --name",
				id.Name)
		case found && h.KeyHash == keyHash:
			url = k.public.url(c.user(h))
			return nil
		case live[id.Name], found && !departed(h):
			return messages.ErrNameTaken.Errorf("another worker named %s is running; give this one another --name",
				id.Name)
		}
		c.remove(func(h holder) bool { return h.Identity == id })
		gone := c.count(departed)
		c.remove(func(h holder) bool {
			drop := gone > departedKept && departed(h)
			if drop {
				gone--
			}
			return drop
		})
		if c.count(func(h holder) bool { return h.Join == join }) >= maxEnrolled {
			return messages.ErrRefused.Errorf("join %s has %d workers, which is the limit; "+
				"make another join credential", join, maxEnrolled)
		}
		h := newHolder(id)
		h.Join, h.KeyHash = join, keyHash
		c.Holders, url = append(c.Holders, h), k.public.url(c.user(h))
		return nil
	})
	return url, err
}

// EnrolmentKey returns the secret with which the workers of this directory enrol.
func (d *Dir) EnrolmentKey() (string, error) {
	c, err := d.credentials()
	return c.user(holder{Salt: "enrolment"}).Password, err
}
