package web

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/muster/muster/messages"
)

type taskView struct {
	*messages.Task
	Timeline timeline
	Logs     []logView // newest first
	Diff     *diff
	Draft    string // feedback that is not sent yet
}

// Held reports whether the page must stay as it is, since someone may be reviewing what it shows.
func (v taskView) Held() bool { return len(v.Actions) > 0 && !v.State.Active() && !v.Publishing }

// Offers reports whether a button for the verb would work. Work on a task of `muster run`
// needs the worker that only a command brings, unless that command is still running.
func (v taskView) Offers(verb messages.Verb) bool {
	needsWorker := verb == messages.CheckAgain || verb == messages.Publish || verb == messages.Rework && !v.Working()
	return v.May(verb) && (v.Own == nil || !needsWorker)
}

// Working reports whether the agent's part is still to end, so that a reply is about no change in particular.
func (v taskView) Working() bool { return v.State == messages.Queued || v.State == messages.Running }

type logView struct {
	messages.Log
	Lines logLines
}

func (d *Dashboard) task(r *http.Request) (page, error) {
	task, err := d.client.Show(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	if r.Header.Get(headerSeen) == version(task) {
		return page{status: http.StatusNoContent}, nil
	}
	return d.taskPage(r.Context(), task, "")
}

func version(task *messages.Task) string {
	return fmt.Sprintf("%x", sha256.Sum256(messages.Encode(task)))
}

// taskPage takes the diff and the buttons' tree from one view of the task, so that they agree.
func (d *Dashboard) taskPage(ctx context.Context, task *messages.Task, draft string) (p page, err error) {
	v := taskView{Task: task, Draft: draft}
	if v.Timeline, err = d.timeline(ctx, task, 0); err != nil {
		return p, err
	}
	if task.Patch != "" {
		if v.Diff, err = d.diff(ctx, task.Patch, task.PatchSum); err != nil {
			return p, err
		}
	}
	for _, log := range slices.Backward(task.Logs()) {
		v.Logs = append(v.Logs, logView{log, logLines{Next: logPath(task.ID, log, messages.BlobReader{})}})
	}
	return page{template: "task", Title: "Task " + task.ID, Tab: "tasks", Version: version(task), Data: v}, nil
}

// A timeline is some of a task's events, and where to get the rest.
type timeline struct {
	Moments []moment
	Next    string
}

type moment struct {
	Phrase
	Time   time.Time
	Worker string
}

func (d *Dashboard) timeline(ctx context.Context, task *messages.Task, cursor uint64) (t timeline, err error) {
	found, err := d.client.HistoryPage(ctx, messages.HistoryQuery{
		Task: task.ID, Since: task.Created, Until: task.Updated, Cursor: cursor,
	})
	for _, e := range found.Events {
		t.Moments = append(t.Moments, moment{d.words.Event(&e), e.Time, e.Worker})
	}
	if found.More {
		t.Next = fmt.Sprintf("/tasks/%s/timeline?cursor=%d", task.ID, found.Cursor)
	}
	return t, err
}

func (d *Dashboard) moreTimeline(r *http.Request) (page, error) {
	task, err := d.client.Show(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	t, err := d.timeline(r.Context(), task, number(r.FormValue("cursor")))
	return page{template: "more-moments", Data: t}, err
}

// number reads a number of the dashboard's own making. Anything else is zero.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 63)
	return n
}
