package web

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/muster/muster/messages"
)

const (
	tasksPerPage = 50
	// counted is how many matches a list reads, beyond its own page, to give their total.
	counted = 1000
	// stateOpen is the filter for every state that is not final.
	stateOpen = "open"
)

type listView struct {
	Filter       url.Values
	States       []messages.State
	Projects     []string
	Workers      []string
	Tasks        []*messages.Task
	First, Last  int // the places of those tasks, from 1
	Total        string
	Newer, Older string // the addresses of those pages
}

func listPage(v *visit) (page, error) {
	ctx, filter := v.Context(), v.URL.Query()
	pageNumber := min(max(1, number(filter.Get("page"))), 1<<20)
	q := listQuery(filter, pageNumber*tasksPerPage+counted)
	status, err := v.client.Status(ctx)
	if err != nil {
		return page{}, err
	}
	p := page{template: "tasks", Title: "Tasks", Tab: "tasks"}
	// A filter that may read the whole archive is not repeated unasked.
	openOnly := !q.All && !slices.ContainsFunc(q.States, messages.State.Final)
	if q.Search == "" && (openOnly || q.All && q.Project+q.Worker == "") {
		if p.Version = versionOf(status, minuteOf(time.Now())); v.Header.Get(headerSeen) == p.Version {
			return unchanged, nil
		}
	}
	tasks, err := matching(v, q)
	if err != nil {
		return page{}, err
	}
	view := listView{Filter: filter, States: append([]messages.State{stateOpen}, messages.States...)}
	view.turnTo(pageNumber, tasks)
	view.Total = total(q, len(tasks), status)
	if view.Projects, err = v.client.Projects(ctx); err != nil {
		return page{}, err
	}
	workers, err := v.client.Workers(ctx)
	view.Projects, view.Workers = including(view.Projects, q.Project), workerNames(workers, tasks)
	p.Data = view
	return p, err
}

func listQuery(filter url.Values, limit int) messages.ListQuery {
	state := filter.Get("state")
	q := messages.ListQuery{
		Search: strings.TrimSpace(filter.Get("q")), Project: filter.Get("project"),
		Worker: strings.TrimSpace(filter.Get("worker")), All: state == "", Limit: limit,
	}
	if !q.All && state != stateOpen {
		q.States = []messages.State{messages.State(state)}
	}
	return q
}

// matching lists the tasks newest first, but that one whose id is searched for leads.
func matching(v *visit, q messages.ListQuery) ([]*messages.Task, error) {
	tasks, err := v.client.ListAll(v.Context(), q)
	id := strings.TrimPrefix(q.Search, "#")
	if err != nil || number(id) == 0 {
		return tasks, err
	}
	named, err := v.client.Show(v.Context(), id)
	if errors.Is(err, messages.ErrNotFound) {
		return tasks, nil
	} else if err != nil {
		return nil, err
	}
	tasks = slices.DeleteFunc(tasks, func(t *messages.Task) bool { return t.ID == named.ID })
	return slices.Insert(tasks, 0, named), nil
}

func (l *listView) turnTo(number int, tasks []*messages.Task) {
	address := func(number int) string {
		query := url.Values{"page": {fmt.Sprint(number)}}
		for _, name := range []string{"q", "state", "project", "worker"} {
			query.Set(name, l.Filter.Get(name))
		}
		return "?" + query.Encode()
	}
	l.First, l.Last = min((number-1)*tasksPerPage, len(tasks))+1, min(number*tasksPerPage, len(tasks))
	l.Tasks = tasks[l.First-1 : l.Last]
	if number > 1 {
		l.Newer = address(number - 1)
	}
	if l.Last < len(tasks) {
		l.Older = address(number + 1)
	}
}

// total says how many tasks match. Of more than were read, the lead knows that only by state.
func total(q messages.ListQuery, read int, status messages.FleetStatus) string {
	n, anyTask := 0, q.Search+q.Project+q.Worker == ""
	for state, count := range status.Tasks {
		if len(q.States) == 0 || slices.Contains(q.States, state) {
			n += count
		}
	}
	switch {
	case read < q.Limit:
		return humanize.Comma(int64(read))
	case anyTask && q.All:
		return humanize.Comma(int64(n+status.Finished)) + " ever submitted"
	case anyTask && n > 0:
		return humanize.Comma(int64(n))
	default:
		return "at least " + humanize.Comma(int64(read))
	}
}

// workerNames has those of the tasks too, since a worker may have left the fleet.
func workerNames(workers []messages.Worker, tasks []*messages.Task) (names []string) {
	for _, w := range workers {
		names = append(names, w.Name)
	}
	for _, t := range tasks {
		names = including(names, string(t.Worker))
	}
	slices.Sort(names)
	return names
}

// including adds a value to the choices, if they lack it.
func including(choices []string, chosen string) []string {
	if chosen == "" || slices.Contains(choices, chosen) {
		return choices
	}
	return append(choices, chosen)
}
