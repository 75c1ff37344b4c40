package step

import (
	"regexp"
	"strconv"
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
		{Kind: messages.NoteAddition, Text: "Go north"},
		{Kind: messages.NoteAnswer, Text: "Lighthouse"},
		{Kind: messages.NoteFindings, Text: "a.go:1: no shortcuts"},
	}}}
	fresh, resumed := prompts(a, "the prompt", briefing{})
	if !strings.HasPrefix(fresh, "the prompt\n\n") || strings.Contains(resumed, "the prompt") {
		t.Errorf("the task's text belongs in the first prompt alone:\n%s\n\n%s", fresh, resumed)
	}
	for _, words := range []string{
		"Name it better", "and shorter", "output:\n\nFAIL: TestSum", "without weakening", "handed", "interrupted",
		"request:\n\nGo north", "answer:\n\nLighthouse", "mend:\n\na.go:1: no shortcuts",
	} {
		if !strings.Contains(fresh, words) || !strings.Contains(resumed, words) {
			t.Errorf("a prompt lacks %q:\n%s", words, resumed)
		}
	}
}

func TestASessionIsNotToldAReplyTwice(t *testing.T) {
	a := &messages.Assignment{Brief: messages.Brief{Heard: 1, Notes: []messages.Note{
		{Kind: messages.NoteAnswer, Text: "Lighthouse"}, {Kind: messages.NoteAddition, Text: "Go north"},
	}}}
	fresh, resumed := prompts(a, "the prompt", briefing{})
	if !strings.Contains(fresh, "Lighthouse") || strings.Contains(resumed, "answer") || !strings.Contains(resumed, "north") {
		t.Errorf("the answer belongs in the first prompt alone:\n%s\n\n%s", fresh, resumed)
	}
}

func TestACandidateIsToldWhatTheAnswerIsTo(t *testing.T) {
	a := &messages.Assignment{Candidate: 2, Brief: messages.Brief{
		Earlier: []messages.Note{{Kind: messages.NoteQuestion, By: "codex", Text: "Which name?"}},
		Notes:   []messages.Note{{Kind: messages.NoteAnswer, Text: "Lighthouse"}},
	}}
	if _, resumed := prompts(a, "the prompt", briefing{}); !strings.Contains(resumed, "Which name?") {
		t.Errorf("the question is missing from:\n%s", resumed)
	}
}

func TestOnlyAFreshSessionIsToldTheConversation(t *testing.T) {
	a := &messages.Assignment{Brief: messages.Brief{
		Earlier: []messages.Note{{Kind: messages.NoteQuestion, By: "codex", Text: "Which name?"}},
		Notes:   []messages.Note{{Kind: messages.NoteAnswer, Text: "Lighthouse"}},
	}}
	inOrder := func(pattern string) {
		t.Helper()
		fresh, resumed := prompts(a, "the prompt", briefing{})
		if !regexp.MustCompile("(?s)"+pattern).MatchString(fresh) || strings.Contains(resumed, "Which name") {
			t.Errorf("want %s in the first alone:\n%s\n\n%s", pattern, fresh, resumed)
		}
	}
	inOrder("^the prompt.*codex.*Which name.*Lighthouse")
	a.Earlier = append([]messages.Note{{Kind: messages.NoteRequest, Text: "the old request"}}, a.Earlier...)
	inOrder("the old request.*Which name.*the prompt.*Lighthouse")
}

func TestNoAttachedFileHidesAnother(t *testing.T) {
	long := strings.Repeat("n", 251) + ".png"
	var files []messages.Attachment
	for i, name := range []string{"a.png", "A.png", "a-2.png", "a.png", long, long} {
		files = append(files, messages.Attachment{Name: name, Blob: strconv.Itoa(i)})
	}
	got := strings.Join(nameFiles(files).of(files), " ")
	if want := "a.png A-2.png a-2-2.png a-3.png " + long + " " + long[:224] + "-2.png"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
