package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
)

// Admit settles the submission's tier, priority and candidates in place, and chooses its
// project, agent and model. An error is the reason to refuse it.
func (s *Settings) Admit(source string, sub *messages.Submission) (messages.Choice, error) {
	c := s.Choose(source, sub)
	_, err := find("project", c.Project, s.Projects)
	if err != nil && len(s.Projects) == 0 {
		return c, fmt.Errorf("%w (`muster init` writes one), and start `muster up` or `muster lead` with that file", err)
	} else if err != nil {
		return c, err
	}
	if err := s.Admits(source, c.Project, sub.Tier); err != nil {
		return c, err
	}
	if _, err := find("preset", sub.Preset, s.Presets); err != nil {
		return c, err
	}
	if _, err := find("agent", c.Agent, s.Agents); err != nil {
		return c, err
	}
	if len(sub.Candidates) == 0 && sub.Agent == "" && !sub.FanOut && c.Project != "" {
		sub.Candidates = s.Presets[c.Preset].Candidates
	}
	return c, s.CheckCandidates(c, sub.Candidates)
}

// CheckCandidates returns why a task with the choice c cannot have these candidates, or nil.
func (s *Settings) CheckCandidates(c messages.Choice, names []string) error {
	if len(names) > 0 && c.Project == "" {
		return errors.New("candidates are ranked by their changes, so they need a project")
	}
	for _, name := range names {
		_, isPreset := s.Presets[name]
		if _, isAgent := s.Agents[name]; !isPreset && !isAgent || name == "" {
			return Unknown("candidate", name, slices.Concat(sortedKeys(s.Presets), sortedKeys(s.Agents)))
		} else if err := s.CheckSingle(name); err != nil {
			return err
		}
	}
	return nil
}

// CheckSingle refuses a preset that has candidates, where one agent is called for.
func (s *Settings) CheckSingle(preset string) error {
	if names := s.Presets[preset].Candidates; len(names) > 0 {
		return fmt.Errorf("preset %s has candidates, and one agent is needed here: name one such as %s", preset, names[0])
	}
	return nil
}

// Admits returns why a project takes no work from that tier, or nil.
func (s *Settings) Admits(source, project string, tier messages.Tier) error {
	if s.admits(project, tier) {
		return nil
	}
	setting := "admit"
	if s.Projects[project].Tiers != nil {
		setting = "projects." + project + ".admit"
	}
	return fmt.Errorf("tier %s is not admitted: add it to `%s` in muster.yaml, or set `default_tier` or `max_tier` under `sources.%s`", tier, setting, source)
}

// StillAdmits is Admits for a task that earlier settings accepted with that tier.
func (s *Settings) StillAdmits(source, project string, tier messages.Tier) error {
	return s.Admits(source, project, s.Tier(source, tier))
}

func (s *Settings) admits(project string, tier messages.Tier) bool {
	if own := s.Projects[project].Tiers; own != nil {
		return slices.Contains(own, tier)
	}
	return slices.Contains(s.Tiers, tier)
}

// Tier returns the tier that a source's person has, given the one that the source claims for them, if any.
func (s *Settings) Tier(source string, claimed messages.Tier) messages.Tier {
	limits, usual := s.Sources[source], messages.Guest
	if source == messages.SourceCLI {
		usual = messages.Owner
	}
	return AtMost(cmp.Or(claimed, limits.DefaultTier, usual), limits.MaxTier)
}

// AtMost lowers a tier to a limit. An empty limit is none.
func AtMost(tier, limit messages.Tier) messages.Tier {
	if slices.Index(messages.Tiers, tier) < slices.Index(messages.Tiers, limit) {
		return limit
	}
	return tier
}

// Member returns the settings of a source that is one person. Nobody vouches for
// what they claim, so they have at most their default tier unless max_tier says more.
func (s *Settings) Member(name string) Source {
	source := s.Sources[name]
	source.DefaultTier = cmp.Or(source.DefaultTier, messages.Team)
	source.MaxTier = cmp.Or(source.MaxTier, source.DefaultTier)
	return source
}

// MayReview returns why a person of that tier may not decide about a task of the project, or nil.
func (s *Settings) MayReview(project string, tier messages.Tier) error {
	// A guest who may ask for a change still may not approve it.
	if tier != messages.Owner && tier != messages.Team || !s.admits(project, tier) {
		return fmt.Errorf("tier %.40s may not review: that takes owner or team, as far as `admit` has it", tier)
	}
	return nil
}
