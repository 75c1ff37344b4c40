// Package policy decides who may run what, with which agent, and on which
// worker. It is pure: values go in and a decision comes out, with no I/O and no
// clock, so the lead, `route explain` and `route replay` all get the same answer.
package policy

import (
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/messages"
)

// Settings is muster.yaml as data. Nothing changes it once it is loaded, so it
// is safe for concurrent use.
type Settings struct {
	Projects       map[string]Project
	DefaultProject string                    // default_project, else the only project
	Agents         map[string]messages.Agent // the built-in ones included
	Presets        map[string]Preset
	DefaultPreset  string
	Limits         Limits
	Tiers          []messages.Tier // that are admitted
	Sources        map[string]Source
	Schedules      map[string]Schedule
	Prices         map[string]messages.Price
	Retention      time.Duration // of finished tasks
	Routing        Routing
	// Digest stands for the files that a leading lead read them from. It is empty in any other use.
	Digest string
}

// A Project is a repository, with what the lead alone needs to know of it.
type Project struct {
	messages.Project
	Tiers       []messages.Tier // if not nil, admitted in place of Settings.Tiers
	PublishOn   *Selector       // if not nil, the workers that may publish
	Reviewer    string          // the preset that reads each green change
	Issues      string          // the label of the issues that become tasks
	Follow      bool            // a pull request in trouble is reworked unasked
	ForgeReview bool            // each green, unflagged change becomes a draft pull request
}

// PublishModes lists the ways to publish a change, the default first.
var PublishModes = []string{messages.PublishBranch, messages.PublishPush, messages.PublishPR}

// A Preset is a messages.Preset, of which a View shows only what routing depends on.
type Preset struct {
	Agent      string   `json:"agent,omitempty"`
	Model      string   `json:"model,omitempty"`
	Args       []string `json:"-"`
	Mend       *int     `json:"-"`
	Escalate   string   `json:"-"`
	Fallback   string   `json:"fallback,omitempty"`
	Candidates []string `json:"candidates,omitempty"`
}

// Limits bound runs and spending.
type Limits struct {
	messages.Limits
	BatchBudget float64 // USD
	DailyBudget float64 // USD; 0: none
}

// A Source says how far one submitter's word on a tier is taken.
type Source struct {
	DefaultTier messages.Tier `json:"default_tier,omitempty"`
	MaxTier     messages.Tier `json:"max_tier,omitempty"`
	Review      bool          `json:"-"` // it may pass on reviews of its own tasks
	Quota       Quota         `json:"-"`
}

// A Quota bounds what a source, and each of its senders, may ask for. Zero stands for DefaultQuota's figure.
type Quota struct {
	Rate, SenderRate     int // tasks a minute
	Queued, SenderQueued int
}

// DefaultQuota is well above what people, and the systems that serve them, ask for.
var DefaultQuota = Quota{Rate: 10_000, Queued: 50_000, SenderRate: 120, SenderQueued: 500}

// Defaults returns the settings that hold with no configuration file.
func Defaults() *Settings {
	s := &Settings{
		Projects: map[string]Project{},
		Agents:   map[string]messages.Agent{messages.KindEcho: {Name: messages.KindEcho, Kind: messages.KindEcho, Free: true}},
		Presets:  map[string]Preset{},
		Limits: Limits{
			Limits: messages.Limits{
				RunTimeout:    messages.Duration(30 * time.Minute),
				VerifyTimeout: messages.Duration(30 * time.Minute),
				RunBudget:     5,
				IdleTimeout:   messages.Duration(15 * time.Minute),
			},
			BatchBudget: 25,
		},
		Tiers:     []messages.Tier{messages.Owner, messages.Team},
		Sources:   map[string]Source{},
		Schedules: map[string]Schedule{},
		Retention: 30 * 24 * time.Hour,
		Routing:   DefaultRouting(),
	}
	for _, name := range messages.BuiltinAgents {
		s.Agents[name] = messages.Agent{Name: name, Kind: name}
	}
	return s
}

// Programs returns, sorted, every program that workers must look for.
func (s *Settings) Programs() []string {
	programs := Set{}
	for _, agent := range s.Agents {
		programs[agent.Program()] = true
	}
	delete(programs, "")
	return sortedKeys(programs)
}

// AgentsOf returns, sorted, the agents that a worker with these programs has.
func (s *Settings) AgentsOf(programs map[string]bool) []string {
	var names []string
	for name, agent := range s.Agents {
		if program := agent.Program(); program == "" || programs[program] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Usable returns, sorted, the agents that a worker has and is not resting.
func (s *Settings) Usable(hello *messages.Hello) []string {
	return slices.DeleteFunc(s.AgentsOf(hello.Programs), func(agent string) bool { return hello.Resting[agent] != "" })
}

// FirstBuiltin returns the agent for a task that names none, on a worker that
// has these agents, or "" if none of them is built in.
func FirstBuiltin(agents []string) string {
	for _, name := range messages.BuiltinAgents {
		if slices.Contains(agents, name) {
			return name
		}
	}
	return ""
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
