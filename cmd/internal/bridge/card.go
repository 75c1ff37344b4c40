package bridge

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
)

const (
	// maxChoices leaves a place for "No project" among the 25 buttons of a Slack block.
	maxChoices = 24
	maxTitle   = 200
	maxDetail  = 600
	maxFacts   = 2400
)

var helpCard = &Card{
	Title: "Tell me what to do",
	Facts: "Mention me with a request, such as: api: fix the login test\nThe project's name is optional. " +
		"Mention me again in the thread to have the change reworked.",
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
	card := &Card{Title: Clip(strings.TrimSuffix(news, "."), maxTitle), Buttons: buttons(&r.Task)}
	facts := []string{Clip(detail, maxDetail)}
	if r.State.Active() {
		card.Facts = facts[0]
		return card
	}
	if r.NeedsForce != "" {
		facts = append(facts, fmt.Sprintf("It cannot be approved here: %s. "+
			"Mention me to have it reworked, or use `muster approve %s --force`.", r.NeedsForce, r.ID))
	}
	card.Facts = Clip(strings.Join(append(facts, display.Brief(&r.Task)...), "\n"), maxFacts)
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
