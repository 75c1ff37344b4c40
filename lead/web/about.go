package web

import (
	"fmt"
	"net/url"

	"github.com/muster/muster/messages"
)

// namedUnder is how many of the tasks that one builds on are shown with their requests.
const namedUnder = 10

// A footing is a task that another builds on.
type footing struct {
	messages.Dependency
	Text string // its request, if that was read
}

func footingsOf(v *visit, t *messages.Task) []footing {
	footings := make([]footing, len(t.After))
	for i, d := range t.After {
		footings[i].Dependency = d
	}
	for i, d := range head(t.After, namedUnder) {
		if under, err := v.client.Show(v.Context(), d.Task); err == nil { // it may be kept no longer
			footings[i].Text = under.Text
		}
	}
	return footings
}

// IssueURL returns the address of the task's issue, which is known only by that of its pull request.
func (t taskView) IssueURL() string {
	if t.Published == nil || t.Published.Pull == nil {
		return ""
	}
	address, _ := url.JoinPath(t.Published.URL, "../../issues", fmt.Sprint(t.Issue)) // "" has no link
	return address
}
