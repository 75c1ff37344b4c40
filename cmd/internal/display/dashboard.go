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
	style := state(t).Style
	if style == Green && t.Reason != "" { // its verdict is green, but it is not getting on
		style = Yellow
	}
	return phrase(string(t.State), style.Of(summary(t)))
}

func (Words) Stand(d messages.Dependency) web.Phrase { return phrase("", standOf(d)) }

// stands follow a task's name.
var stands = map[messages.Stand]Span{
	messages.StandWorking:   Cyan.Of("is being worked on"),
	messages.StandReady:     Yellow.Of("has a change that has not landed"),
	messages.StandLanding:   Cyan.Of("is being published"),
	messages.StandPublished: Green.Of("is on a branch of its own"),
	messages.StandLanded:    Green.Of("has landed"),
}

func standOf(d messages.Dependency) Span {
	if d.Why != "" {
		return Red.Of(d.Why)
	}
	return stands[d.Stand]
}

// unlanded names the tasks under a change that must land before it can.
func unlanded(after []messages.Dependency) string {
	const named = 3
	var ids []string
	for _, d := range after {
		if d.Stand != messages.StandLanded {
			ids = append(ids, "#"+d.Task)
		}
	}
	return labelled("builds on", strings.Join(ids[:min(len(ids), named)], ", ")+when(len(ids) > named, " and more"))
}

// emphasis drops the Markdown that is common within a line.
var emphasis = strings.NewReplacer("**", "", "`", "")

func (Words) Gist(t *messages.Task) web.Phrase {
	style, tested := state(t).Style, when(t.Verify.Tests.Told(), t.Verify.Tests.String())
	text := summary(t)
	switch {
	case t.Question != "":
		text = headline(t.Question)
	case t.Stuck != "" || t.PullStatus.Troubled():
		style, text = Red, cmp.Or(t.PullStatus.String(), t.Stuck)
	case t.Reason != "" && (t.Waits() || t.Held) && !t.Stranded():
		style, text = Yellow, headline(string(t.Reason))
	case t.Reason != "":
		style, text = Red, headline(string(t.Reason))
	case t.State == messages.Ready && t.Tree != "" && t.Verify.Status != messages.NoCheck:
		verdict := checked(t)
		style, text = verdict.Style, join(": ", verdict.Text, join("; ", strings.Join(t.Flags, ", "), tested))
		if t.Review != nil && len(t.Review.Findings) > 0 {
			text += "; " + Count(len(t.Review.Findings), "finding")
		}
		text = join("; ", text, unlanded(t.After))
	case t.State == messages.Approved:
		text = join("; ", text, unlanded(t.After))
	}
	return phrase("", style.Of(emphasis.Replace(text)))
}

// verdictFacts are those that make up the verdict.
var verdictFacts = []string{"Check", "Tests", "Evidence", "Flag", "Reviewer"}

func (Words) Verdict(t *messages.Task) []web.Phrase {
	return phrases(facts(t), func(name string) bool { return slices.Contains(verdictFacts, name) })
}

func (w Words) Facts(t *messages.Task) []web.Phrase {
	plain := *t
	plain.Why = "" // that is for `route explain`
	// The page has these in other places, with links.
	plain.History, plain.Attachments, plain.Runs, plain.After, plain.PullStatus = nil, nil, 0, nil, nil
	plain.Follows, plain.Parent, plain.Issue = "", "", 0
	if t.Published != nil {
		plain.Published = new(*t.Published)
		plain.Published.URL = ""
	}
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
