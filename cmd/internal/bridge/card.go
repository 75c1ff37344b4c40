package bridge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
)

const (
	// maxChoices leaves a place for "No project" among the 25 buttons of a Slack block.
	maxChoices  = 24
	maxTitle    = 200
	maxDetail   = 600
	maxFacts    = 3000
	maxRow      = 160 // of a candidate or a finding
	maxFindings = 5
)

var helpCard = &Card{
	Title: "Tell me what to do",
	Facts: "Mention me with a request, such as: api: fix the login test\nThe project's name is optional. " +
		"candidates:claude,codex before the request has several agents try it, and after:12 builds on task 12. " +
		"Files that you attach go to the agent.\n" +
		"Mention me again in the thread to add to the request, answer a question or have the change reworked.",
}

func notice(title string, why error) *Card {
	return &Card{Title: title, Facts: Clip(why.Error(), maxDetail)}
}

func pickerCard(mention string, choices []string) *Card {
	card := &Card{Title: "Which project is this for?", Facts: "Next time you can start with its name and a colon."}
	if len(choices) > maxChoices {
		card.Facts = "For one that is not here, ask again, and start with its name and a colon."
	}
	for i, name := range choices {
		if name == messages.NoProject {
			name = "No project"
		}
		card.Buttons = append(card.Buttons, Button{name, fmt.Sprint(pickProject, " ", mention, " ", i+1)})
	}
	return card
}

// taskCard says all that there is to say, so it replaces any earlier card. The answer gets what room the facts leave.
func taskCard(r *messages.Reply, room int) *Card {
	// The lead's message has its own words before the colon, and anybody's after it.
	news, detail, _ := strings.Cut(r.Message, ": ")
	news, _, _ = strings.Cut(news, "\n")
	if r.State == messages.Ready || r.State == messages.Done || r.State == messages.PROpen {
		detail = string(r.Reason) // the card has the rest in full
	}
	if r.State == messages.Asked { // the question has a message of its own
		return &Card{Title: "Task " + r.ID + " waits for your answer", Buttons: buttons(&r.Task)}
	}
	card := &Card{Title: Clip(strings.TrimSuffix(news, "."), maxTitle), Buttons: buttons(&r.Task)}
	facts := []string{Clip(detail, maxDetail)}
	if r.State.Active() {
		card.Facts = facts[0]
		return card
	}
	if status := r.PullStatus.String(); status != "" {
		facts = append(facts, "Pull request: "+status)
	}
	if r.NeedsForce != "" {
		facts = append(facts, fmt.Sprintf("It cannot be approved here: %s. "+
			"Mention me to have it reworked, or use `muster approve %s --force`.", r.NeedsForce, r.ID))
	}
	if r.Published != nil && r.Published.Warning != "" {
		facts = append(facts, "It is published, but "+Clip(r.Published.Warning, maxDetail))
	}
	facts = slices.Concat(facts, display.Brief(&r.Task), candidates(&r.Task), findings(r.Review))
	card.Facts = Clip(strings.Join(facts, "\n"), maxFacts)
	if r.Published != nil {
		card.Link = r.Published.URL
	}
	rest := fmt.Sprintf("\n`muster show %s` has the whole answer.", r.ID)
	room -= Units(card.Title + card.Facts + card.Link + rest)
	card.Answer = Clip(string(r.Answer), room)
	if Units(strings.TrimSpace(string(r.Answer))) > room {
		card.Facts += rest
	}
	return card
}

func questionCard(t *messages.Task, room int) *Card {
	card := &Card{Title: "Task " + t.ID + " has a question", Facts: "Mention me in this thread to answer it."}
	rest := fmt.Sprintf("\n`muster show %s` has the whole question.", t.ID)
	room -= Units(card.Title + card.Facts + rest)
	card.Answer = Clip(t.Question, room)
	if Units(t.Question) > room {
		card.Facts += rest
	}
	return card
}

func row(text string) string { return "  " + Clip(strings.Join(strings.Fields(text), " "), maxRow) }

// candidates lists a task's candidates, the best first.
func candidates(t *messages.Task) (lines []string) {
	for _, c := range t.Candidates {
		name, facts := c.Name, []string{}
		if made := t.ChangeOf(c.Run); c.Run > 0 && made != nil {
			facts = append(facts, "check "+string(made.Status), fmt.Sprintf("+%d -%d", made.Stat.Added, made.Stat.Removed))
			name += fmt.Sprint(", run ", c.Run)
			if made.Current {
				name += " (current)"
			}
		}
		if c.Votes != nil {
			facts = append(facts, display.Count(*c.Votes, "vote"))
		}
		if c.Reason != "" {
			facts = append(facts, c.Reason)
		}
		lines = append(lines, row(name+": "+cmp.Or(strings.Join(facts, ", "), "no change")))
	}
	if lines == nil {
		return nil
	}
	return slices.Insert(lines, 0, "Candidates:")
}

// findings lists the first that the reviewing agent has, those that block before the rest.
func findings(review *messages.Critique) []string {
	switch {
	case review == nil:
		return nil
	case review.Error != "":
		return []string{"The reviewer failed, which blocks nothing:", row(review.Error)}
	}
	var blocking, rest []string
	for _, f := range review.Findings {
		if text := fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Text); f.Blocking {
			blocking = append(blocking, row("blocking: "+text))
		} else {
			rest = append(rest, row(text))
		}
	}
	all := slices.Concat(blocking, rest)
	return slices.Insert(all[:min(len(all), maxFindings)], 0, "Reviewer: "+display.Count(len(all), "finding"))
}

// buttons offers those of the task's actions that need no more than a press. A chat cannot force an approval.
func buttons(t *messages.Task) (all []Button) {
	switch {
	case t.May(messages.Approve) && t.NeedsForce == "":
		all = append(all, decision("Approve", messages.Approve, t.ID, t.Tree))
	case t.May(messages.Publish) && t.Reason != "": // a bridge's approval also publishes
		all = append(all, decision("Publish again", messages.Approve, t.ID, t.Tree))
	}
	if t.May(messages.Reject) {
		all = append(all, decision("Reject", messages.Reject, t.ID, t.Tree))
	}
	if t.May(messages.Cancel) {
		all = append(all, decision("Cancel", messages.Cancel, t.ID, ""))
	}
	for _, c := range t.Candidates {
		if made := t.ChangeOf(c.Run); t.May(messages.Pick) && c.Run > 0 && made != nil && !made.Current {
			label := fmt.Sprintf("Pick %.40s (run %d)", c.Name, c.Run)
			all = append(all, Button{label, fmt.Sprint(pickRun, " ", t.ID, " ", c.Run)})
		}
	}
	return all
}

// Units counts UTF-16 code units, as chats do.
func Units(text string) int { return len(utf16.Encode([]rune(text))) }

// Clip returns text in at most limit UTF-16 code units, without the space around
// it or the control characters that a chat would drop or act on.
func Clip(text string, limit int) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text))
	if Units(text) <= limit {
		return text
	}
	for i, r := range text {
		limit -= utf16.RuneLen(r)
		if limit < 1 {
			return text[:i] + "…"
		}
	}
	return text
}
