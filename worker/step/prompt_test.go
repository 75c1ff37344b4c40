package step

import (
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

func TestResumedSessionIsToldOnlyTheNewsAndAllOfIt(t *testing.T) {
	a := &messages.Assignment{From: &messages.Change{}, Brief: messages.Brief{Interrupted: true, Notes: []messages.Note{
		{Kind: messages.NoteRework, Text: "Name it better"},
		{Kind: messages.NoteComments, Text: "ann: and shorter"},
		{Kind: messages.NoteFailedCheck, Text: "FAIL: TestSum"},
		{Kind: messages.NoteDelegation},
	}}}
	fresh, resumed := prompts(a, "the prompt", briefing{})
	if !strings.HasPrefix(fresh, "the prompt\n\n") || strings.Contains(resumed, "the prompt") {
		t.Errorf("the task's text belongs in the first prompt alone:\n%s\n\n%s", fresh, resumed)
	}
	for _, words := range []string{"Name it better", "and shorter", "output:\n\nFAIL: TestSum", "handed", "interrupted"} {
		if !strings.Contains(fresh, words) || !strings.Contains(resumed, words) {
			t.Errorf("a prompt lacks %q:\n%s", words, resumed)
		}
	}
}
