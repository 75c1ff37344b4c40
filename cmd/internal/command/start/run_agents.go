package start

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/worker/agent"
	"github.com/muster/muster/worker/runner"
)

// A planner gathers the presets and agents that a task of `muster run` may come to use.
// Only its own worker serves the task, so each agent must be on this machine.
type planner struct {
	settings *policy.Settings
	here     []string // the agents whose programs this machine has
	notes    *display.Printer
	own      *messages.OwnRun
}

func newPlanner(settings *policy.Settings, notes *display.Printer) planner {
	own := &messages.OwnRun{Presets: map[string]messages.Preset{}, Agents: map[string]messages.Agent{}}
	return planner{settings, agentsHere(settings), notes, own}
}

// plan returns what a submission needs, and sets its preset, agent, model and
// candidates to those that it resolved. With exec, that command is the agent.
func (p planner) plan(s *messages.Submission, exec string) (*messages.OwnRun, error) {
	if _, ok := p.settings.Presets[s.Preset]; !ok && s.Preset != "" {
		return nil, policy.Unknown("preset", s.Preset, slices.Sorted(maps.Keys(p.settings.Presets)))
	}
	choice := p.settings.Choose(messages.SourceCLI, new(*s))
	if exec != "" {
		p.own.Plan.Agent = messages.Agent{
			Name: execAgent, Kind: messages.KindCommand, Command: []string{"sh", "-c", exec}, Unreserved: true,
		}
	} else if err := p.addWork(s, choice); err != nil {
		return nil, err
	}
	p.addReviewer(choice)
	if len(p.own.Agents) > 0 {
		p.own.Plan.Prices = p.settings.Prices // they hold for all of its agents
	}
	return p.own, nil
}

// addWork adds what makes the change: the choice, or else the candidates.
func (p planner) addWork(s *messages.Submission, choice messages.Choice) error {
	if len(s.Candidates) == 0 && s.Agent == "" {
		s.Candidates = slices.Clone(p.settings.Presets[choice.Preset].Candidates)
	}
	// The task has a project, whether or not the configuration names it.
	if err := p.settings.CheckCandidates(messages.Choice{Project: s.Project}, s.Candidates); err != nil {
		return err
	}
	var first messages.Choice
	var err error
	if s.Candidates, first.Agent, err = p.addCandidates(choice, s.Candidates); err != nil {
		return err
	}
	switch named := len(p.settings.Presets[choice.Preset].Candidates) > 0; {
	case len(s.Candidates) == 0:
		first, err = p.addAgent(choice)
	case named: // its `mend` and `escalate` hold for the winner
		first.Preset, err = choice.Preset, p.addRung(choice, messages.Preset{Candidates: s.Candidates})
	case p.lacks(choice.Preset) && !p.reviews(choice):
		first.Preset = choice.Preset // it only names the task: the plan stands in for its agent
	}
	if err != nil {
		return err
	}
	plan, err := p.settings.Plan(first)
	if err != nil {
		return err
	}
	p.own.Plan, s.Preset, s.Agent, s.Model = *plan, first.Preset, first.Agent, first.Model
	return nil
}

// reviews reports whether a choice's preset is also its project's reviewer.
func (p planner) reviews(choice messages.Choice) bool {
	reviewer, has := p.settings.Reviewer(choice)
	return has && reviewer.Preset == choice.Preset
}

func (p planner) lacks(preset string) bool {
	_, added := p.own.Presets[preset]
	return !added
}

// addReviewer adds the project's reviewer, if it can run here. Its absence blocks nothing.
func (p planner) addReviewer(choice messages.Choice) {
	wanted, has := p.settings.Reviewer(choice)
	if !has {
		return
	}
	reviewer, plan, err := p.usable(wanted)
	if err != nil {
		p.note("the reviewer "+wanted.Preset+" is left out", err)
		return
	}
	p.own.Reviewer = reviewer.Preset
	if p.lacks(reviewer.Preset) {
		p.own.Agents[reviewer.Agent] = plan.Agent
		p.own.Presets[reviewer.Preset] = messages.Preset{Agent: reviewer.Agent, Model: plan.Model, Args: plan.Args}
	}
}

// addCandidates returns the names that run in their place, and the first one's agent.
func (p planner) addCandidates(of messages.Choice, wanted []string) (names []string, first string, err error) {
	for _, name := range wanted {
		candidate, err := p.addAgent(p.settings.Candidate(of, name))
		if err != nil {
			return nil, "", fmt.Errorf("candidate %s: %w", name, err)
		}
		names, first = append(names, cmp.Or(candidate.Preset, candidate.Agent)), cmp.Or(first, candidate.Agent)
	}
	return names, first, nil
}

