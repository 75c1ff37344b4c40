// Package publish takes a change to its repository in two steps. Prepare builds
// the exact commit and sends the remote nothing. Push sends that commit, from any
// worker, and opens its pull request.
//
// Neither keeps anything: what an earlier or a concurrent try has done, they find
// on the remote by the change's id.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/muster/muster/git"
	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/stored"
)

var errNoApproval = errors.New("only a draft pull request is published without approval")

// A Remote is a project's repository and forge, as one worker reaches them.
type Remote struct {
	Project *messages.Project
	Worker  string   // its name
	Env     []string // its environment
}

// Address returns that of the repository, without credentials. It is empty if git would not take it.
func (r Remote) Address() string {
	address, _ := git.Address(r.Project.Repo)
	return address
}

// Branches asks the repository for its branches.
func (r Remote) Branches(ctx context.Context) (git.Branches, error) {
	return git.ListBranches(ctx, r.Project.Repo, r.Env)
}

// Target returns the name of the project's branch.
func (r Remote) Target(branches git.Branches) (string, error) {
	switch {
	case r.Project.Branch != "":
		return r.Project.Branch, nil
	case branches.Default == "":
		return "", errors.New("the remote names no default branch: set the project's branch")
	}
	return branches.Default, nil
}

// shares reports whether a branch, as another project of the repository names it, is this project's.
func (r Remote) shares(branch string, branches git.Branches) bool {
	return cmp.Or(branch, branches.Default) == cmp.Or(r.Project.Branch, branches.Default)
}

// Ground returns a step's without the changes that turn out to be for another branch.
func (r Remote) Ground(ctx context.Context, g messages.Ground) (messages.Ground, error) {
	if len(g.Unsure) == 0 {
		return g, nil
	}
	branches, err := r.Branches(ctx)
	g.Footings = slices.DeleteFunc(slices.Clone(g.Footings), func(f messages.Footing) bool {
		return slices.ContainsFunc(g.Unsure, func(b messages.Bound) bool { return b.Task == f.Task && !r.shares(b.Branch, branches) })
	})
	return g, err
}

// A Job is one step of a publication.
type Job struct {
	*messages.Assignment
	Remote Remote
	Store  stored.Store
	Clone  *git.Clone
	Dir    string // is the job's alone
}

// valid fails unless the job has a change, and that change is the one that was approved, if any was.
func (j Job) valid() error {
	if j.Publication == nil || j.From == nil || j.From.Tree == "" {
		return errors.New("there is no change to publish")
	}
	if approval := j.Publication.Approval; approval != nil && approval.Tree != j.From.Tree {
		return fmt.Errorf("tree %s is not the one that was approved", j.From.Tree)
	}
	return nil
}

// open fetches a commit, or else a branch, and makes a new workspace on it.
func (j Job) open(ctx context.Context, branch, commit string) (*git.Publisher, error) {
	repo := j.Remote.Project.Repo
	base, err := j.Clone.Fetch(ctx, git.Source{Repo: repo, Branch: branch, Commit: commit})
	if err != nil {
		return nil, err
	}
	space, err := git.Open(j.Dir, base)
	if err != nil {
		return nil, err
	}
	return git.NewPublisher(space, repo, j.Remote.Env)
}

// download returns the name of a file with a bundle from the store.
func (j Job) download(ctx context.Context, blob string, sum messages.Sum) (string, error) {
	file, err := os.Create(filepath.Join(j.Dir, "bundle"))
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(j.Store.Get(ctx, blob, sum, file), file.Close())
}

// PullRequest returns what the lead knows of a pull request.
func PullRequest(pull *forge.Pull) messages.PullRequest {
	states := map[forge.State]messages.State{
		forge.Opened: messages.PROpen, forge.Merged: messages.Merged, forge.Closed: messages.Closed,
	}
	return messages.PullRequest{Number: pull.Number, State: states[pull.State]}
}
