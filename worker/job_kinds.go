package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
)

var jobKinds = map[messages.JobKind]jobKind{
	messages.JobTodo:      {do: (*errand).readTodo, atOnce: 8},
	messages.JobCI:        {do: (*errand).readCI, atOnce: 4},
	messages.JobFollow:    {do: (*errand).follow, atOnce: 4},
	messages.JobComments:  {do: (*errand).readComments, atOnce: 4},
	messages.JobPreflight: {do: (*errand).preflight, atOnce: 2, checks: 1},
	messages.JobPublish:   {do: (*errand).publish, atOnce: 4, checks: pushTries},
}

// An errand is one job on its way. open fills in the rest.
type errand struct {
	*messages.Job
	worker *Worker

	dir   string // is the job's alone, and goes with it
	done  func() // lets the clone be evicted
	clone *git.Clone
	base  git.Base
	space *git.Workspace
}

// open fetches a commit, or else the project's branch, and makes a workspace on it.
func (e *errand) open(ctx context.Context, commit string) error {
	f := e.worker.folder
	shared, err := f.project(&e.Project)
	if err != nil {
		return err
	}
	f.mu.Lock()
	e.dir, e.done = filepath.Join(f.dir, "tmp", "job-"+rand.Text()), f.use(f.cloneDir(shared.address))
	f.mu.Unlock()
	e.clone = shared.clone
	if err := e.clone.Guard(ctx, "", e.Kept); err != nil {
		return err
	}
	if e.base, err = e.clone.Fetch(ctx, git.Source{Repo: e.Project.Repo, Branch: e.Project.Branch, Commit: commit}); err != nil {
		return err
	}
	e.space, err = git.Open(e.dir, e.base)
	return err
}

func (e *errand) close() {
	if e.done == nil {
		return
	}
	_ = os.RemoveAll(e.dir) // else at the next start
	e.worker.folder.mu.Lock()
	defer e.worker.folder.mu.Unlock()
	e.done()
}

func (e *errand) readTodo(ctx context.Context, result *messages.JobResult) error {
	if err := e.open(ctx, e.Project.Commit); err != nil {
		return err
	}
	result.Commit = e.base.Commit
	file, err := e.space.TopFile(ctx, e.base.Commit, todo.File, maxEdited)
	if err != nil || len(file) == 0 {
		return err
	}
	packed := s2.Encode(nil, file)
	if len(packed) > messages.MaxTodoFile {
		return fmt.Errorf("%s has more than %d KiB when compressed: move its finished items to another file", todo.File, messages.MaxTodoFile>>10)
	}
	result.File = packed
	return nil
}

func (e *errand) preflight(ctx context.Context, result *messages.JobResult) error {
	if err := e.open(ctx, e.Project.Commit); err != nil {
		return err
	}
	check, err := e.worker.trial(ctx, e.Job, e.base, e.base.Commit)
	if err == nil {
		result.Commit, result.Check = e.base.Commit, &check
	}
	return err
}

// target returns the name of the project's branch.
func (e *errand) target(branches git.Branches) (string, error) {
	switch {
	case e.Project.Branch != "":
		return e.Project.Branch, nil
	case branches.Default == "":
		return "", errors.New("the remote names no default branch: set the project's branch")
	}
	return branches.Default, nil
}
