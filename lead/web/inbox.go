package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/messages"
)

// shownEach is how many rows one group of the inbox has.
const shownEach = 1000

// A need is why a task is in the inbox. The most pressing come first.
type need int

const (
	needsAnswer need = iota
	needsReview
	hasFailed
	isStuck
	isStranded
	notLanded
	needsNothing
)

var needTitles = [needsNothing]string{
	"Questions", "To review", "Failed runs and publications", "Pull requests that are stuck",
	"Built on a task that was closed", "Approved, and not landed",
}

func needOf(t *messages.Task) need {
	switch {
	case t.Stranded():
		return isStranded
	case t.State == messages.Asked:
		return needsAnswer
	case t.State == messages.PROpen && (t.Stuck != "" || t.Reason != "" || t.PullStatus.Troubled()):
		return isStuck
	case t.State == messages.Failed, t.State == messages.Approved && !t.Publishing && !t.Held && t.Reason != "":
		return hasFailed
	case t.State == messages.Approved:
		return notLanded
	case t.State == messages.Ready && !t.Publishing && !t.Held: // one that is held cannot be approved yet
		return needsReview
	default:
		return needsNothing
	}
}

// An item is a task in the inbox.
type item struct{ *messages.Task }

// Plain reports whether the person may approve the change together with others: it is plain green, and nothing is amiss.
func (i item) Plain() bool {
	return i.State == messages.Ready && i.Verify.Status == messages.Passed && len(i.Flags) == 0 && i.Reason == "" &&
		i.May(messages.Approve)
}

// inboxOf returns what needs a person: by need, and then oldest first.
func inboxOf(v *visit) ([]*messages.Task, error) {
	tasks, err := v.client.ListAll(v.Context(), messages.ListQuery{States: []messages.State{
		messages.Asked, messages.Ready, messages.Failed, messages.Approved, messages.PROpen,
	}})
	if err != nil {
		return nil, err
	}
	queued, err := v.client.ListAll(v.Context(), messages.ListQuery{States: []messages.State{messages.Queued}, Stranded: true})
	tasks = slices.DeleteFunc(append(tasks, queued...), func(t *messages.Task) bool { return needOf(t) == needsNothing })
	slices.SortFunc(tasks, inInbox)
	return tasks, err
}

func inInbox(a, b *messages.Task) int {
	return cmp.Or(cmp.Compare(needOf(a), needOf(b)), cmp.Compare(number(a.ID), number(b.ID)))
}

// nextAfter returns the path of the item to open after a task, which is as it stood before the decision.
func nextAfter(v *visit, task *messages.Task) string {
	tasks, _ := inboxOf(v) // the decision is made, and the inbox's own page will say what is wrong
	tasks = slices.DeleteFunc(tasks, func(t *messages.Task) bool {
		// What has just been approved does not come round again.
		approved := needOf(t) == notLanded && (t.Publishing || needOf(task) != notLanded)
		return t.ID == task.ID || len(t.Actions) == 0 || approved
	})
	if len(tasks) == 0 {
		return "/"
	}
	i, _ := slices.BinarySearchFunc(tasks, task, inInbox)
	return "/tasks/" + tasks[i%len(tasks)].ID
}

type inboxView struct {
	Groups []group
	Plain  int
	Status messages.FleetStatus
}

// Working returns how many tasks are under way or queued.
func (i inboxView) Working() int {
	n := i.Status.Tasks
	return n[messages.Queued] + n[messages.Running] + n[messages.Verifying]
}

type group struct {
	Title string
	Count int
	Items []item
}

func inboxPage(v *visit) (page, error) {
	tasks, err := inboxOf(v)
	if err != nil {
		return page{}, err
	}
	var view inboxView
	if view.Status, err = v.client.Status(v.Context()); err != nil {
		return page{}, err
	}
	version := versionOf(tasks, view.Working(), view.Status.ConfigError, view.Status.Forges, minuteOf(time.Now()))
	if v.Header.Get(headerSeen) == version {
		return unchanged, nil
	}
	for i, t := range tasks {
		if i == 0 || needOf(t) != needOf(tasks[i-1]) {
			view.Groups = append(view.Groups, group{Title: needTitles[needOf(t)]})
		}
		g := &view.Groups[len(view.Groups)-1]
		if g.Count++; g.Count <= shownEach {
			g.Items = append(g.Items, item{t})
			if (item{t}).Plain() {
				view.Plain++
			}
		}
	}
	title := "Inbox"
	if len(tasks) > 0 {
		title = fmt.Sprintf("Inbox (%d)", len(tasks))
	}
	return page{template: "inbox", Title: title, Tab: "inbox", Version: version, Data: view}, nil
}
