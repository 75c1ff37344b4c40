package api

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// queries answers the requests that change nothing.
type queries struct {
	loop   Loop
	tasks  *tasks
	log    *store.Log
	config func() (path string, problem error)
}

func (s *queries) query(ctx context.Context, party string, q *messages.Query) (any, error) {
	switch {
	case q.Show != "":
		return s.tasks.showFitted(ctx, person(party), q.Show)
	case q.ShowAll != nil:
		tasks, err := s.tasks.showAll(ctx, person(party), q.ShowAll[:min(len(q.ShowAll), pageTasks)])
		return fitting(tasks), err
	case q.Keys != nil:
		return s.ids(ctx, q.Keys)
	case q.List != nil:
		return s.tasks.list(ctx, person(party), q.List)
	case q.Workers:
		return view(ctx, s.loop, (*state.Views).Fleet)
	case q.Budgets:
		return view(ctx, s.loop, (*state.Views).Budgets)
	case q.Try != nil:
		if err := messages.CheckCount(len(q.Try)); err != nil {
			return nil, messages.ErrInvalid.Errorf("%v", err)
		}
		return read(ctx, s.loop, func(m *state.Machine) []messages.Trial {
			return m.Intake.Try(cmp.Or(q.Source, party), q.Try)
		})
	case q.Routing:
		return view(ctx, s.loop, func(v *state.Views) json.RawMessage { return messages.Encode(v.Routing()) })
	case q.Status:
		return s.status(ctx)
	default:
		return nil, messages.ErrInvalid.Errorf("the query asks for nothing")
	}
}

func (s *queries) status(ctx context.Context) (messages.FleetStatus, error) {
	status, err := view(ctx, s.loop, (*state.Views).Status)
	path, problem := s.config()
	status.Config = path
	if problem != nil {
		status.ConfigError = problem.Error()
	}
	return status, err
}

func (s *queries) ids(ctx context.Context, q *messages.KeysQuery) ([]string, error) {
	ids := make([]string, len(q.Keys))
	var waits bool
	err := s.loop.AwaitInbox(ctx, q.Source, q.After, func(m *state.Machine, taken bool) {
		waits = !taken
		for i, key := range q.Keys {
			ids[i], _ = m.Intake.TaskOfKey(q.Source, key)
		}
	})
	if err != nil {
		return nil, err
	}
	switch missing := slices.Index(ids, ""); {
	case missing < 0:
		return ids, nil
	case waits:
		_, problem := s.config()
		const behind = "it is stored, behind tasks that wait for `muster up` or `muster lead`: %v"
		return nil, messages.ErrRefused.Errorf(behind, problem)
	default:
		const none = "source %.80s has no task with the key %.80q"
		return nil, messages.ErrNotFound.Errorf(none, q.Source, q.Keys[missing])
	}
}

func (s *queries) projects(ctx context.Context, source string, q *messages.ProjectsQuery) (messages.Projects, error) {
	return view(ctx, s.loop, func(v *state.Views) messages.Projects { return v.Projects(source, q.For) })
}

func (s *queries) history(ctx context.Context, _ string, q *messages.HistoryQuery) (messages.HistoryPage, error) {
	return s.log.History(ctx, *q)
}
