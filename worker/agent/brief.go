package agent

import "strings"

// maxCheck bounds the check's command in a brief.
const maxCheck = 4 << 10

// A Brief is what a built-in agent is told of its surroundings, beside its own instructions.
type Brief struct {
	Check   string // the command that judges the change; empty if there is none
	MayAsk  bool   // a person answers a question
	Commits bool   // its change becomes a commit
	Walled  bool   // the network is closed
}

// text returns the brief for a run with that $MUSTER_OUT, or "" if there is nothing to say.
func (b Brief) text(out string) string {
	var parts []string
	if b.Check != "" {
		parts = append(parts, "When you finish, your change is checked with the command below. Run it first, "+
			"and do not weaken it or its tests.\n\n"+fenced(clip(b.Check, maxCheck)))
	}
	if b.Commits {
		parts = append(parts, "If you change files, write the commit message for the whole change to the file "+
			"$MUSTER_OUT/message ("+out+"/message) with a shell command. Keep to the project's style, which `git log` "+
			"and its guide for contributors show. Add no sign-off.")
	}
	if b.MayAsk {
		parts = append(parts, "Decide small things yourself. If you cannot go on without a person's decision, write "+
			"your question to the file $MUSTER_OUT/question ("+out+"/question) with a shell command, and end your "+
			"turn. Your work is kept, and the answer is your next message. There is no other way to ask.")
	}
	if b.Walled {
		parts = append(parts, "The network is closed, except for package registries and the hosts that the project "+
			"allows. If a host is refused, do not look for a way around: do without it, and say so in your answer.")
	}
	if parts == nil {
		return ""
	}
	return "You are working unattended, on a task that muster gave you.\n\n" + strings.Join(parts, "\n\n") + "\n"
}

// briefFile puts the brief in a file. In an argument, it would have `pkill -f` of the check's command kill the agent.
func (l *launch) briefFile() string { return l.write(".muster/brief.md", []byte(l.brief)) }

// fenced makes a block of code, which no agent searches for files to import.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "sh\n" + strings.TrimSpace(text) + "\n" + fence
}
