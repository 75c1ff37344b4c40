package datadir

import (
	"time"

	"github.com/muster/muster/lead/web/access"
	"github.com/muster/muster/messages"
)

const signInsFile = "sign-ins.json"

// LoadSignIns implements access.Store.
func (d *Dir) LoadSignIns(saved *access.Saved) error { return d.load(signInsFile, saved) }

// SaveSignIns implements access.Store.
func (d *Dir) SaveSignIns(saved *access.Saved) error {
	saved.Format = format
	return d.save(signInsFile, saved)
}

// Issued implements access.Store.
func (d *Dir) Issued(who messages.Identity) (time.Time, error) {
	c, err := d.credentials()
	if err != nil {
		return time.Time{}, err
	}
	if h, found := c.find(who); found || who == messages.LocalOperator {
		return h.Issued, nil
	}
	var f fleet
	if err := d.load(fleetFile, &f); err != nil || f.Server != "" && c.Outside == nil {
		return time.Time{}, err // the outside server keeps its own users
	}
	return time.Time{}, messages.ErrNotFound.Errorf("%s %s has no credential", who.Role, who.Name)
}
