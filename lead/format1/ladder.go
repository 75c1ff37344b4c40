package format1

import (
	"bytes"
	"cmp"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// ownEscalation names the preset that stands for the second plan of a task of `muster run`.
const ownEscalation = "(escalation)"

// readEscalation takes that plan from a task in a snapshot, or from the event that made the task.
func (f *Fleet) readEscalation(line []byte) {
	var old struct {
		ID      string `json:"id"`
		Task    string `json:"task"`
		Request struct {
			Own struct {
				Escalate *messages.Plan `json:"escalate"`
			} `json:"own"`
		} `json:"request"`
	}
	if !bytes.Contains(line, []byte(`"escalate":{`)) || messages.Decode(line, &old) != nil {
		return
	}
	t, plan := f.tasks[cmp.Or(old.Task, old.ID)], old.Request.Own.Escalate
	if t == nil || plan == nil || t.Request.Own == nil {
		return
	}
	t.Request.Own.Agents = map[string]messages.Agent{plan.Agent.Name: plan.Agent}
	t.Request.Own.Presets = map[string]messages.Preset{
		t.Request.Preset: {Agent: t.Request.Own.Plan.Agent.Name, Escalate: ownEscalation},
		ownEscalation:    {Agent: plan.Agent.Name, Model: plan.Model, Args: plan.Args},
	}
}

// convertLadder says which preset the task began with, and which it has moved on to.
func (t *task) convertLadder(to *flow.Task) {
	if !t.Escalated {
		to.Preset = t.Choice.Preset
		return
	}
	if to.Local() {
		to.Choice.Preset = ownEscalation
	}
	to.Preset, to.MovedOn, to.Climb.Presets = t.Request.Preset, true, []string{to.Choice.Preset}
}

// notesOfLastRun returns how many of the notes the last run was given. One that is still
// wanted has had them all, since a note that came later would have superseded it.
func (t *task) notesOfLastRun(notes []flow.Note) (n int) {
	if t.awaitsAgent() && !t.Superseded && (t.Progress != closed || t.After == afterInterruption) {
		return len(notes)
	}
	for n < len(notes) && notes[n].Done {
		n++
	}
	return n
}
