package start

import (
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/worker/agent"
	"github.com/muster/muster/worker/proxy"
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
		findings = append(findings, finding{Check: "agent", OK: s.Advice == "", Detail: name + ": " + strings.Join(said, "; ")})
	}
	if findings == nil {
		return []finding{{Check: "agent", Detail: "No coding agent is on PATH.\nInstall one of " +
			strings.Join(messages.BuiltinAgents, ", ") + ", or add your own command to `agents` in muster.yaml."}}
	}
	if slices.ContainsFunc(findings, func(f finding) bool { return f.OK }) {
		for i, f := range findings {
			findings[i] = f.excused("")
		}
	}
	return findings
}

// examinePrices says how old the shipped prices are, and names the presets' models that have none.
// Those still run, so it is no failure.
func examinePrices(settings *policy.Settings) finding {
	var unpriced []string
	for _, preset := range settings.Presets {
		_, known := proxy.Prices(settings.Prices).Known(preset.Model)
		builtin := preset.Agent == "" || slices.Contains(messages.BuiltinAgents, settings.Agents[preset.Agent].Kind)
		// A name with no version, such as sonnet, is the agent's to resolve.
		if builtin && !known && strings.ContainsAny(preset.Model, "0123456789") {
			unpriced = append(unpriced, preset.Model)
		}
	}
	said := "shipped, of " + proxy.PricesDate
	if len(settings.Prices) > 0 {
		said = "your own, and those " + said
	}
	if slices.Sort(unpriced); len(unpriced) > 0 {
		said += "; none for " + strings.Join(slices.Compact(unpriced), ", ") +
			", so each counts as its provider's dearest until you add it to `prices`"
	}
	return found("prices", said, nil)
}
