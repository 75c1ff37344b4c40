package state

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

const (
	// basesKept is how many checks of a base the fleet remembers.
	basesKept = 1024
	// keptTasks is how many rejections with --keep the workers are told of.
	keptTasks = 64
)

// Projects is what the fleet knows of its repositories, apart from any task.
type Projects struct {
	Bases       []Base           `json:"bases"`
	Kept        []string         `json:"kept"`     // the latest tasks to be rejected with --keep
	Readings    map[int]*Reading `json:"readings"` // that are open, by number
	LastReading int              `json:"last_reading"`
}

// A Base is the result of one check, with its settings, on one commit of a project.
type Base struct {
	Key    string          `json:"key"`
	Status messages.Status `json:"status"`
	Named  bool            `json:"named,omitempty"` // its tests were told apart
}

// A Reading is a step that belongs to no task.
type Reading struct {
	flow.Step
	Request messages.ReadRequest `json:"request"`
}

// baseChecked returns the event that records a check of a base.
func baseChecked(project, commit, settings string, c *messages.Check) messages.Event {
	return messages.Event{
		Type: messages.BaseChecked, About: project + "@" + messages.Head(commit, 64), Digest: messages.Head(settings, messages.MaxField),
		Check: &messages.Check{Command: messages.Head(c.Command, messages.MaxOutput), Status: c.Status},
		Named: c.Tests.Told(),
	}
}

// judges reports whether a status says something about the commit, and not about a worker.
func judges(status messages.Status) bool {
	return status == messages.Passed || status == messages.CheckFailed || status == messages.TimedOut
}

func baseKey(e *messages.Event) string {
	sum := sha256.Sum256([]byte(e.About + " " + e.Digest + " " + e.Command))
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

func (p *Projects) base(key string) Base {
	if i := slices.IndexFunc(p.Bases, func(b Base) bool { return b.Key == key }); i >= 0 {
		return p.Bases[i]
	}
	return Base{}
}

func (p *Projects) fold(e *messages.Event) {
	if e.Type == messages.HoldLifted {
		kept := append(slices.Clone(p.Kept), e.About) // a copy, since orders share the list
		p.Kept = kept[max(0, len(kept)-keptTasks):]
		return
	}
	key := baseKey(e)
	p.Bases = append(slices.DeleteFunc(p.Bases, func(b Base) bool { return b.Key == key }), Base{key, e.Status, e.Named})
	p.Bases = p.Bases[max(0, len(p.Bases)-basesKept):]
}

func (p *Projects) open(e *messages.Event) *Reading {
	p.LastReading, p.Readings[e.Step] = e.Step, &Reading{flow.NewStep(e), *e.Read}
	return p.Readings[e.Step]
}
