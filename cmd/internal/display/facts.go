package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/stats"
)

// A fact is one line at the foot of a task's report. One with no value is left out.
type fact struct {
	name  string
	value Span
}

func facts(t *messages.Task) []fact {
	facts := []fact{{"Check", check(t)}, {"Tests", tests(t.Verify.Tests)}, {"Evidence", evidence[t.Verify.Proof]}}
	for _, name := range t.Flags {
		facts = append(facts, fact{"Flag", flag(t, name)})
	}
	project := join(" at ", string(t.Project), short(cmp.Or(messages.Nullable(t.Root), t.Base)))
	facts = append(facts,
		fact{"Reviewer", reviewed(t.Review)},
		fact{"Attached", Plain.Of(attached(t.Attachments))},
		fact{"Follows", Plain.Of(labelled("task", t.Follows))},
		fact{"After", Plain.Of(after(t.After))},
		fact{"Project", Plain.Of(join(", ", project, labelled("tree", short(t.Tree))))},
		fact{"Item", Plain.Of(item(t.Item))},
		fact{"Issue", Plain.Of(when(t.Issue > 0, fmt.Sprint("#", t.Issue)))},
		fact{"Schedule", Plain.Of(t.Schedule)},
		fact{"Batch", Plain.Of(t.Batch)},
		fact{"Agent", Plain.Of(join(", model ", string(t.Agent), string(t.Model)))},
		fact{"Worker", Plain.Of(join(": ", string(t.Worker), t.Why))},
		fact{"Sandbox", Yellow.Of(t.Sandbox)},
		fact{"Copy of", Plain.Of(t.Parent)},
	)
	facts = append(facts, history(t)...)
	if t.Runs > 0 && !t.State.Active() {
		facts = append(facts, fact{"Cost", Plain.Of(total(t))})
	}
	if t.Attempts > 0 {
		facts = append(facts, fact{"Attempts", Plain.Of(fmt.Sprint(t.Attempts, " used"))})
	}
	facts = append(facts, fact{"Approved", approval(t.Approval)})
	if t.MayHaveLanded {
		facts = append(facts, fact{"Push", Yellow.Of("it was sent, and may have landed")})
	}
	return append(facts, fact{"Published", Green.Of(Publication(t.Published))}, fact{"Pull", pull(t.PullStatus)})
}

// pull says how an open pull request stands.
func pull(p *messages.PullStatus) Span {
	if p == nil {
		return Span{}
	}
	return pullStyle(p).Of(join("; ", labelled("conflicts with "+p.Into+" in", strings.Join(p.Conflicts, ", ")),
		labelled("CI failing:", strings.Join(p.Failing, ", ")),
		labelled("not passing on "+p.Into+" either:", strings.Join(p.Inherited, ", ")),
		(&messages.PullStatus{Review: p.Review}).String()))
}

func pullStyle(p *messages.PullStatus) Style {
	if p.Troubled() {
		return Red
	}
	return Green
}

func after(dependencies []messages.Dependency) string {
	words := make([]string, len(dependencies))
	for i, d := range dependencies {
		words[i] = fmt.Sprintf("task %s (%s)", d.Task, cmp.Or(d.Why, string(d.Stand)))
	}
	return strings.Join(words, ", ")
}

// history lists a task's runs, with their changes if there is more than one run.
func history(t *messages.Task) (facts []fact) {
	for _, r := range t.History {
		facts = append(facts, fact{fmt.Sprint("Run ", r.Number), Plain.Of(run(r))})
		if r.Change != nil && len(t.History) > 1 {
			style := Dim
			if r.Change.Current {
				style = Plain
			}
			facts = append(facts, fact{"", style.Of(Change(r.Change))})
		}
	}
	return facts
}

// Change sums up the change that one run left.
func Change(c *messages.RunChange) string {
	verdict := when(c.Status != messages.NoCheck, labelled("check", string(c.Status)))
	text := join(", ", c.Stat.String(), labelled("tree", short(c.Tree)), verdict, strings.Join(c.Flags, ", "))
	return text + when(c.Current, " (current)")
}

