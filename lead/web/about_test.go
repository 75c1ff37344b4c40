package web

import (
	"testing"

	"github.com/muster/muster/messages"
)

func TestAnIssueIsFoundBesideItsPullRequest(t *testing.T) {
	for pull, want := range map[string]string{
		"https://github.com/acme/api/pull/12":      "https://github.com/acme/api/issues/7",
		"https://example.com/git/acme/api/pulls/2": "https://example.com/git/acme/api/issues/7",
	} {
		task := &messages.Task{Issue: 7, Published: &messages.Published{URL: pull, Pull: &messages.PullRequest{}}}
		if got := (taskView{Task: task}).IssueURL(); got != want {
			t.Errorf("beside %s it is %s", pull, got)
		}
	}
}
