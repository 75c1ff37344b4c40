package display

import (
	"fmt"
	"strings"

	"github.com/muster/muster/messages"
)

const briefFiles = 8

// Brief returns the few lines of plain text that a reviewer in a chat needs:
// the check, the flags, the cost and then the diffstat.
func Brief(t *messages.Task) (lines []string) {
	add := func(name, value string) {
		if value != "" {
			lines = append(lines, messages.Head(oneLine(name+value), 200))
		}
	}
	add("Setup failed: ", strings.TrimPrefix(t.SetupFailure, "setup "))
	add("Blocked: ", strings.Join(t.Blocked, ", "))
	if len(t.Blocked) > 0 {
		add("To allow that, add to the project: ", messages.Allowing(t.Blocked).Setting())
	}
	add("Sandbox: ", t.Sandbox)
	add("After: ", after(t.After))
	add("Check: ", check(t).Text)
	add("Tests: ", t.Verify.Tests.String())
	add("Evidence: ", evidence[t.Verify.Proof].Text)
	for _, name := range t.Flags {
		add("Flag: ", flag(t, name).Text)
	}
	if t.Runs > 0 {
		add("Cost: ", total(t))
	}
	if t.Stat == nil {
		return lines
	}
	lines = append(lines, commitMessage(t)...)
	add("Change: ", join(", ", t.Stat.String(), labelled("in", string(t.Project)), labelled("tree", short(t.Tree))))
	named := t.Stat.Paths[:min(len(t.Stat.Paths), briefFiles)]
	for _, file := range named {
		add("  ", fmt.Sprintf("+%d -%d %s", file.Added, file.Removed, file.Path))
	}
	if more := t.Stat.Files - len(named); more > 0 {
		add("  and ", Count(more, "more file"))
	}
	return lines
}

// commitMessage returns the start of the drafted message, and says so if there is more.
func commitMessage(t *messages.Task) (lines []string) {
	const most = 800
	lead := "Commit: "
	for line := range strings.Lines(messages.Head(t.CommitMessage, most)) {
		if line = oneLine(line); line != "" {
			lines, lead = append(lines, lead+line), "  "
		}
	}
	if len(t.CommitMessage) > most {
		lines = append(lines, "  `muster show "+t.ID+"` has the whole message.")
	}
	return lines
}
