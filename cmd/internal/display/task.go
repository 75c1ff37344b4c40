package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/messages"
)

// How much of its long parts a report shows.
const (
	requestBytes = 1000
	answerLines  = 20 // beside a change
	outputLines  = 12
)

// Task prints a report of one task, as `run` ends with and `show` prints.
func (p *Printer) Task(t *messages.Task) {
	p.Printf("%s %s: %s\n", Bold.Of("Task "+t.ID), state(t), summary(t))
	p.section("Setup failed", lastLines(t.SetupFailure, outputLines))
	p.section("Blocked", join("\n", strings.Join(t.Blocked, ", "), t.Allowance()))
	p.section("Request", messages.Head(t.Text, requestBytes))
	p.conversation(t)
	p.section("Reason", string(t.Reason))
	p.section("Needs a person", t.Stuck)
	p.section("Answer", answer(t))
	p.section("Question", t.Question)
	p.Candidates(t)
	p.diffstat(t.Stat)
	p.section("Findings", findings(t.Review))
	p.section("Commit message", t.CommitMessage)
	p.section("Changelog", t.Changelog)
	p.section("Check output", lastLines(t.Verify.Output, outputLines))
	if tests := t.Verify.Tests; tests != nil {
		for _, f := range tests.Failures {
			p.section("Broken: "+oneLine(f.Title()), f.Output)
		}
	}
	p.Printf("\n")
	for _, fact := range facts(t) {
		if fact.value.Text != "" {
			p.Printf("%-9s %s\n", Dim.Of(fact.name), fact.value)
		}
	}
}

// answer leaves room on the screen for the change, if there is one.
func answer(t *messages.Task) string {
	if t.Stat == nil {
		return string(t.Answer)
	}
	return firstLines(string(t.Answer), answerLines)
}

func (p *Printer) section(title, text string) {
	if strings.TrimSpace(text) != "" {
		p.Printf("\n%s\n", Bold.Of(title))
		p.Block("  ", text)
	}
}

func (p *Printer) diffstat(stat *messages.Stat) {
	if stat == nil {
		return
	}
	p.Printf("\n%s\n", Bold.Of("Change"))
	table := &Table{Indent: "  "}
	for _, file := range stat.Paths {
		if file.Binary {
			table.Row(file.Path, "binary")
		} else {
			table.Row(file.Path, Green.Of(fmt.Sprint("+", file.Added)), Red.Of(fmt.Sprint("-", file.Removed)))
		}
	}
	if more := stat.Files - len(stat.Paths); more > 0 {
		table.Row(Dim.Of(fmt.Sprintf("and %d more", more)))
	}
	p.Table(table)
	p.Printf("  %s\n", changed(stat))
}

// summary says in a few words what became of a task.
func summary(t *messages.Task) string {
	switch {
	case len(t.Copies) > 0:
		return "fanned out to " + Count(len(t.Copies), "worker")
	case t.State == messages.Running && len(t.Candidates) > 1 && t.Candidates[0].Rank == 0:
		return "its candidates are at work"
	case t.MayHaveLanded && t.State.Final():
		return "its push may have landed, and the remote never said"
	case t.Held && !t.Publishing:
		return "it waits for a task that it builds on"
	case t.Publishing && t.Waits():
		return "its publication waits"
	case t.Publishing:
		return "it is being published"
	case t.State == messages.PROpen && t.PullStatus.String() != "":
		return summaries[t.State] + " (" + t.PullStatus.String() + ")"
	case t.State == messages.Approved && t.Reason != "":
		return "its change could not be published"
	case t.State == messages.Verifying && t.Waits():
		return "its change waits to be checked"
	case t.State == messages.Ready && t.Tree == "":
		return "it has no change now, and the earlier ones are kept"
	case t.State == messages.Ready && t.Verify.Outdated && len(t.After) > 0:
		return "its verdict is out of date, since the check or what it builds on has changed"
	case t.State == messages.Ready && t.Verify.Outdated:
		return "its verdict is out of date, since the project's check has changed"
	case t.State == messages.Ready && t.Flagged(messages.FlagLeak):
		return "the change holds a secret, so it cannot be approved"
	case t.State == messages.Ready && t.Verify.Status == messages.Passed && t.Flagged(messages.FlagChecksChanged):
		return "the change edits the check or its tests, and passes only the edited ones"
	case t.State == messages.Ready && t.Flagged(messages.FlagTestsGone):
		return verdicts[t.Verify.Status] + ", and tests of the base are gone"
	case t.State == messages.Ready && t.Flagged(messages.FlagNoTests):
		return verdicts[t.Verify.Status] + ", but no tests ran"
	case t.State == messages.Ready && t.Flagged(messages.FlagGitChanged):
		return verdicts[t.Verify.Status] + ", but git's hooks or settings changed during the run"
	case t.State == messages.Ready && t.Verify.NoWorse():
		return "its check fails, but no worse than without the change"
	case t.State == messages.Ready && t.SetupFailure != "" && t.Verify.Status != messages.NoCheck:
		return "setup failed, and " + verdicts[t.Verify.Status]
	case t.State == messages.Ready && t.LosesWork():
		return verdicts[t.Verify.Status] + ", and some of the agent's work is not in it"
	case t.State == messages.Ready:
		return verdicts[t.Verify.Status]
	case summaries[t.State] != "":
		return summaries[t.State]
	case t.Runs == 0:
		return "no agent ran"
	case t.Tree == "":
		return "it leaves no change"
	default:
		return "its work so far is kept"
	}
}

