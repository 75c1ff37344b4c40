package link

import (
	"maps"
	"slices"

	"github.com/muster/muster/messages"
)

// A ledger knows which steps a session has, so that an order which comes again starts nothing.
type ledger struct {
	open    map[messages.StepID]*Lease // until the last update is taken; nil for a step that ended at once
	ended   map[messages.StepID]bool   // taken since the last heartbeat
	covered uint64                     // the Seq of the last heartbeat's receipt
	epoch   string                     // of the steps
	orphans int                        // open steps of earlier sessions
}

func newLedger() ledger {
	return ledger{open: map[messages.StepID]*Lease{}, ended: map[messages.StepID]bool{}}
}

func (l *ledger) knows(id messages.StepID) bool {
	_, open := l.open[id]
	return open || l.ended[id]
}

func (l *ledger) list() []messages.StepID { return slices.Collect(maps.Keys(l.open)) }

func (l *ledger) stop(id messages.StepID, cause error) {
	if lease := l.open[id]; lease != nil {
		lease.stop(cause)
	}
}

// end forgets a step, except for an order that is still on its way.
func (l *ledger) end(id messages.StepID) {
	delete(l.open, id)
	l.ended[id] = true
}

// cover notes that a heartbeat's receipt has covered all orders up to seq.
func (l *ledger) cover(seq uint64) {
	l.covered, l.ended = seq, map[messages.StepID]bool{}
}
