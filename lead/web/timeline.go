package web

import (
	"fmt"
	"time"

	"github.com/muster/muster/messages"
)

// A timeline is some of a task's events, and where to get the rest.
type timeline struct {
	Moments []moment
	Next    string
}

type moment struct {
	Phrase
	Time time.Time
}

func timelineOf(v *visit, task *messages.Task, cursor int) (t timeline, err error) {
	found, err := v.client.HistoryPage(v.Context(), messages.HistoryQuery{
		Task: task.ID, Since: task.Created, Until: task.Updated, Cursor: uint64(cursor),
	})
	for _, e := range found.Events {
		if told := v.words.Event(&e); told.Label != "" {
			t.Moments = append(t.Moments, moment{told, e.Time})
		}
	}
	if found.More {
		t.Next = fmt.Sprintf("/tasks/%s/timeline?cursor=%d", task.ID, found.Cursor)
	}
	return t, err
}

func moreTimeline(v *visit) (page, error) {
	task, err := v.task()
	if err != nil {
		return page{}, err
	}
	t, err := timelineOf(v, task, number(v.FormValue("cursor")))
	return page{template: "more-moments", Data: t}, err
}