// addStronger adds a rung of a ladder, which may have candidates, and returns the preset that runs in its place.
func (p planner) addStronger(wanted messages.Choice) (preset string, err error) {
	names := p.settings.Presets[wanted.Preset].Candidates
	if len(names) == 0 {
		choice, err := p.addAgent(wanted)
		return choice.Preset, err
	} else if !p.lacks(wanted.Preset) {
		return wanted.Preset, nil
	}
	p.own.Presets[wanted.Preset] = messages.Preset{} // a candidate may escalate to it
	if names, _, err = p.addCandidates(wanted, names); err != nil {
		return "", err
	}
	return wanted.Preset, p.addRung(wanted, messages.Preset{Candidates: names})
}

// addAgent adds a choice with its ladder and its fallbacks, and returns the one that runs in its place.
func (p planner) addAgent(wanted messages.Choice) (messages.Choice, error) {
	choice, plan, err := p.usable(wanted)
	if err != nil {
		return choice, err
	}
	p.own.Agents[choice.Agent] = plan.Agent
	if choice.Preset == "" || !p.lacks(choice.Preset) {
		return choice, nil
	}
	return choice, p.addRung(choice, messages.Preset{Agent: choice.Agent, Model: plan.Model, Args: plan.Args})
}

// addRung adds the preset of a choice, with its rounds and the presets that it leads to.
func (p planner) addRung(choice messages.Choice, preset messages.Preset) error {
	preset.Mend = p.settings.Presets[choice.Preset].Mend
	p.own.Presets[choice.Preset] = preset // a fallback may lead back to it
	if stronger, has := p.settings.Escalation(choice); has {
		next, err := p.addStronger(stronger)
		if err != nil {
			return fmt.Errorf("preset %s escalates to %s: %w", choice.Preset, stronger.Preset, err)
		} else if next != choice.Preset {
			preset.Escalate = next
		}
	}
	if fallback, has := p.settings.Fallback(choice); has {
		if next, err := p.addAgent(fallback); err != nil {
			p.note("the fallback "+fallback.Preset+" is left out", err)
		} else if next.Preset != choice.Preset {
			preset.Fallback = next.Preset
		}
	}
	p.own.Presets[choice.Preset] = preset
	return nil
}

// usable returns the choice with its agent named or, if this machine lacks that, the first fallback that it has.
func (p planner) usable(choice messages.Choice) (_ messages.Choice, _ *messages.Plan, first error) {
	for tried := map[string]bool{}; !tried[choice.Preset]; {
		choice.Agent = cmp.Or(choice.Agent, p.usualAgent())
		plan, err := p.planHere(choice)
		if err == nil {
			return choice, plan, nil
		}
		first, tried[choice.Preset] = cmp.Or(first, err), true
		if fallback, has := p.settings.Fallback(choice); has {
			choice = fallback
		}
	}
	return choice, nil, first
}

// usualAgent returns the first built-in agent here that is signed in, or else the first.
func (p planner) usualAgent() string {
	signedIn := slices.DeleteFunc(slices.Clone(p.here), func(name string) bool {
		return agent.SignedIn(p.settings.Agents[name], os.Environ()).Advice != ""
	})
	return cmp.Or(policy.FirstBuiltin(signedIn), policy.FirstBuiltin(p.here))
}

// planHere makes the plan of a choice, whose agent must be on this machine.
func (p planner) planHere(choice messages.Choice) (*messages.Plan, error) {
	if choice.Agent == "" {
		return nil, cli.WithAdvice(errors.New("no coding agent is on PATH"), noAgentAdvice)
	}
	plan, err := p.settings.Plan(choice)
	// A relative path is a program in the repository, which only the worker can find.
	if err == nil && !slices.Contains(p.here, choice.Agent) && !inRepository(plan.Agent.Program()) {
		err = errors.New("agent " + choice.Agent + " needs " + plan.Agent.Program() + ", which is not on PATH; " +
			"install it, or choose another with --agent")
	}
	return plan, err
}

func (p planner) note(what string, err error) {
	why, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), "\n", ";"), ";") // without its advice
	p.notes.Printf("%s %s: %s.\n", display.Yellow.Of("Note:"), what, why)
}

var noAgentAdvice = "Install one of " + strings.Join(messages.BuiltinAgents, ", ") +
	", name a configured one with --agent, or give any command with --exec."

func inRepository(program string) bool {
	return strings.Contains(program, "/") && !filepath.IsAbs(program)
}

// agentsHere returns the agents whose programs this machine has.
func agentsHere(settings *policy.Settings) []string {
	found := map[string]bool{}
	for _, program := range settings.Programs() {
		_, err := runner.LookPath(program, os.Environ())
		found[program] = err == nil
	}
	return settings.AgentsOf(found)
}
