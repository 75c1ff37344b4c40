package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
)

// Choose is Admit without the refusals: it settles and chooses, whatever the
// tier, and whether or not the configuration has the names.
func (s *Settings) Choose(source string, sub *messages.Submission) messages.Choice {
	sub.Priority = cmp.Or(sub.Priority, messages.Normal)
	sub.Tier = s.Tier(source, sub.Tier)
	rule := s.rule(&Task{Source: source, Submission: sub})

	c := messages.Choice{
		Project: cmp.Or(sub.Project, rule.Project, s.DefaultProject),
		Agent:   sub.Agent,
		Model:   sub.Model,
	}
	if c.Project == messages.NoProject {
		c.Project = ""
	}
	presets := [...]string{sub.Preset, rule.Preset, s.DefaultPreset}
	for _, name := range presets {
		c.Agent = cmp.Or(c.Agent, s.Presets[name].Agent)
	}
	// A preset's model and arguments mean nothing to another agent.
	name := cmp.Or(presets[:]...)
	if preset := s.Presets[name]; preset.Agent == "" || preset.Agent == c.Agent {
		c.Preset, c.Model = name, cmp.Or(c.Model, preset.Model)
	}
	return c
}

// Choices returns the projects that would admit a submission for which neither
// it, a rule nor the default names one. For any other it returns none.
func (s *Settings) Choices(source string, sub messages.Submission) (names []string) {
	s.Choose(source, &sub) // rules see the settled tier and priority
	if cmp.Or(sub.Project, s.rule(&Task{Source: source, Submission: &sub}).Project, s.DefaultProject) != "" {
		return nil
	}
	for _, name := range sortedKeys(s.Projects) {
		sub.Project = name
		if _, err := s.Admit(source, &sub); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// ChooseAgain returns what these settings make of a submission that earlier ones
// gave the choice c. Its project stays, and so does a preset that the task has moved on to.
func (s *Settings) ChooseAgain(source string, sub messages.Submission, c messages.Choice, movedOn bool) messages.Choice {
	if _, known := s.Presets[c.Preset]; movedOn && known {
		return s.withPreset(c, c.Preset)
	} else if movedOn {
		return c
	}
	again := s.Choose(source, &sub)
	if again.Project != c.Project { // another rule has matched, whose preset is meant for another project
		sub.Project = cmp.Or(c.Project, messages.NoProject)
		again = s.Choose(source, &sub)
	}
	if _, err := find("preset", again.Preset, s.Presets); err != nil {
		return c // its run fails, and names the preset
	}
	again.Branch = c.Branch
	return again
}

// Escalation returns the choice that gets a run after a check has failed under c.
func (s *Settings) Escalation(c messages.Choice) (messages.Choice, bool) {
	name := s.Presets[c.Preset].Escalate
	return s.withPreset(c, name), name != ""
}

func (s *Settings) withPreset(c messages.Choice, name string) messages.Choice {
	preset := s.Presets[name]
	c.Preset, c.Model, c.Agent = name, preset.Model, cmp.Or(preset.Agent, c.Agent)
	return c
}

// Fallback returns the choice that takes over when no worker can use the agent of c.
func (s *Settings) Fallback(c messages.Choice) (messages.Choice, bool) {
	name := s.Presets[c.Preset].Fallback
	return s.withPreset(c, name), name != ""
}

// Reviewer returns the choice that reads the green changes of a task with the choice c.
func (s *Settings) Reviewer(c messages.Choice) (messages.Choice, bool) {
	name := s.Projects[c.Project].Reviewer
	c.Agent = "" // a preset that names none gets the worker's first
	return s.withPreset(c, name), name != ""
}

// Candidate returns the choice of one of a task's candidates, which is a preset or else an agent.
func (s *Settings) Candidate(c messages.Choice, name string) messages.Choice {
	if _, isPreset := s.Presets[name]; isPreset {
		return s.withPreset(c, name)
	}
	return messages.Choice{Project: c.Project, Branch: c.Branch, Agent: name}
}

// usualMends is how many rounds a built-in agent gets to mend its change.
const usualMends = 2

// Mends returns how many rounds an agent gets under a preset.
func (s *Settings) Mends(preset, agent string) int {
	if rounds := s.Presets[preset].Mend; rounds != nil {
		return *rounds
	}
	if slices.Contains(messages.BuiltinAgents, s.Agents[agent].Kind) {
		return usualMends
	}
	return 0
}

// ProjectPlan returns what a worker needs for a step that has no agent.
func (s *Settings) ProjectPlan(name string) (*messages.Plan, error) {
	project, known := s.Projects[name]
	if !known {
		return nil, Unknown("project", name, sortedKeys(s.Projects))
	}
	return &messages.Plan{Project: &project.Project, Limits: s.Limits.Limits}, nil
}

// Plan returns what a worker needs to run a choice whose Agent is set. It fails
// if the configuration no longer has one of the names.
func (s *Settings) Plan(c messages.Choice) (*messages.Plan, error) {
	if c.Agent == "" {
		return nil, fmt.Errorf("no agent: install one of %s, or name another", list(messages.BuiltinAgents))
	}
	agent, agentErr := find("agent", c.Agent, s.Agents)
	preset, presetErr := find("preset", c.Preset, s.Presets)
	project, projectErr := find("project", c.Project, s.Projects)
	if err := cmp.Or(agentErr, presetErr, projectErr); err != nil {
		return nil, err
	}
	plan := &messages.Plan{Agent: agent, Model: c.Model, Args: preset.Args, Limits: s.Limits.Limits}
	if agent.Kind != messages.KindEcho {
		plan.Prices = s.Prices
	}
	if c.Project != "" {
		plan.Project = new(project.Project)
	}
	return plan, nil
}
