package api

import "github.com/muster/muster/messages"

// SignIns are those of the lead's dashboard.
type SignIns interface {
	// Link returns an address that signs its first visitor in as that person.
	Link(messages.Identity) (string, error)
	EndAll(messages.Identity) error
}

// signing carries out messages.SignIn or messages.SignOut.
func signing(signIns SignIns, who messages.Identity, verb messages.Verb) (effect messages.Effect, err error) {
	switch {
	case signIns == nil:
		err = messages.ErrRefused.Errorf("no dashboard is served; start `muster up`, or `muster lead --http HOST:PORT`")
	case verb == messages.SignOut:
		err = signIns.EndAll(who)
	default:
		effect.URL, err = signIns.Link(who)
	}
	return effect, err
}
