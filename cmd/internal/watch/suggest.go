package watch

import (
	"fmt"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/messages"
)

// suggestions lists what to look at, and then what the lead lets this caller do with a task.
func (w *Watcher) suggestions(t *messages.Task) (all []cli.Suggestion) {
	if len(t.Copies) > 0 {
		return []cli.Suggestion{w.fleet.Suggest("show "+t.Copies[0], "look at one copy")}
	}
	add := func(command, flags, does string) { all = append(all, w.fleet.Suggest(command+" "+t.ID+flags, does)) }
	if t.State == messages.Asked && t.May(messages.Rework) {
		add("reply", ` "ANSWER"`, "answer the agent")
	}
	switch {
	case t.State.Active():
		add("logs -f", "", "watch it work")
	case t.Patch != "":
		add("diff", "", "read the change")
	}
	if !t.State.Active() && t.Runs > 0 && (!t.Succeeded() || len(all) == 0) {
		add("logs", "", "see what happened")
	}
	if blamesMachine(t) {
		all = append(all, w.fleet.Suggest("doctor", "check the project and the agent, on the worker's machine"))
	}
	for _, verb := range t.Actions {
		switch flags, does := wordAction(t, verb); {
		case does != "" && verb == messages.Rework: // one name for it, whatever the state
			add("reply", flags, does)
		case does != "":
			add(string(verb), flags, does)
		case verb == messages.Rework && t.State.Active():
			add("reply", ` "TEXT"`, "tell the agent more")
		case verb == messages.Amend && t.Patch != "" && !t.State.Active():
			add("checkout", "", "take it over, in your own checkout")
		}
	}
	if t.State == messages.Done {
		add("reply", ` "TEXT"`, "go on from here, in a new task")
	}
	return all
}

// blamesMachine reports whether the task failed or waits because its last run could not use the agent.
func blamesMachine(t *messages.Task) bool {
	if len(t.History) == 0 || t.State != messages.Failed && t.State != messages.Queued {
		return false
	}
	outcome := t.History[len(t.History)-1].Outcome
	return outcome == messages.OutcomeNotStarted || outcome == messages.OutcomeLoggedOut
}

// wordAction returns the rest of the command line for one of a task's actions, and what it does.
func wordAction(t *messages.Task, verb messages.Verb) (flags, does string) {
	switch verb {
	case messages.Approve:
		flags = fmt.Sprintf(" --tree %.10s --publish", t.Tree)
		if t.NeedsForce != "" {
			return flags + " --force", "take it anyway"
		}
		return flags, "take it"
	case messages.Publish:
		return "", "publish it"
	case messages.Rework:
		if t.State.Active() || t.State == messages.Asked {
			return "", ""
		}
		return ` "FEEDBACK"`, "ask for more"
	case messages.CheckAgain:
		return " --wait", "check it again, on the branch as it is now"
	case messages.Pick:
		if others := t.OtherChanges(); len(others) > 0 {
			return fmt.Sprint(" --run ", others[len(others)-1].Number), "make that run's change the current one"
		}
		return "", ""
	case messages.Reject:
		return "", "turn it down"
	case messages.Discard:
		return "", "close it"
	case messages.Cancel:
		return "", "stop it, for good"
	default:
		return "", ""
	}
}