var summaries = map[messages.State]string{
	messages.Queued:    "it waits to run",
	messages.Running:   "the agent is at work",
	messages.Verifying: "its change is being checked",
	messages.Asked:     "the agent waits for an answer",
	messages.Done:      "the agent answered, and nothing changed",
	messages.Approved:  "its change is not published yet",
	messages.Shipped:   "its change is in the repository",
	messages.PROpen:    "its change is in a pull request",
	messages.Merged:    "its pull request was merged",
	messages.Closed:    "its pull request was closed without a merge",
	messages.Rejected:  "a reviewer turned it down",
	messages.Discarded: "it was closed, and its change was not taken",
}

var verdicts = map[messages.Status]string{
	messages.Passed:      "the change passed its check",
	messages.CheckFailed: "the change failed its check",
	messages.TimedOut:    "the change's check timed out",
	messages.Unable:      "the check could not judge the change",
	messages.NoCheck:     "the change has no check",
}

func state(t *messages.Task) Span {
	switch {
	case t.State.Active():
		return Cyan.Of(t.State)
	case t.PullStatus.Troubled():
		return Yellow.Of(t.State)
	case t.Succeeded():
		return Green.Of(t.State)
	case t.State == messages.Ready || t.State == messages.Asked || t.Approval != nil && !t.State.Final():
		return Yellow.Of(t.State)
	case t.State == messages.Failed || t.State == messages.Refused:
		return Red.Of(t.State)
	default:
		return Dim.Of(t.State)
	}
}

func status(s messages.Status) Span {
	switch s {
	case messages.Passed:
		return Green.Of(s)
	case messages.CheckFailed, messages.TimedOut:
		return Red.Of(s)
	case messages.Unable:
		return Yellow.Of(s)
	default:
		return Dim.Of("-")
	}
}

// checked is the status of a task's check, with a mark for any flag.
func checked(t *messages.Task) Span {
	if t.State == messages.PROpen && t.PullStatus.String() != "" { // which is the later word
		return pullStyle(t.PullStatus).Of(t.PullStatus.String())
	}
	if t.Verify.Outdated {
		return Yellow.Of("outdated")
	}
	if t.Verify.NoWorse() {
		return Yellow.Of("failed, no worse")
	}
	if len(t.Flags) > 0 && t.Verify.Status != messages.CheckFailed && t.Verify.Status != messages.TimedOut {
		return Yellow.Of(string(t.Verify.Status) + ", flagged")
	}
	return status(t.Verify.Status)
}

// Caption names a task in a few words, on one line.
func Caption(t *messages.Task) string { return oneLine(string(t.State) + ": " + headline(t.Text)) }

// Tasks prints one row for each task.
func (p *Printer) Tasks(tasks []*messages.Task) {
	table := NewTable("ID", "STATE", "CHECK", "PROJECT", "WORKER", "AGE", "TEXT")
	for _, t := range tasks {
		table.Row(t.ID, state(t), checked(t), cmp.Or(t.Project, "-"), cmp.Or(t.Worker, "-"),
			age(time.Since(t.Created)), headline(t.Text))
	}
	p.Table(table)
}

// Results prints one row for each task, with what came of it.
func (p *Printer) Results(tasks []*messages.Task) {
	table := NewTable("ID", "STATE", "CHECK", "WORKER", "RESULT")
	for _, t := range tasks {
		table.Row(t.ID, state(t), checked(t), cmp.Or(t.Worker, "-"),
			join("; ", changed(t.Stat), headline(string(cmp.Or(messages.Nullable(t.Question), t.Reason, t.Answer)))))
	}
	p.Table(table)
}

// DiffLine colours one line of a patch.
func DiffLine(line string) Span {
	switch {
	case strings.HasPrefix(line, "diff --git "):
		return Bold.Of(line)
	case strings.HasPrefix(line, "@@"):
		return Cyan.Of(line)
	case strings.HasPrefix(line, "+"):
		return Green.Of(line)
	case strings.HasPrefix(line, "-"):
		return Red.Of(line)
	default:
		return Plain.Of(line)
	}
}

// LogLine sets apart the lines with which a worker starts each part of a log.
func LogLine(line string) Span {
	if strings.HasPrefix(line, "== ") {
		return Bold.Of(prose(line))
	}
	return Plain.Of(prose(line))
}
