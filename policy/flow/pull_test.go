package flow_test

import (
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// forge reads head=COMMIT, "conflicts", fails=CHECK, inherits=CHECK, objects=REVIEW, "approved", "merged", "closed",
// and "late" for a reading that began before muster last added to the pull request.
func (s *scenario) forge(words []string) {
	status := &messages.PullStatus{Into: "main"}
	news := &messages.PullNews{
		ThreadNews: messages.ThreadNews{Number: 7}, Run: s.task.PublishedRun, State: messages.PROpen, Status: status,
	}
	for _, word := range words {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "head":
			status.Head = value
		case "conflicts":
			status.Conflicts = []string{"main.go"}
		case "inherits":
			status.Inherited = append(status.Inherited, value)
			fallthrough
		case "fails":
			status.Failing = append(status.Failing, value)
		case "objects":
			status.Review, status.ReviewKey = messages.ChangesRequested, value
		case "approved":
			status.Review = messages.PullApproved
		case "late":
			news.Run--
		default:
			news.State = messages.State(word)
		}
	}
	s.record(flow.PullEvents(s.task, s.settings(), news))
}
