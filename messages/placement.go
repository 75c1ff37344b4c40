package messages

import (
	"cmp"
	"fmt"
	"strings"
)

// A Basis is what decided a placement. It also says whether the task may move
// to an idle worker.
type Basis string

// The bases.
const (
	ByLoad       Basis = "load"    // moves at once
	ByLane       Basis = "lane"    // moves after affinity_wait
	ByChannel    Basis = "channel" // moves after affinity_wait
	BySender     Basis = "sender"  // moves after affinity_wait
	ByRework     Basis = "rework"  // moves after affinity_wait
	ByTarget     Basis = "target"
	ByPin        Basis = "pin"
	ByRule       Basis = "to"
	ByCustom     Basis = "custom"
	ByTurn       Basis = "turn" // round-robin
	ByHome       Basis = "home" // home-first
	ByFanOut     Basis = "fan-out"
	ByDelegation Basis = "delegation"
	ByApart      Basis = "apart" // from other tasks whose workers keep vanishing
	ByOwner      Basis = "own"   // the worker that a command brought
)

// A Placement says how a task came to its worker.
type Placement struct {
	Policy   string `json:"policy"`   // the routing policy that chose the worker
	Rule     *int   `json:"rule"`     // the rule that matched, from 0; nil when none did
	Fallback bool   `json:"fallback"` // true if something that was asked for could not be had
	Basis    Basis  `json:"basis"`
	// Binds is ByChannel or BySender if the placement ties that to the worker.
	Binds Basis `json:"binds,omitempty"`
}

// plainBases words each basis for people who have not read the routing policies.
var plainBases = map[Basis]string{
	ByLoad:    "chosen by how busy the workers were",
	ByLane:    "it takes background work",
	ByChannel: "it had this channel's earlier tasks",
	BySender:  "it had this person's earlier tasks",
	ByRework:  "it had the task's last run",
	ByTarget:  "the task asked for it",
	ByPin:     "the channel is pinned to it",
	ByRule:    "the rule prefers it",
	ByCustom:  "a custom policy picked it",
	ByTurn:    "it was its turn",
	ByHome:    "it is the home worker",
	ByOwner:   "started on this machine, for this task",
}

// InPlainWords says why a task is on its worker. reason is the policy's own, which starts,
// after a fallback, with what could not be had.
func (p *Placement) InPlainWords(reason string) string {
	why := cmp.Or(plainBases[p.Basis], reason)
	if last := strings.LastIndex(reason, "; "); p.Fallback && last >= 0 {
		why = reason[:last]
	}
	if p.Rule != nil {
		return fmt.Sprintf("rule %d: %s", *p.Rule, why)
	}
	return why
}
