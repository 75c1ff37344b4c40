package web

import (
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/muster/muster/lead/web/markdown"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/stats"
)

// A Phrase is a few words with a label, and a tone: good, warn, bad, busy, quiet or none.
type Phrase struct{ Label, Text, Tone string }

// Words say what things mean, so that the dashboard and the command line say it alike.
type Words interface {
	Event(*messages.Event) Phrase     // with no label if it is not worth a reviewer's time
	Standing(*messages.Task) Phrase   // its state, and what became of it
	Check(*messages.Task) Phrase      // in a word or two
	Gist(*messages.Task) Phrase       // its verdict, its question or its trouble, in a few words
	Verdict(*messages.Task) []Phrase  // its check, tests, evidence and flags
	Facts(*messages.Task) []Phrase    // its project, agent, cost and the like
	Stand(messages.Dependency) Phrase // how far a task has come that another builds on
	Cost(*messages.Task) string
	Run(messages.Run) string
	Change(*messages.RunChange) Phrase // its verdict in a word or two
	Candidate(messages.Candidate) []Phrase
	Stats(stats.Row) []Phrase     // the cells of a row of `muster stats`
	Speaker(messages.Note) string // who said it, and what it is
	Notes(messages.Worker) string
	Headline(text string) string
	Visible(line string) string // shows the characters that would hide or reorder others
	Output(line string) string  // the same, after dropping a program's own colours
	Dollars(usd float64) string
	Count(n int, noun string) string
	Age(time.Duration) string
}

// functions are those that templates call.
func functions(words Words, base string) template.FuncMap {
	prose := func(text string) string {
		lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
		for i, line := range lines {
			lines[i] = words.Output(line)
		}
		return strings.Join(lines, "\n")
	}
	return template.FuncMap{
		"base":     func() string { return base },
		"words":    func() Words { return words },
		"visible":  words.Visible,
		"prose":    prose,
		"markdown": func(text string) template.HTML { return markdown.Render(prose(text)) },
		"spans":    func(text string) template.HTML { return markdown.Spans(prose(text)) },
		"since":    func(t time.Time) string { return words.Age(time.Since(t)) },
		"comma":    func(n int) string { return humanize.Comma(int64(n)) },
		"size":     func(sum messages.Sum) string { return humanize.IBytes(uint64(sum.Size())) },
		"minus":    func(a, b int) int { return a - b },
	}
}
