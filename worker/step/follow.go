package step

import (
	"cmp"
	"context"
	"errors"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/follow"
	"github.com/muster/muster/worker/publish"
	"github.com/muster/muster/worker/side"
	"github.com/muster/muster/worker/slot"
)

// follow looks at the project's issues and pull requests.
func (s step) follow(ctx context.Context) messages.Update {
	news, err := s.forges.Look(ctx, s.remote(), repository{s.remote(), s}, cmp.Or(s.Follow, &messages.Follow{}))
	last := s.read(ctx, messages.Reading{News: news}, err)
	if err == nil && news.Trouble != "" { // what could be read still counts
		last.Result.Outcome, last.Reason = messages.OutcomeFailed, messages.Head(news.Trouble, messages.MaxReason)
	}
	return last
}

func (s step) readIssue(ctx context.Context) messages.Update {
	issue, err := follow.Issue(ctx, s.remote(), s.Issue)
	return s.read(ctx, messages.Reading{Issue: issue}, err)
}

// A repository implements follow.Repository.
type repository struct {
	publish.Remote
	step step
}

func (r repository) Try(
	ctx context.Context, pull *messages.FollowedPull, into, base, head string,
) (publish.Tried, error) {
	return withClone(ctx, r.step, func(taken *slot.Slot) (publish.Tried, error) {
		return r.step.job(taken).TryMerge(ctx, r.step.lease.Confirm, pull, into, base, head)
	})
}

// branch names the one that the step's change is made on.
func (s step) branch() string {
	if s.Merge != nil {
		return s.Merge.Into
	}
	return cmp.Or(s.PullBranch, s.Plan.Project.Branch)
}

// takeInPull adds to the work so far whatever that lacks of the pull request, for a run that resolves its conflicts.
func (s step) takeInPull(ctx context.Context, at side.Place, src source) (source, error) {
	m, repo := s.Merge, s.Plan.Project.Repo
	if m == nil || s.Kind != messages.StepRun || m.Head == m.Was {
		return src, nil
	}
	for _, commit := range []string{m.Head, cmp.Or(m.Was, m.Head)} {
		if _, err := at.Slot.Clone.Fetch(ctx, git.Source{Repo: repo, Commit: commit}); err != nil {
			return src, err
		}
	}
	publisher, err := git.NewPublisher(at.Space, repo, nil)
	if err != nil {
		return src, err
	}
	var tree string
	if m.Was == "" {
		tree, err = publish.Combine(ctx, publisher, at.Base(), m.Head, s.Tick)
	} else {
		tree, err = at.Space.Carry(ctx, m.Was, cmp.Or(src.head.Tree, at.Base()), m.Head)
	}
	var conflicts git.Conflict
	if err != nil && !errors.As(err, &conflicts) {
		return src, err
	}
	src.conflicts = append(src.conflicts, conflicts...)
	src.head, err = at.Space.Commit(ctx, tree)
	return src, err
}