func check(t *messages.Task) Span {
	switch {
	case t.Verify.Outdated && len(t.After) > 0:
		return Yellow.Of(join(": ", "outdated by an edit of the check or of what it builds on", string(t.Verify.Command)))
	case t.Verify.Outdated:
		return Yellow.Of(join(": ", "outdated by an edit of the project's check", string(t.Verify.Command)))
	case t.Verify.Status == messages.Unable:
		return Yellow.Of(join(": ", "unable to judge the change or its base", string(t.Verify.Command)))
	case t.Verify.Status == messages.Passed && t.Flagged(messages.FlagChecksChanged):
		return Yellow.Of("passed, but only as the change edits it: " + t.Verify.Command)
	case t.Verify.NoWorse():
		return Yellow.Of("failed, but no worse than on the base: " + t.Verify.Command)
	case worse(t.Verify):
		return Red.Of("failed (worse than before the change): " + t.Verify.Command)
	case t.Verify.Status != messages.NoCheck && t.Verify.Status != "":
		verdict := status(t.Verify.Status)
		told := againstBase(t.Verify.Status, messages.Status(t.Verify.BaseStatus))
		return verdict.Style.Of(join(": ", told, string(t.Verify.Command)))
	case t.State == messages.Ready && t.Tree != "":
		return Yellow.Of("none: name one with --verify, or with the project's verify setting")
	default:
		return Span{}
	}
}

// worse reports whether the check fails on the base too, and the change has broken further tests.
func worse(v messages.Verify) bool {
	both := v.Status == messages.CheckFailed && messages.Status(v.BaseStatus) == messages.CheckFailed
	return both && v.Tests != nil && v.Tests.Counts.Broken > 0 && !v.Tests.Alone
}

func tests(t *messages.Tests) Span {
	switch {
	case t == nil:
		return Span{}
	case t.Counts.Broken+t.Counts.Gone > 0:
		return Red.Of(t)
	case t.Counts.Failing+t.Counts.Flaky > 0 || t.Trouble+t.NothingRan != "":
		return Yellow.Of(t)
	case !t.Told():
		return Dim.Of(t)
	default:
		return Green.Of(t)
	}
}

// againstBase sets the status of a change's check beside that of its base.
func againstBase(now, base messages.Status) string {
	passes := now == messages.Passed
	switch {
	case base == messages.CheckFailed && passes:
		return "passed (was failing, now passes)"
	case base == messages.CheckFailed:
		return string(now) + " (was already failing)"
	case base == messages.TimedOut:
		return string(now) + " (it timed out before the change)"
	case base == messages.Passed && passes:
		return "passed (as before the change)"
	case base == messages.Passed:
		return string(now) + " (it passed before the change)"
	default:
		return string(now)
	}
}

var evidence = map[string]Span{
	messages.FailsWithoutChange:  Green.Of("its tests fail without the change"),
	messages.PassesWithoutChange: Yellow.Of("its tests pass without the change too, so they do not show that it works"),
}

func flag(t *messages.Task, name string) Span {
	style, detail := Yellow, ""
	if slices.Contains(messages.ForceFlags, name) || name == messages.FlagLeak {
		style = Red
	}
	if i := slices.IndexFunc(t.FlagDetails, func(f messages.Flag) bool { return f.Name == name }); i >= 0 {
		detail = t.FlagDetails[i].Detail
	}
	return style.Of(join(": ", name, detail))
}

func item(i *messages.Item) string {
	switch {
	case i == nil:
		return ""
	case i.Issue > 0:
		return fmt.Sprintf("TODO.md:%d, issue #%d", i.Line, i.Issue)
	default:
		return fmt.Sprintf("TODO.md:%d", i.Line)
	}
}

func run(r messages.Run) string {
	if r.By != "" {
		return "amended by " + r.By
	}
	who := join(", ", join(" on ", r.Agent, r.Worker), labelled("preset", r.Preset))
	if r.Outcome == "" {
		return "under way, " + who
	}
	return join(", ", join(" after ", string(r.Outcome), seconds(r.Seconds)), who, "cost "+cost(r.CostUSD))
}

// total never passes the known part of a cost off as the whole.
func total(t *messages.Task) string {
	if known := stats.KnownCost(t); t.CostUSD == nil && known > 0 {
		return "unknown, at least " + Dollars(known)
	}
	return cost(t.CostUSD)
}

func approval(a *messages.Approval) Span {
	if a == nil {
		return Span{}
	}
	text := fmt.Sprintf("tree %s by %s, %s", short(a.Tree), a.By, a.Time.Local().Format(time.DateTime))
	if a.Forced {
		return Yellow.Of(text + ", with --force")
	}
	return Plain.Of(text)
}

// Publication says where a change went.
func Publication(p *messages.Published) string {
	if p == nil {
		return ""
	}
	return join(", ", join(" on ", labelled("commit", short(p.Commit)), labelled("branch", p.Branch)), p.URL, labelled("but", p.Warning))
}
