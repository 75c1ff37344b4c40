package side

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/runner"
)

// A Setup is what makes a checkout of one commit ready for use.
type Setup struct {
	Command  string // empty: none
	Dir      string // where it runs, from the top
	Key      string // differs between two commits if it has to run for each
	Optional bool   // it was detected, so work goes on if it fails
}

// A setupID stands for a project's setup command on any commit.
type setupID struct{ project, command string }

// A SetupError is a setup that ran and did not succeed.
type SetupError struct {
	Ending
	// Fault is what it would be if the commit were not to blame: sure if it looks like the
	// network or a missing tool, or if the same command has worked here before.
	Fault messages.Fault
}

func (e *SetupError) Error() string {
	end := e.Output[max(0, len(e.Output)-messages.MaxReason/2):]
	return fmt.Sprintf("setup %s: %s", e.Exit, strings.ToValidUTF8(strings.TrimSpace(end), ""))
}

// A Checkout is a side's worktree, ready for use.
type Checkout struct {
	*git.Worktree
	Skipped *SetupError // the failure of an optional setup
}

// Checkout makes the side's worktree a checkout of commit on which setup has run.
// If setup ran and failed, the error is a *SetupError.
func (s *Side) Checkout(ctx context.Context, survey git.Survey, commit string, setup Setup) (Checkout, error) {
	done := Checkout{Worktree: s.at.Space.Worktree(survey)}
	ready, err := done.Reset(ctx, commit, setup.Key)
	if err != nil {
		return Checkout{}, err
	}
	id := setupID{s.at.Slot.Shared, setup.Command}
	if ready {
		s.host.worked.Store(id, true)
		return done, nil
	}
	ending, err := s.runSetup(ctx, setup)
	switch {
	case err != nil:
		return Checkout{}, err
	case ending.Stopped:
		return Checkout{}, context.Cause(ctx)
	case ending.Code == 0:
		s.host.worked.Store(id, true)
		return done, done.Keep(ctx, setup.Key)
	}
	failed := &SetupError{ending, messages.FaultUnsure}
	if _, worked := s.host.worked.Load(id); worked || ending.NotFound() || fault.InOutput(ending.Output) != "" {
		failed.Fault = messages.FaultSure
	}
	if !setup.Optional {
		return Checkout{}, failed
	}
	// The task may be to mend just this, or need nothing of it.
	s.at.Log.Note("going on without it, since it was detected and not configured")
	done.Skipped = failed
	return done, done.Keep(ctx, git.Spoiled)
}

// runSetup runs it with the project's setup_env and setup_files.
func (s *Side) runSetup(ctx context.Context, setup Setup) (Ending, error) {
	p, workerEnv := s.at.Plan.Project, s.host.config.Env
	files := s.host.paths(p.SetupFiles)
	c := s.command(setup.Dir)
	c.Env = slices.Concat(c.Env, runner.Pick(workerEnv, p.SetupEnv...))
	c.Sandbox = c.Sandbox.Reading(files...)
	if strings.Contains(setup.Command, "MUSTER_GO_MODULES") {
		modules := goModules(workerEnv)
		c.Env, c.Sandbox = append(c.Env, "MUSTER_GO_MODULES="+modules.String()), c.Sandbox.Reading(modules.Path)
	}

	// Tools look for a file such as ~/.npmrc in the home that they are given.
	home, err := os.OpenRoot(s.Home)
	if err != nil {
		return Ending{}, err
	}
	defer home.Close()
	for _, path := range files {
		name, _ := filepath.Rel(runner.Getenv(workerEnv, "HOME"), path)
		if !filepath.IsLocal(name) || name == "." {
			continue
		}
		defer func() { _ = home.Remove(name) }() // one that stays leads to a file that only setup can read
		err := errors.Join(home.RemoveAll(name), home.MkdirAll(filepath.Dir(name), 0o700), home.Symlink(path, name))
		if err != nil {
			return Ending{}, fmt.Errorf("give setup %s: %w", path, err)
		}
	}
	return s.shell(ctx, c, "setup", setup.Command)
}
