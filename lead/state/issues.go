package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// mergeLag is how long a forge may show an issue as closed, and the pull request that closed it as open.
const mergeLag = 5 * time.Second

var errEdited = errors.New("its author has no write access, and it may have been edited since it was labelled; " +
	"read it, then remove the label and add it again")

// Issues holds those of the forge that have become tasks, by project and number. One stays for
// as long as it is open and labelled, so that it is never taken twice.
type Issues map[string]map[int64]*Issue

// An Issue is one of them.
type Issue struct {
	messages.NotedIssue
	Task    string          `json:"task,omitempty"`  // the latest
	Heard   []string        `json:"heard,omitempty"` // the keys of the mentions that its tasks have taken
	Notice  messages.Notice `json:"notice,omitzero"`
	Updated time.Time       `json:"updated"`
	// Last is the task once it is final, for a reply to follow up. That may come after it has left memory.
	Last *messages.Task `json:"last,omitempty"`
	// Shipped is the latest of its tasks that went to a branch of its own, for follow-ups to build on.
	Shipped *messages.Task `json:"shipped,omitempty"`

	closed time.Time // when a look first found it so
}

func (all Issues) of(project string, number int64) *Issue {
	if all[project] == nil {
		all[project] = map[int64]*Issue{}
	}
	if all[project][number] == nil {
		all[project][number] = &Issue{NotedIssue: messages.NotedIssue{Project: project, Number: number}}
	}
	return all[project][number]
}

func (all Issues) fold(e *messages.Event) {
	issue := all.of(e.Issue.Project, e.Issue.Number)
	issue.Labelling, issue.Updated = e.Issue.Labelling, e.Time
	if e.Type != messages.IssueDropped {
		return
	}
	if delete(all[issue.Project], issue.Number); len(all[issue.Project]) == 0 {
		delete(all, issue.Project)
	}
}

// foldTask follows an event that a task has applied.
func (all Issues) foldTask(t *Task, e *messages.Event) {
	ref, project := t.Request.Issue, cmp.Or(t.Choice.Project, t.Request.Project)
	if ref == nil || t.Request.Parent != "" {
		return
	}
	if e.Request != nil || takesUp(e) { // a failed one may be taken up after another has come and gone
		issue := all.of(project, ref.Number)
		issue.Task, issue.Last = t.ID, nil
		issue.Heard = slices.Concat(issue.Heard, ref.Heard)
		if e.Type == messages.ReviewRework && e.Decision.Key != "" {
			issue.Heard = append(issue.Heard, e.Decision.Key)
		}
		slices.Sort(issue.Heard)
		issue.Heard = slices.Compact(issue.Heard)
	}
	if issue := all[project][ref.Number]; issue != nil && issue.Task == t.ID {
		issue.Notice, issue.Updated = t.Notice(), e.Time
		if t.State().Final() && t.State() != messages.Refused && issue.Key != "" {
			if issue.Last = new(t.View()); awaitsMerge(issue.Last) {
				issue.Shipped = issue.Last
			}
		}
	}
}

func (s *state) openTask(issue *Issue) *Task {
	if t := s.tasks.get(issue.Task); t != nil && !t.State().Final() {
		return t
	}
	return nil
}

func (s *state) noteIssue(what messages.EventType, issue messages.NotedIssue, by string) {
	s.emit(messages.Event{Type: what, Issue: &issue, By: by})
}

