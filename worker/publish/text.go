package publish

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/muster/muster/messages"
)

const (
	maxSubject = 72       // characters
	maxCode    = 512      // bytes
	maxQuoted  = 12 << 10 // bytes; GitHub takes a body of 65,536 characters
)

var (
	// Forges act on these wherever they stand in a commit message, and a pull request's body may become one.
	closing = regexp.MustCompile(`(?i)\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|` +
		`resolv(?:e[sd]?|ing)|reopen(?:s|ed)?):?\s*)` +
		`((?:[\w.-]+/[\w.-]+)?[#!]\d|gh-\d|https?://\S+/(?:issues|pulls?)/\d)`)
	skipCI = regexp.MustCompile(`(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]`)
	ticks  = regexp.MustCompile("`+")
)

// changeID tells one change of one task from every other, in any fleet.
// It must stay as it is, or what earlier versions have pushed is not found again.
func changeID(a *messages.Assignment) string {
	created := a.Publication.Created.UnixNano()
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %s", a.Task, created, a.From.Run, a.From.Tree))
	return fmt.Sprintf("%x", sum[:16])
}

// inert returns somebody's text without control characters, and without words that a forge would obey.
func inert(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\uFEFF' {
			return -1
		}
		return r
	}, text)
	return skipCI.ReplaceAllString(closing.ReplaceAllString(text, "${1}issue $2"), "($1)")
}

func oneLine(text string) string { return inert(strings.Join(strings.Fields(inert(text)), " ")) }

// subject returns the first line of the drafted message, or else the task's, cut at a word.
func subject(a *messages.Assignment) string {
	task := a.Publication
	if drafted, _, _ := strings.Cut(CleanMessage(task.CommitMessage), "\n"); drafted != "" {
		const most = 250 // characters; GitHub and Gitea take a title of 255
		return messages.Head(drafted, most)
	}
	text := task.Text
	if task.Item != nil {
		text = task.Item.Title
	}
	for line := range strings.Lines(text) {
		letters := []rune(oneLine(strings.TrimLeft(inert(line), "# \t")))
		if len(letters) > maxSubject {
			head := string(letters[:maxSubject-1])
			if space := strings.LastIndexByte(head, ' '); space > len(head)/2 {
				head = head[:space]
			}
			return head + "…"
		} else if len(letters) > 0 {
			return string(letters)
		}
	}
	return "Task " + a.Task
}

func closes(task *messages.Publication) string {
	issue := cmp.Or(task.Issue, int64(cmp.Or(task.Item, &messages.Item{}).Issue))
	if issue == 0 {
		return ""
	}
	return fmt.Sprintf("Closes #%d\n\n", issue)
}

func agentOf(task *messages.Publication) string {
	if task.Model == "" {
		return oneLine(task.Agent)
	}
	return oneLine(fmt.Sprintf("%s (%s)", task.Agent, task.Model))
}

// pullBody describes a change.
func pullBody(a *messages.Assignment) string {
	task, verify, recheck := a.Publication, a.Publication.Verify, a.Publication.Recheck
	var body strings.Builder
	fact := func(name, value string) { fmt.Fprintf(&body, "- **%s:** %s\n", name, value) }
	quote := func(name, text string) {
		text = strings.TrimSpace(messages.Head(inert(text), maxQuoted))
		if text != "" {
			fmt.Fprintf(&body, "\n### %s\n\n%[2]stext\n%[3]s\n%[2]s\n", name, fence(text, 3), text)
		}
	}
	if verify.Command == "" {
		body.WriteString("**This change was not checked: its project has no check.**\n\n")
	}
	request := messages.WithoutContext(task.Text)
	if task.Published != nil { // this goes below the description that is there
		request = ""
		body.WriteString("## Rework\n\n")
	} else {
		body.WriteString(closes(task))
	}
	fact("Task", a.Task+", by "+code(agentOf(task)))
	if verify.Command == "" {
		fact("Check", "none")
	} else {
		verdict := verdicts[verify.Status] + baseVerdicts[messages.Status(verify.BaseStatus)]
		if verify.NoWorse() {
			verdict = "**failed**, but no worse than on the base"
		}
		fact("Check", code(string(verify.Command))+" "+verdict)
	}
	if verify.Tests != nil {
		fact("Tests", code(verify.Tests.String()))
	}
	if recheck != nil && recheck.Status == messages.Passed {
		fact("Check after rebasing", code(recheck.Command)+" passed")
	}
	fact("Evidence", cmp.Or(map[string]string{
		messages.FailsWithoutChange:  "its tests fail without the change",
		messages.PassesWithoutChange: "its tests pass without the change too",
	}[verify.Proof], "none"))
	for _, flag := range task.Flags {
		fact("Flag", code(flag.Name+": "+flag.Detail))
	}
	switch approval := task.Approval; {
	case approval == nil:
		fact("Approved by", "nobody yet")
	case approval.Forced:
		fact("Approved by", code(approval.By)+", with `--force`")
	default:
		fact("Approved by", code(approval.By))
	}
	quote("Request", request)
	quote("The agent's answer", task.Answer)
	quote("The broken tests", verify.Tests.BrokenOutput())
	quote("The end of the check's output", verify.Output)
	return body.String() + "\n<!-- Muster-Change: " + changeID(a) + " -->\n"
}

var verdicts = map[messages.Status]string{
	messages.Passed:      "passed",
	messages.CheckFailed: "**failed**",
	messages.TimedOut:    "**timed out**",
	messages.Unable:      "**could not judge the change**",
	messages.NoCheck:     "did not run",
}

var baseVerdicts = map[messages.Status]string{
	messages.Passed:      "; on the base it passed",
	messages.CheckFailed: "; on the base it failed",
	messages.TimedOut:    "; on the base it timed out",
	messages.Unable:      "; on the base it could not run",
}

// code returns text as a code span, in which a forge sees no mention, link or markup.
func code(text string) string {
	text = messages.Head(oneLine(text), maxCode)
	return fence(text, 1) + " " + text + " " + fence(text, 1)
}

// fence returns at least n backticks, and more than text has in a row.
func fence(text string, n int) string {
	for _, run := range ticks.FindAllString(text, -1) {
		n = max(n, len(run)+1)
	}
	return strings.Repeat("`", n)
}
