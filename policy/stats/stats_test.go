package stats

import (
	"testing"

	"github.com/muster/muster/messages"
)

// task makes one whose runs cost $1 each, and whose last change is current.
func task(state messages.State, preset string, statuses ...messages.Status) *messages.Task {
	t := &messages.Task{State: state, Project: "api", Preset: preset, Patch: "patch", CostUSD: new(float64(len(statuses)))}
	for i, status := range statuses {
		t.Verify.Status = status
		t.History = append(t.History, messages.Run{
			Number: i + 1, Agent: "codex", Outcome: messages.OutcomeOK, CostUSD: new(1.0),
			Change: &messages.RunChange{Status: status, Current: i == len(statuses)-1},
		})
	}
	return t
}

func TestWhatIsCountedAndHow(t *testing.T) {
	const red, green, unchecked = messages.CheckFailed, messages.Passed, messages.NoCheck
	amended := task(messages.Shipped, "cheap", red, green)
	amended.History[1].By = "ann"
	cheated := task(messages.Rejected, "", green)
	cheated.Flags = []string{messages.FlagChecksChanged}
	cheated.History[0].Change.Flags, cheated.CostUSD = cheated.Flags, nil
	raced := task(messages.PROpen, "", red, green) // a draft, which nobody has approved
	raced.Candidates = []messages.Candidate{{Name: "b", Run: 2, Rank: 1}, {Name: "a", Run: 1, Rank: 2}}
	raced.History[0].Candidate, raced.History[1].Candidate = "a", "b"
	climbed := task(messages.Ready, "cheap", red, green)
	climbed.Candidates, climbed.History[1].Candidate = raced.Candidates[:1], "b"

	var table Table
	for _, t := range []*messages.Task{
		task(messages.Merged, "cheap", unchecked, green), // it asked first
		climbed, amended, cheated, raced,
		task(messages.Running, "cheap", red), task(messages.Asked, "cheap", unchecked),
		task(messages.Done, "cheap", unchecked), task(messages.Refused, "cheap"),
	} {
		table.Add(t)
	}
	want := `[{"project":"api","agent":"codex","tasks":1,"green_at_first":0,"green_at_last":0,"approved":0,` +
		`"cost_usd":1,"unknown_costs":1,"cost_per_approved_usd":null},` +
		`{"project":"api","candidates":["a","b"],"tasks":1,"green_at_first":1,"green_at_last":1,"approved":0,` +
		`"cost_usd":2,"unknown_costs":0,"cost_per_approved_usd":null},` +
		`{"project":"api","preset":"cheap","tasks":3,"green_at_first":1,"green_at_last":2,"approved":2,` +
		`"cost_usd":6,"unknown_costs":0,"cost_per_approved_usd":3}]`
	if got := string(messages.Encode(table.Rows())); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
