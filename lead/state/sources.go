package state

import "github.com/muster/muster/messages"

// Sources says what kind of submitter each source is, beside the operator's.
type Sources struct {
	Members map[string]bool `json:"members"` // people
	Bridges map[string]bool `json:"bridges"` // that get replies
}

func (s *Sources) fold(e *messages.Event) {
	switch e.Type {
	case messages.BridgeAdded:
		s.Bridges[e.Source] = true
		delete(s.Members, e.Source) // a revoked member may have had the name
	case messages.MemberAdded:
		s.Members[e.Source] = true
	case messages.BridgeRemoved:
		delete(s.Bridges, e.Source)
	}
}
