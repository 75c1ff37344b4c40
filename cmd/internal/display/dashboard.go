package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/lead/web"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/stats"
)

// Words lends the command line's wording to the dashboard. Its methods are described at web.Words.
type Words struct{}

var tones = map[Style]string{Green: "good", Yellow: "warn", Red: "bad", Cyan: "busy", Dim: "quiet"}

func phrase(label string, s Span) web.Phrase {
	return web.Phrase{Label: label, Text: oneLine(s.Text), Tone: tones[s.Style]}
}

func (Words) Event(e *messages.Event) web.Phrase { return phrase(story(e)) }
func (Words) Speaker(n messages.Note) string     { return oneLine(speaker(n)) }
func (Words) Notes(w messages.Worker) string     { return notes(w) }
func (Words) Headline(text string) string        { return oneLine(headline(text)) }
func (Words) Visible(line string) string         { return visible(line) }
func (Words) Output(line string) string          { return visible(prose(line)) }
func (Words) Dollars(usd float64) string         { return Dollars(usd) }
func (Words) Count(n int, noun string) string    { return Count(n, noun) }
func (Words) Age(d time.Duration) string         { return age(d) }

func (Words) Check(t *messages.Task) web.Phrase {
	if t.State == messages.Queued || t.State == messages.Running { // any verdict is an earlier run's
		return phrase("Check", status(messages.NoCheck))
	}
	return phrase("Check", checked(t))
}

func (Words) Standing(t *messages.Task) web.Phrase {
	return phrase(string(t.State), state(t).Style.Of(summary(t)))
}

// emphasis drops the Markdown that is common within a line.
var emphasis = strings.NewReplacer("**", "", "`", "")

func (Words) Gist(t *messages.Task) web.Phrase {
	style, tested := state(t).Style, when(t.Verify.Tests.Told(), t.Verify.Tests.String())
	text := summary(t)
	switch {
	case t.Question != "":
		text = emphasis.Replace(headline(t.Question))
	case t.Stuck != "" || t.PullStatus.Troubled():
		style, text = Red, join(": ", t.PullStatus.String(), t.Stuck)
	case t.Reason != "" && t.Publishing:
		style, text = Yellow, headline(string(t.Reason))
	case t.Reason != "":
		style, text = Red, headline(string(t.Reason))
	case t.State == messages.Ready && t.Tree != "" && t.Verify.Status != messages.NoCheck:
		verdict := checked(t)
		style, text = verdict.Style, join(": ", verdict.Text, join("; ", strings.Join(t.Flags, ", "), tested))
		if t.Review != nil && len(t.Review.Findings) > 0 {
			text += "; " + Count(len(t.Review.Findings), "finding")
		}
	}
	return phrase("", style.Of(text))
}

// verdictFacts are those that make up the verdict. The page has the runs and the attachments in other places.
var verdictFacts = []string{"Check", "Tests", "Evidence", "Flag", "Reviewer"}

func (Words) Verdict(t *messages.Task) []web.Phrase {
	return phrases(facts(t), func(name string) bool { return slices.Contains(verdictFacts, name) })
}

func (w Words) Facts(t *messages.Task) []web.Phrase {
	plain := *t // why it is on its worker is for `route explain`
	plain.Why, plain.History, plain.Attachments, plain.Runs = "", nil, nil, 0
	all := append(facts(&plain), fact{"Cost", Plain.Of(w.Cost(t))})
	return phrases(all, func(name string) bool { return !slices.Contains(verdictFacts, name) })
}

func phrases(facts []fact, wanted func(name string) bool) (phrases []web.Phrase) {
	for _, fact := range facts {
		if fact.value.Text != "" && wanted(fact.name) {
			phrases = append(phrases, phrase(fact.name, fact.value))
		}
	}
	return phrases
}

func (Words) Cost(t *messages.Task) string {
	var charged float64
	for _, r := range t.History {
		charged += r.ChargedUSD
	}
	for _, r := range t.Rechecks {
		charged += r.ChargedUSD
	}
	switch {
	case charged > 0:
		return Dollars(stats.KnownCost(t)+charged) + " charged"
	case t.Runs == 0, t.CostUSD == nil && t.State.Active():
		return ""
	default:
		return total(t)
	}
}

func (Words) Run(r messages.Run) string {
	return oneLine(run(r) + when(r.ChargedUSD > 0, ", so it is charged its budget of "+Dollars(r.ChargedUSD)))
}

func (Words) Change(c *messages.RunChange) web.Phrase {
	verdict := checked(&messages.Task{Verify: messages.Verify{Status: c.Status}, Flags: c.Flags})
	if c.Status == messages.NoCheck {
		verdict.Text = "not checked"
	}
	return phrase("Check", verdict.Style.Of(join(": ", verdict.Text, strings.Join(c.Flags, ", "))))
}

func (Words) Candidate(c messages.Candidate) []web.Phrase {
	var votes string
	if c.Votes != nil {
		votes = "passes the new tests of " + Count(*c.Votes, "other")
	}
	return phrases([]fact{
		{"Votes", Plain.Of(votes)}, {"Evidence", evidence[c.Proof]},
		{"Reviewer", Yellow.Of(when(c.Findings > 0, Count(c.Findings, "finding")))},
		{cmp.Or(when(c.Rank == 1, "Why first"), "Outcome"), Plain.Of(c.Reason)},
	}, func(string) bool { return true })
}

func (Words) Stats(r stats.Row) (cells []web.Phrase) {
	for i, cell := range statsCells(r) {
		cells = append(cells, phrase(statsColumns[i], Plain.Of(strings.TrimSpace(fmt.Sprint(cell)))))
	}
	return cells
}

// story words an event for a reviewer: what happened, and the particulars. It leaves out the fleet's own business.
func story(e *messages.Event) (title string, particulars Span) {
	wording := wordings[e.Type]
	title, text := wording.Text, join("; ", strings.TrimPrefix(detail(e, ""), ", "), e.Reason)
	switch kind, phase := e.Phase(); {
	case e.Type == messages.RunStarted:
		title = fmt.Sprintf("run %d starts on %s", e.Run, e.Worker)
	case e.Type == messages.TaskAccepted:
		title, text = "it is submitted", "by "+join(" through ", e.Request.Sender, e.Source)
	case e.Type == messages.TaskRouted, e.Type == messages.RunCheckpointed, phase != 0 && phase != messages.Finished:
		return "", Span{}
	case kind == messages.StepCheck && e.Check != nil && e.Check.Status != "":
		text = join(": ", string(e.Check.Status), when(e.Check.Tests.Told(), e.Check.Tests.String()), e.Reason)
	case e.Type == messages.ReviewRework:
		text = "" // the conversation has it
	case e.Kind != "" && phase == messages.Finished:
		title, text = cmp.Or(stepNames[kind], string(kind))+" ended", strings.TrimPrefix(text, stepNames[kind]+": ")
	}
	if e.Candidate > 0 {
		title = fmt.Sprintf("candidate %d: %s", e.Candidate, title)
	}
	return title, tell(e).Style.Of(join(", ", strings.TrimPrefix(text, ": "), labelled("by", e.By)))
}
