package policy

import "github.com/muster/muster/messages"

// OwnEscalation names the preset that a task of `muster run` escalates to.
const OwnEscalation = "(escalation)"

// Own returns the settings of a task of `muster run`, which brings its own
// project, agents and limits. The fleet's tiers and its daily budget still hold.
func (s *Settings) Own(own *messages.OwnRun, preset string) *Settings {
	plan := &own.Plan
	o := &Settings{
		Projects: map[string]Project{}, Agents: map[string]messages.Agent{}, Presets: map[string]Preset{},
		Limits: Limits{Limits: plan.Limits, DailyBudget: s.Limits.DailyBudget}, Tiers: s.Tiers, Prices: plan.Prices,
	}
	if p := plan.Project; p != nil {
		o.Projects[p.Name] = Project{Project: *p, Tiers: s.Projects[p.Name].Tiers}
	}
	add := func(name string, plan *messages.Plan, escalate string) {
		o.Agents[plan.Agent.Name] = plan.Agent
		o.Presets[name] = Preset{Agent: plan.Agent.Name, Model: plan.Model, Args: plan.Args, Escalate: escalate}
	}
	if own.Escalate == nil {
		add(preset, plan, "")
	} else {
		add(OwnEscalation, own.Escalate, "")
		add(preset, plan, OwnEscalation)
	}
	return o
}
