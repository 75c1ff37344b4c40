package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/changelog"
)

// ErrNotMended marks a merge that could have been made with no agent, and that will not be pushed as things are.
var ErrNotMended = errors.New("only its tick or changelog entries conflict, but the merge was not pushed")

// Combine returns the tree of a pull request's head merged with a commit of its branch, both of which
// the workspace has. Its changelog entries are written anew on the branch's file, and its tick is left
// for publishing to make again, so neither conflicts.
// The error is a git.Conflict if the rest does, and the tree then has conflict markers.
func Combine(ctx context.Context, p *git.Publisher, base, head, tick string) (string, error) {
	fork, err := p.ForkPoint(ctx, base, head)
	if err != nil {
		return "", err
	}
	// The entries are read from the pull request, since a rework or a reviewer may have reworded them.
	before, err := p.TopFile(ctx, fork, changelog.File, MaxEdited)
	if err != nil {
		return "", err
	}
	after, err := p.TopFile(ctx, head, changelog.File, MaxEdited)
	if err != nil {
		return "", err
	}
	entries := changelog.Added(before, after)
	if fork, err = (records{tick, entries}).addTo(ctx, p, fork); err != nil {
		return "", err
	}
	if base, err = (records{entries: entries}).addTo(ctx, p, base); err != nil {
		return "", err
	}
	return p.Carry(ctx, fork, head, base)
}

// Tried is what TryMerge has found.
type Tried struct {
	Head      string // of the pull request, afterwards
	Fork      string // the latest commit of its branch that Head has
	Conflicts git.Conflict
}

// TryMerge finds where a pull request conflicts with the head of its branch. If that is only in its tick
// or entries, it pushes a merge, unless somebody else has pushed meanwhile. With ErrNotMended, the result holds.
func (j Job) TryMerge(
	ctx context.Context, confirm Confirm, pull *messages.FollowedPull, into, base, head string,
) (Tried, error) {
	tried := Tried{Head: head}
	if _, err := j.Clone.Fetch(ctx, git.Source{Repo: j.Remote.Project.Repo, Commit: head}); err != nil {
		return tried, err
	}
	p, err := j.open(ctx, "", base)
	if err != nil {
		return tried, err
	}
	if tried.Fork, err = p.ForkPoint(ctx, base, head); err != nil {
		return tried, err
	}
	if _, err := p.Merge(ctx, base, head); !errors.As(err, &tried.Conflicts) {
		return tried, err
	}
	tree, err := Combine(ctx, p, base, head, pull.Tick)
	if errors.As(err, &tried.Conflicts) {
		return tried, nil
	} else if err != nil {
		return tried, err
	}
	if tree, err = (records{tick: pull.Tick}).addTo(ctx, p, tree); err != nil {
		return tried, err
	}
	author, err := p.Author(ctx)
	if err != nil {
		return tried, fmt.Errorf("%w: worker %s: %w", ErrNotMended, j.Remote.Worker, err)
	}
	message := fmt.Sprintf("Merge branch '%s' into %s\n\nMuster-Task: %s\n", into, pull.Branch, pull.Task)
	merge, err := author.Commit(ctx, tree, message+signOff(j.Remote.Project, author), head, base)
	if err == nil {
		err = confirm(ctx)
	}
	if err == nil {
		_, err = p.Push(ctx, merge, pull.Branch, head, git.Tether{Confirm: confirm, Slack: slack})
	}
	if refusal, refused := errors.AsType[*git.Refusal](err); refused && !refusal.Passing {
		return tried, fmt.Errorf("%w: %w", ErrNotMended, err)
	} else if err != nil {
		return tried, err
	}
	return Tried{Head: merge, Fork: base}, nil
}

// mergeOnto plans a change that resolves the pull request's conflicts, as a merge of the change's
// base into the pull request's branch. What others have pushed there since is kept.
func (p planner) mergeOnto(ctx context.Context, branch string) (Prepared, error) {
	head, found, err := p.survey(ctx, branch)
	if err != nil || found != "" {
		return there(branch, found), err
	}
	b, into := p.builder, p.Merge.Into
	target, err := p.fetchHead(ctx, into)
	if err != nil {
		return Prepared{}, err
	}
	if kept, err := b.git.Reaches(ctx, target, p.From.Base); err != nil {
		return Prepared{}, err
	} else if !kept {
		return Prepared{}, staleError{fmt.Errorf("%s no longer has commit %.10s, which the rework merges", into, p.From.Base)}
	}
	var made commit
	if made.content, err = b.content(ctx, into, p.From.Base); err != nil {
		return Prepared{}, err
	}
	moved := head != p.Merge.Head
	if moved {
		if _, err = p.Clone.Fetch(ctx, git.Source{Repo: p.Remote.Project.Repo, Commit: p.Merge.Head}); err == nil {
			made.content, err = b.git.Carry(ctx, p.Merge.Head, made.content, head)
		}
		if errors.As(err, new(git.Conflict)) {
			return Prepared{}, staleError{fmt.Errorf("move the change onto %s at %.10s: %w", branch, head, err)}
		} else if err != nil {
			return Prepared{}, err
		}
	}
	if made, err = b.seal(ctx, made.content, head, p.From.Base); err != nil {
		return Prepared{}, err
	}
	built := b.plan(branch, head, made)
	if moved && !p.red() {
		trial := b.trial(p.From.Base, made)
		trial.Unreviewed = true
		built.Check, err = b.recheck(ctx, branch, trial, b.allowed())
	}
	return built, err
}