// takeIssue takes the news of an issue. unmerged says that the same look found its task's pull request open.
func (f *follower) takeIssue(l *look, issue *Issue, news *messages.IssueNews, unmerged bool) {
	if !news.Closed {
		issue.closed = time.Time{}
	} else if issue.closed.IsZero() {
		issue.closed = f.now
	}
	unlabelled := issue.Key != "" && news.Unlabelled == issue.Key
	switch t := f.openTask(issue); {
	case t != nil && news.Closed && t.Following.Outrun != nil: // its own merge has closed it
	case t != nil && news.Closed && t.Pull() != nil && (!unmerged || f.now.Sub(issue.closed) < mergeLag):
	case t != nil && news.Closed:
		f.withdraw(t, fmt.Sprintf("issue #%d is closed", issue.Number))
	case t != nil && unlabelled:
		f.withdraw(t, fmt.Sprintf("the label %s is removed from issue #%d", issue.Label, issue.Number))
	case !news.Closed && !unlabelled:
		f.hear(l, &news.ThreadNews, func(who flow.Caller, c *messages.Command) error { return f.reply(issue, who, c) })
	}
	if f.openTask(issue) != nil {
		return
	}
	bare := messages.NotedIssue{Project: issue.Project, Number: issue.Number}
	if issue.Key != "" && (news.Closed || unlabelled) {
		f.noteIssue(messages.IssueUnlabelled, bare, "")
	}
	if issue.Key == "" && l.thread(issue.Number).said == issue.Notice {
		f.noteIssue(messages.IssueDropped, bare, "")
	}
}

// withdraw closes a task, unless its push is under way. The next look then tries again.
func (f *follower) withdraw(t *Task, why string) {
	command := &messages.Command{Verb: messages.Cancel}
	if t.Goal.Aim == "" {
		command.Verb = messages.Discard
	}
	events, _ := flow.Command(&t.Task, f.settingsOf(t), flow.Operator("forge"), command)
	for _, e := range events {
		e.Reason = why
		f.record(t, e)
	}
}

func (f *follower) reply(issue *Issue, who flow.Caller, c *messages.Command) (err error) {
	switch c.Task = issue.Task; {
	case slices.Contains(issue.Heard, c.Key):
	case f.openTask(issue) != nil:
		err = f.commands.Do(who, c)
	case issue.Last != nil:
		defer f.intake.Forget()
		if shipped := issue.Shipped; shipped != nil && f.now.Sub(shipped.Updated) < f.settings.Retention { // else its blobs are gone
			f.intake.remember(shipped)
		}
		_, err = f.intake.FollowUp(who, issue.Last, c)
	}
	return err
}

// takeOffer makes a task of a labelled issue. One that has to wait is offered again.
func (f *follower) takeOffer(project string, offer *messages.Offer) {
	known := cmp.Or(f.issues[project][offer.Number], &Issue{})
	open, by := f.openTask(known), messages.Head(offer.By, messages.MaxField)
	key := fmt.Sprintf("%s#%d:%.40s", project, offer.Number, offer.Key)
	_, repeat := f.intake.TaskOfKey(messages.SourceForge, key)
	switch {
	case offer.Label != f.settings.Projects[project].Issues, offer.Key == "", offer.Key == known.Key:
		return
	case open != nil && known.Key != "": // the task of its last labelling has yet to be withdrawn
		return
	case open == nil && !repeat && !offer.Templated && !f.hasRoom(by):
		return
	}
	noted := messages.NotedIssue{Project: project, Number: offer.Number, Labelling: offer.Labelling}
	f.noteIssue(messages.IssueLabelled, noted, messages.OnForge+by)
	// A template's label is noted too, or it would start a task once the template is edited.
	if open != nil || repeat || offer.Templated { // the first two: it was dispatched by hand, or taken before
		return
	}
	request := &messages.Request{Submission: messages.Submission{
		Text: messages.Head(offer.Text, messages.MaxMadeText), Key: key, Project: project, Tier: messages.Team, Sender: by,
		Issue: &offer.IssueRef, Retry: true, // a person has asked anew
	}}
	e, err := messages.Event{Type: messages.TaskAccepted, Source: messages.SourceForge, Key: key, Request: request}, errEdited
	if offer.Text != "" {
		e.Choice, err = f.intake.admit(messages.SourceForge, request)
	}
	if err != nil {
		e.Type, e.Choice, e.Reason = messages.TaskRefused, nil, messages.Head(err.Error(), messages.MaxReason)
		request.Text = fmt.Sprint("Issue #", offer.Number)
	}
	f.add(e)
}

// hasRoom counts a task against the limits of whoever labelled its issue, if they allow one more.
func (f *follower) hasRoom(by string) bool {
	const source = messages.SourceForge
	return f.checkQueued(source, by) == nil && f.commands.rates.Take(f.settings, source, by, f.now) == nil
}
