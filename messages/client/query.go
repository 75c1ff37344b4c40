package client

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/muster/muster/messages"
)

// Show returns a task with its whole text, or an error that is messages.ErrNotFound.
func (c *Client) Show(ctx context.Context, id string) (*messages.Task, error) {
	if id == "" {
		return nil, messages.ErrNotFound.Errorf("no task id was given")
	}
	var task messages.Task
	if err := c.Ask(ctx, messages.SubjectQuery, messages.Query{Show: id}, &task); err != nil {
		return nil, err
	}
	if err := c.fillText(ctx, &task); err != nil {
		return nil, err
	}
	return &task, nil
}

// tasksPerQuery is about how many short tasks fit one answer.
const tasksPerQuery = 500

// ShowAll returns what Show would for each id, in far fewer requests.
func (c *Client) ShowAll(ctx context.Context, ids []string) ([]*messages.Task, error) {
	tasks := make([]*messages.Task, 0, len(ids))
	for most := tasksPerQuery; len(ids) > 0; {
		var page []*messages.Task
		query := messages.Query{ShowAll: ids[:min(most, len(ids))]}
		if err := c.Ask(ctx, messages.SubjectQuery, query, &page); err != nil {
			return nil, err
		}
		for _, task := range page {
			if err := c.fillText(ctx, task); err != nil {
				return nil, err
			}
		}
		// The lead reads all that it is asked for, even where few of them fit.
		tasks, ids, most = append(tasks, page...), ids[len(page):], min(2*len(page), tasksPerQuery)
	}
	return tasks, nil
}

// fillText fetches a text that is too long to travel with its task.
func (c *Client) fillText(ctx context.Context, task *messages.Task) error {
	if task.TextBlob == "" {
		return nil
	}
	var text strings.Builder
	err := c.ReadBlob(ctx, task.TextBlob, task.TextSum, &text)
	task.Text, task.TextBlob = text.String(), ""
	return err
}

// List yields tasks, newest first, with their text and answer shortened. It
// fetches them a page at a time, and stops at the query's Limit, if it has one.
func (c *Client) List(ctx context.Context, query messages.ListQuery) iter.Seq2[*messages.Task, error] {
	return func(yield func(*messages.Task, error) bool) {
		for query, limited := query, query.Limit > 0; ; {
			var page messages.TaskPage
			if err := c.Ask(ctx, messages.SubjectQuery, messages.Query{List: &query}, &page); err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Tasks {
				if !yield(&page.Tasks[i], nil) {
					return
				}
				query.Before = page.Tasks[i].ID
			}
			query.Before = cmp.Or(page.Reached, query.Before)
			if limited {
				query.Limit -= len(page.Tasks)
			}
			if !page.More || limited && query.Limit <= 0 {
				return
			}
		}
	}
}

// ListAll gathers what List yields. With no tasks it returns an empty list, not nil.
func (c *Client) ListAll(ctx context.Context, query messages.ListQuery) ([]*messages.Task, error) {
	tasks := []*messages.Task{}
	for task, err := range c.List(ctx, query) {
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// Workers returns the fleet in name order.
func (c *Client) Workers(ctx context.Context) (workers []messages.Worker, err error) {
	err = c.Ask(ctx, messages.SubjectQuery, messages.Query{Workers: true}, &workers)
	return workers, err
}

// Status returns the lead's summary.
func (c *Client) Status(ctx context.Context) (status messages.FleetStatus, err error) {
	err = c.Ask(ctx, messages.SubjectQuery, messages.Query{Status: true}, &status)
	return status, err
}

// Routing decodes what the lead's next routing decision depends on into view,
// a *policy.View.
func (c *Client) Routing(ctx context.Context, view any) error {
	return c.Ask(ctx, messages.SubjectQuery, messages.Query{Routing: true}, view)
}

// Budgets returns today's figures and those of the latest batches.
func (c *Client) Budgets(ctx context.Context) (budgets messages.Budgets, err error) {
	err = c.Ask(ctx, messages.SubjectQuery, messages.Query{Budgets: true}, &budgets)
	return budgets, err
}

// Projects returns the names of the configured projects. A bridge may ask too.
func (c *Client) Projects(ctx context.Context) ([]string, error) {
	projects, err := c.ProjectsFor(ctx, nil)
	return projects.Names, err
}

// ProjectsFor also says among which projects the sender of a submission should pick.
func (c *Client) ProjectsFor(ctx context.Context, s *messages.Submission) (projects messages.Projects, err error) {
	err = c.Ask(ctx, messages.SubjectProjects, messages.ProjectsQuery{For: s}, &projects)
	return projects, err
}

// Try says what would become of each submission, and stores nothing. They must fit one message.
func (c *Client) Try(ctx context.Context, submissions []messages.Submission) (trials []messages.Trial, err error) {
	if len(submissions) == 0 {
		return nil, nil
	}
	err = c.Ask(ctx, messages.SubjectQuery, messages.Query{Try: submissions, Source: c.id.Source()}, &trials)
	return trials, err
}
