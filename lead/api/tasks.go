package api

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

const (
	pageTasks = 1000
	// listedText is how much of a text, an answer or a reason a list shows.
	listedText = 200
)

// A caller says who asks. That depends on today's settings, so it runs in the loop.
type caller func(*state.Views) flow.Caller

// person is whoever holds the credential of that name: a member or an operator.
func person(name string) caller {
	return func(v *state.Views) flow.Caller { return v.Caller(name) }
}

// tasks finds tasks, in memory and in the archive.
type tasks struct {
	loop    Loop
	archive *store.Archive
}

func (t *tasks) show(ctx context.Context, who caller, id string) (*messages.Task, error) {
	tasks, err := t.showAll(ctx, who, []string{id})
	if err != nil {
		return nil, err
	}
	return &tasks[0], nil
}

// showFitted is show for an answer.
func (t *tasks) showFitted(ctx context.Context, who caller, id string) (*messages.Task, error) {
	task, err := t.show(ctx, who, id)
	if err == nil {
		fit(task)
	}
	return task, err
}

// showAll looks in memory first: a task leaves it only once the archive has it.
func (t *tasks) showAll(ctx context.Context, who caller, ids []string) ([]messages.Task, error) {
	tasks := make([]messages.Task, len(ids))
	var gone []int
	var numbers []uint64
	err := t.loop.Read(ctx, func(m *state.Machine) {
		for i, id := range ids {
			if task := m.Views.Show(who(m.Views), id); task != nil {
				tasks[i] = *task
			} else {
				gone = append(gone, i)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for _, i := range gone {
		number, ok := state.Number(ids[i])
		if !ok {
			return nil, state.NoTask(ids[i])
		}
		numbers = append(numbers, number)
	}
	archived, err := t.archive.Get(ctx, numbers)
	for n, task := range archived {
		if task == nil {
			return nil, state.NoTask(ids[gone[n]])
		}
		tasks[gone[n]] = *task
	}
	return tasks, err
}

// fitting returns the first task, and as many more as fit one answer.
func fitting(tasks []messages.Task) []messages.Task {
	var lines bytes.Buffer
	size := 0
	for n := range tasks {
		fit(&tasks[n])
		lines.Reset()
		messages.EncodeLine(&lines, &tasks[n])
		size += lines.Len()
		if size > MaxAnswer && n > 0 {
			return tasks[:n]
		}
	}
	return tasks
}

func (t *tasks) list(ctx context.Context, who caller, q *messages.ListQuery) (page messages.TaskPage, err error) {
	before, _ := state.Number(cmp.Or(q.Before, "0"))
	limit := pageTasks
	if q.Limit > 0 {
		limit = min(limit, q.Limit)
	}
	// One more than fits says whether there are more.
	tasks, err := read(ctx, t.loop, func(m *state.Machine) []messages.Task {
		return m.Views.List(who(m.Views), before, q.Matcher(), limit+1)
	})
	if err != nil {
		return page, err
	}
	var reached uint64
	if q.All && len(q.States) == 0 || slices.ContainsFunc(q.States, messages.State.Final) {
		var archived []messages.Task
		if archived, reached, err = t.archive.List(ctx, q, before, limit+1); err != nil {
			return page, err
		}
		tasks = slices.DeleteFunc(append(tasks, archived...), func(task messages.Task) bool {
			number, _ := state.Number(task.ID)
			return number < reached
		})
		slices.SortFunc(tasks, func(a, b messages.Task) int {
			return cmp.Or(len(b.ID)-len(a.ID), cmp.Compare(b.ID, a.ID))
		})
		tasks = slices.CompactFunc(tasks, func(a, b messages.Task) bool { return a.ID == b.ID })
	}
	listed := tasks[:min(limit, len(tasks))]
	for i := range listed {
		shorten(&listed[i])
	}
	page.Tasks = fitting(listed)
	page.More = len(page.Tasks) < len(tasks)
	if !page.More && reached > 0 {
		page.More, page.Reached = true, strconv.FormatUint(reached, 10)
	}
	return page, nil
}

func shorten(task *messages.Task) {
	task.Text, task.Verify.Output = messages.Head(task.Text, listedText), ""
	task.Conversation, task.Own = nil, nil
	task.Question = messages.Head(task.Question, listedText)
	if task.Review != nil {
		task.Review = &messages.Critique{Findings: slices.Clone(task.Review.Findings), Error: task.Review.Error}
		for i, finding := range task.Review.Findings {
			task.Review.Findings[i].Text = messages.Head(finding.Text, listedText)
		}
	}
	if tests := task.Verify.Tests; tests != nil && tests.Failures != nil {
		task.Verify.Tests = new(*tests)
		task.Verify.Tests.Failures = nil
	}
	task.Answer = messages.Nullable(messages.Head(string(task.Answer), listedText))
}
