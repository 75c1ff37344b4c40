package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// maxMends bounds a preset's rounds.
const maxMends = 20

func (l *loader) readPreset(name, v value) (p policy.Preset) {
	v.fields(fields{
		"agent":      into(&p.Agent, l.agentName),
		"model":      into(&p.Model, value.argument),
		"args":       into(&p.Args, value.arguments),
		"mend":       into(&p.Mend, value.rounds),
		"escalate":   into(&p.Escalate, l.presetName),
		"fallback":   into(&p.Fallback, l.singlePresetName),
		"candidates": into(&p.Candidates, all(l.candidateName)),
	})
	switch {
	case p.Escalate == name.text:
		name.fail("%s escalates to itself: name another preset", name.text)
	case p.Fallback == name.text:
		name.fail("%s falls back to itself: name another preset", name.text)
	case len(p.Candidates) > messages.MaxCandidates:
		name.fail("%s has %d candidates; the limit is %d", name.text, len(p.Candidates), messages.MaxCandidates)
	default:
		l.references = append(l.references, func() { checkLadder(name, l.settings.Presets) })
	}
	return p
}

// checkLadder refuses a ladder that leads back to the preset. Only the first by name of a loop's presets reports it.
func checkLadder(name value, presets map[string]policy.Preset) {
	ladder := []string{name.text}
	for next := presets[name.text].Escalate; next != ""; next = presets[next].Escalate {
		if next == name.text && slices.Min(ladder) == name.text {
			name.fail("`escalate` goes in a loop (%s, %s): the strongest preset must have none", strings.Join(ladder, ", "), next)
		}
		if slices.Contains(ladder, next) {
			return
		}
		ladder = append(ladder, next)
	}
}

func (v value) rounds() *int {
	n, err := strconv.Atoi(v.text)
	if err != nil || n < 0 || n > maxMends {
		v.mustBe("a number of rounds from 0 to " + strconv.Itoa(maxMends))
	}
	return &n
}

func (l *loader) candidateName(v value) string {
	return l.reference(v, func(s *policy.Settings) {
		v.check(s.CheckCandidates(messages.Choice{Project: "any"}, []string{v.text}))
	})
}

// singlePresetName reads a preset that stands for one agent, as a fallback and a reviewer do.
func (l *loader) singlePresetName(v value) string {
	return l.reference(v, func(s *policy.Settings) {
		lookup(v, "preset", s.Presets)
		v.check(s.CheckSingle(v.text))
	})
}
