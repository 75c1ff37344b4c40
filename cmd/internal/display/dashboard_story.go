package display

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/messages"
)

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
	case kind == messages.StepCheck && verdictOf(e.Check) != "":
		text = join(": ", verdictOf(e.Check), e.Reason)
	case kind == messages.StepPrepare && verdictOf(e.Check) != "":
		title, text = "it is checked on the branch as that is now", verdictOf(e.Check)
	case (kind == messages.StepPrepare || kind == messages.StepPush) && e.Result != nil && e.Outcome == messages.OutcomeOK:
		return "", Span{} // the publication says it all
	case e.Type == messages.PullChanged && e.PullStatus != nil:
		title, text = "its pull request is at "+short(e.PullStatus.Head), e.PullStatus.String()
	case e.Footing != nil:
		title, text = fmt.Sprintf("task %s, which it builds on, %s", e.Footing.Task, standOf(e.Footing.Dependency).Text), ""
	case e.Type == messages.PublishFailed:
		text = e.Reason // which names the tests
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

// verdictOf is empty unless a check has ended.
func verdictOf(c *messages.Check) string {
	if c == nil || c.Status == "" {
		return ""
	}
	return join(": ", string(c.Status), when(c.Tests.Told(), c.Tests.String()))
}
