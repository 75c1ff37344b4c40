package step

import (
	"context"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/git"
	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/publish"
	"github.com/muster/muster/worker/slot"
)

// read returns the last update of a step that has read something, or failed to.
func (s step) read(ctx context.Context, reading messages.Reading, err error) messages.Update {
	last := s.ended(ctx, err)
	if err == nil {
		last.Reading = &reading
	}
	return last
}

// fetchBranch fetches the project's branch, or the commit that stands in for it.
func (s step) fetchBranch(ctx context.Context, clone *git.Clone) (git.Base, error) {
	p := s.Plan.Project
	return clone.Fetch(ctx, git.Source{Repo: p.Repo, Branch: p.Branch, Commit: p.Commit})
}

func (s step) readTodo(ctx context.Context) messages.Update {
	reading, err := withClone(ctx, s, func(taken *slot.Slot) (messages.Reading, error) {
		base, err := s.fetchBranch(ctx, taken.Clone)
		if err != nil {
			return messages.Reading{}, err
		}
		packed, err := packedTodo(ctx, taken.Dir, base)
		return messages.Reading{Commit: base.Commit, File: packed}, err
	})
	return s.read(ctx, reading, err)
}

func packedTodo(ctx context.Context, dir string, base git.Base) ([]byte, error) {
	space, err := git.Open(dir, base)
	if err != nil {
		return nil, err
	}
	file, err := space.TopFile(ctx, base.Commit, todo.File, publish.MaxEdited)
	if err != nil || len(file) == 0 {
		return nil, err
	}
	packed := s2.Encode(nil, file)
	if len(packed) > messages.MaxTodoFile {
		return nil, fmt.Errorf("%s has more than %d KiB when compressed: move its finished items to another file",
			todo.File, messages.MaxTodoFile>>10)
	}
	return packed, nil
}

// preflight runs setup and the check on the project's branch.
func (s step) preflight(ctx context.Context) messages.Update {
	var reading messages.Reading
	result, err := withClone(ctx, s, func(taken *slot.Slot) (messages.Check, error) {
		base, err := s.fetchBranch(ctx, taken.Clone)
		if err != nil {
			return messages.Check{}, err
		}
		reading.Commit = base.Commit
		return s.withChecker(ctx, base, false, func(c check.Checker) (messages.Check, error) { return c.OfBase(ctx) })
	})
	if result.Status == "" {
		return s.ended(ctx, err)
	}
	last := s.judged(ctx, result, err)
	last.Kind, last.Reading = s.Kind, &reading
	return last
}

// withForge returns the last update of a step that reads the project's forge.
func (s step) withForge(ctx context.Context, use func(*forge.Forge) (messages.Reading, error)) messages.Update {
	f, err := s.remote().Forge()
	if err != nil {
		return s.ended(ctx, err)
	}
	reading, err := use(f)
	return s.read(ctx, reading, err)
}

func (s step) readCI(ctx context.Context) messages.Update {
	return s.withForge(ctx, func(f *forge.Forge) (reading messages.Reading, err error) {
		branches, err := s.remote().Branches(ctx)
		if err != nil {
			return reading, err
		}
		branch, err := s.remote().Target(branches)
		if err != nil {
			return reading, err
		}
		failing, err := f.Failing(ctx, branch, messages.MaxCILogs)
		for _, flow := range failing {
			flow.Name, flow.URL = messages.Head(flow.Name, maxName), messages.Head(flow.URL, maxName)
			reading.Failing = append(reading.Failing, messages.Workflow(flow))
		}
		reading.Commit = branches.Heads[branch]
		return reading, err
	})
}

func (s step) readComments(ctx context.Context) messages.Update {
	if len(s.Pulls) == 0 {
		return s.ended(ctx, errors.New("the step names no pull request"))
	}
	return s.withForge(ctx, func(f *forge.Forge) (messages.Reading, error) {
		comments, err := f.Feedback(ctx, s.Pulls[0].Number, messages.MaxComments)
		return messages.Reading{Comments: comments}, err
	})
}
