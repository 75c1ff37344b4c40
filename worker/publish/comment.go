package publish

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/messages"
)

var standings = map[messages.State]string{
	messages.Running:   "is in hand.",
	messages.Asked:     "has a question. To answer it, start a comment with `@muster`. That takes write access.",
	messages.Ready:     "has a change, which awaits approval in muster.",
	messages.Approved:  "has an approved change, which is not published yet.",
	messages.PROpen:    "has all of its work in its pull request.",
	messages.Failed:    "has failed. `muster show` says why, and a comment that starts with `@muster` has it try again.",
	messages.Done:      "is done, and changed nothing.",
	messages.Shipped:   "is published.",
	messages.Merged:    "is merged.",
	messages.Closed:    "has ended: its pull request was closed.",
	messages.Rejected:  "was rejected.",
	messages.Discarded: "is withdrawn.",
	messages.Cancelled: "is withdrawn.",
	messages.Refused:   "was not started:",
}

// Comment words a notice. What an agent said is quoted, so that the forge sees no mention or markup in it.
func Comment(n *messages.Notice) string {
	parts := []string{fmt.Sprintf("**muster** task %s %s", n.Task, cmp.Or(standings[n.State], "is "+string(n.State)+"."))}
	if n.State == messages.PROpen && n.Words != "" {
		parts[0] += " Its agent has changed nothing more, and says:"
	}
	if words := strings.TrimSpace(inert(n.Words)); words != "" {
		parts = append(parts, fmt.Sprintf("%[1]stext\n%[2]s\n%[1]s", fence(words, 3), words))
	}
	if n.URL != "" {
		parts = append(parts, "Pull request: "+oneLine(n.URL))
	}
	if n.Stuck != "" {
		parts = append(parts, "**It needs a person:** "+code(n.Stuck))
	}
	return strings.Join(parts, "\n\n")
}
