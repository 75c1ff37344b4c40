package policy

import (
	"maps"

	"github.com/muster/muster/messages"
)

// Own returns the settings of a task of `muster run`, which brings its own
// project, agents and limits. The fleet's tiers and its daily budget still hold.
func (s *Settings) Own(own *messages.OwnRun, preset string) *Settings {
	plan := &own.Plan
	o := &Settings{
		Projects: map[string]Project{}, Agents: map[string]messages.Agent{}, Presets: map[string]Preset{},
		Limits: Limits{Limits: plan.Limits, DailyBudget: s.Limits.DailyBudget}, Tiers: s.Tiers, Prices: plan.Prices,
	}
	if p := plan.Project; p != nil {
		o.Projects[p.Name] = Project{Project: *p, Tiers: s.Projects[p.Name].Tiers, Reviewer: own.Reviewer}
	}
	maps.Copy(o.Agents, own.Agents)
	for name, p := range own.Presets {
		o.Presets[name] = Preset(p)
	}
	first := o.Presets[preset]
	first.Agent, first.Model, first.Args = plan.Agent.Name, plan.Model, plan.Args
	o.Agents[plan.Agent.Name], o.Presets[preset] = plan.Agent, first
	return o
}
