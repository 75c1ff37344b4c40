package display

import (
	"time"

	"github.com/muster/muster/lead/web"
	"github.com/muster/muster/messages"
)

// Words lends the command line's wording to the dashboard. Its methods are described at web.Words.
type Words struct{}

var tones = map[Style]string{Green: "good", Yellow: "warn", Red: "bad", Cyan: "busy", Dim: "quiet"}

func phrase(label string, s Span) web.Phrase {
	return web.Phrase{Label: label, Text: oneLine(s.Text), Tone: tones[s.Style]}
}

func (Words) Event(e *messages.Event) web.Phrase  { return phrase(string(e.Type), tell(e)) }
func (Words) Check(t *messages.Task) web.Phrase   { return phrase("Check", checked(t)) }
func (Words) Change(c *messages.RunChange) string { return oneLine(Change(c)) }
func (Words) Speaker(n messages.Note) string      { return oneLine(speaker(n)) }
func (Words) Notes(w messages.Worker) string      { return notes(w) }
func (Words) Headline(text string) string         { return oneLine(headline(text)) }
func (Words) Visible(line string) string          { return visible(line) }
func (Words) Output(line string) string           { return visible(prose(line)) }
func (Words) Dollars(usd float64) string          { return Dollars(usd) }
func (Words) Age(d time.Duration) string          { return age(d) }

func (Words) Standing(t *messages.Task) web.Phrase {
	return phrase(string(t.State), state(t).Style.Of(summary(t)))
}

func (Words) Facts(t *messages.Task) (phrases []web.Phrase) {
	for _, fact := range append(facts(t), fact{"Chosen", Plain.Of(winner(t))}) {
		if fact.value.Text != "" {
			phrases = append(phrases, phrase(fact.name, fact.value))
		}
	}
	return phrases
}
