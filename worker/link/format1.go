package link

import (
	"slices"

	"github.com/muster/muster/messages"
)

// readFormat1 converts the manifest of a worker that knew only runs. Run N is step N.
func readFormat1(data []byte) (manifest, error) {
	var old struct {
		Task    string            `json:"task"`
		Run     int               `json:"run"`
		Epoch   string            `json:"epoch"`
		Blobs   map[string]*piece `json:"blobs"`
		Updates []struct {
			messages.Update
			Type string `json:"type"`
		} `json:"updates"`
	}
	if err := messages.Decode(data, &old); err != nil {
		return manifest{}, err
	}
	m := manifest{Format: format, Epoch: old.Epoch, Blobs: old.Blobs}
	m.Task, m.Step = old.Task, old.Run
	for _, entry := range old.Updates {
		u := entry.Update
		u.StepID, u.Kind = m.StepID, messages.StepRun
		switch {
		case entry.Type == "run.finished" && u.Result != nil:
			u.Phase = messages.Finished
			upgradeResult(u.Result)
		case entry.Type == "verify.started":
			u.Kind, u.Phase = messages.StepCheck, messages.Working
		case entry.Type == "verify.finished":
			u.Kind, u.Phase = messages.StepCheck, messages.Finished
			u.Result = &messages.Result{Outcome: messages.OutcomeOK}
			if u.Check == nil || u.Check.Status == "" {
				u.Result.Outcome = messages.OutcomeInterrupted
			}
		}
		m.Updates = append(m.Updates, u)
	}
	return m, nil
}

// upgradeResult says what format 1 left to the lead: which outcomes are faults, and which flags are the change's.
func upgradeResult(r *messages.Result) {
	switch r.Outcome {
	case messages.OutcomeRateLimited, messages.OutcomeLoggedOut, messages.OutcomeUnavailable:
		r.Fault = messages.FaultSure
	}
	if r.Change != nil {
		r.Change.Flags = slices.DeleteFunc(slices.Clone(r.Flags), func(f messages.Flag) bool {
			return f.Name == messages.FlagGitChanged || f.Name == messages.FlagSubmodule
		})
	}
}
