package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

const tasksPerPage = 50

// stateOpen is the filter for every state that is not final.
const stateOpen = "open"

type tasksView struct {
	Query    messages.ListQuery
	State    string
	States   []messages.State
	Projects []string
	Workers  []string
	Tasks    []*messages.Task
	Older    string // the id that the next page starts below
}

func (d *Dashboard) tasks(r *http.Request) (page, error) {
	ctx := r.Context()
	v := tasksView{State: r.FormValue("state"), States: append([]messages.State{stateOpen}, messages.States...)}
	v.Query = messages.ListQuery{
		Search: strings.TrimSpace(r.FormValue("q")), Project: r.FormValue("project"), Worker: r.FormValue("worker"),
		Before: r.FormValue("before"), Limit: tasksPerPage + 1,
	}
	v.Query.All = v.State == ""
	if !v.Query.All && v.State != stateOpen {
		v.Query.States = []messages.State{messages.State(v.State)}
	}
	var err error
	if v.Tasks, err = d.client.ListAll(ctx, v.Query); err != nil {
		return page{}, err
	}
	if len(v.Tasks) > tasksPerPage {
		v.Tasks, v.Older = v.Tasks[:tasksPerPage], v.Tasks[tasksPerPage-1].ID
	}
	if v.Projects, err = d.client.Projects(ctx); err != nil {
		return page{}, err
	}
	workers, err := d.client.Workers(ctx)
	for _, w := range workers {
		v.Workers = append(v.Workers, w.Name)
	}
	v.Projects, v.Workers = including(v.Projects, v.Query.Project), including(v.Workers, v.Query.Worker)

	p := page{template: "tasks", Title: "Tasks", Tab: "tasks", Data: v}
	// A filter that may read the whole archive is not repeated unasked.
	q := v.Query
	openOnly := !q.All && !slices.ContainsFunc(q.States, messages.State.Final)
	if q.Search == "" && (openOnly || q.All && q.Project+q.Worker == "") {
		p.Version = anyVersion
	}
	return p, err
}

// including adds a filter's value to its choices, which lack one that has left the fleet.
func including(choices []string, chosen string) []string {
	if chosen == "" || slices.Contains(choices, chosen) {
		return choices
	}
	return append(choices, chosen)
}
