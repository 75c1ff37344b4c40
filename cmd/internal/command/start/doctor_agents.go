package start

import (
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/worker/agent"
)

// examineAgents says of each agent on this machine how it is signed in, and who
// can see that credential. An agent that is signed out is a failure only if all are.
func examineAgents(settings *policy.Settings) (findings []finding) {
	for _, name := range agentsHere(settings) {
		if name == messages.KindEcho {
			continue
		}
		s := agent.SignedIn(settings.Agents[name], os.Environ())
		var said []string
		if len(s.Kept) > 0 {
			said = append(said, "the key stays with the worker ("+strings.Join(s.Kept, ", ")+")")
		}
		if len(s.Handed) > 0 {
			said = append(said, "the agent and its commands can read "+strings.Join(s.Handed, ", "))
		}
		if s.Advice != "" {
			said = append(said, "not signed in; "+s.Advice)
		}
		if said == nil {
			said = append(said, "gets no credential")
		}
		findings = append(findings, finding{"agent", s.Advice == "", name + ": " + strings.Join(said, "; ")})
	}
	if findings == nil {
		return []finding{{"agent", false, "No coding agent is on PATH.\n" + noAgentAdvice}}
	}
	usable := slices.ContainsFunc(findings, func(f finding) bool { return f.OK })
	for i := range findings {
		findings[i].OK = usable
	}
	return findings
}
