package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
)

// rivalPatience is how many seconds a try that finds the branch pushed waits for its pull request.
const rivalPatience = 3

// describes reports whether a pull request is this change's, whatever has become of it and its branch.
func (j Job) describes(pull *forge.Pull) bool {
	return pull != nil && strings.Contains(pull.Body, changeID(j.Assignment))
}

// taskPull reads the pull request that the task has.
func (j Job) taskPull(ctx context.Context, f *forge.Forge) (*forge.Pull, error) {
	before := j.Publication.Published
	if before.Pull == nil {
		return nil, errors.New("the task has no pull request to add to")
	}
	return f.Pull(ctx, before.Pull.Number)
}

func notOpen(pull *forge.Pull) error {
	return fmt.Errorf("pull request %d is %s, so the rework was not added to it", pull.Number, pull.State)
}

func (p pusher) published(commit string, pull *forge.Pull) messages.Published {
	return messages.Published{Commit: commit, Branch: p.plan.Branch, URL: pull.URL, Pull: new(PullRequest(pull))}
}

// openPull pushes a new branch and opens its pull request.
func (p pusher) openPull(ctx context.Context) (messages.Published, error) {
	f, err := p.Remote.Forge()
	if err != nil {
		return messages.Published{}, err
	}
	// First, since the branch of one that was merged may be gone, and must not come back.
	pull, err := f.Find(ctx, p.plan.Branch, p.plan.PullInto)
	if err != nil {
		return messages.Published{}, err
	}
	if p.describes(pull) {
		return p.published(cmp.Or(pull.Head, p.plan.Commit), pull), nil
	}
	at, err := p.land(ctx)
	if err != nil {
		return messages.Published{}, err
	}
	if !at.ours {
		// The try that pushed may be about to open it, and a forge may let two through at the same moment.
		if pull := p.awaitPull(ctx, f, rivalPatience); pull != nil {
			return p.published(at.commit, pull), nil
		}
	}
	if err := p.confirm(ctx); err != nil {
		return messages.Published{}, err
	}
	pull, err = f.Create(ctx, forge.NewPull{
		Head: p.plan.Branch, Base: p.plan.PullInto,
		Title: subject(p.Assignment), Body: pullBody(p.Assignment), Draft: p.Publication.Approval == nil,
	})
	if err != nil {
		pull = p.awaitPull(ctx, f, 0)
	}
	if pull == nil {
		return messages.Published{}, err // a branch alone is half of it; the next try finds that branch
	}
	return p.published(at.commit, pull), nil
}

// awaitPull looks for the pull request of the change's branch, once and then so many times again.
func (p pusher) awaitPull(ctx context.Context, f *forge.Forge, again uint64) *forge.Pull {
	pull, _ := backoff.RetryWithData(func() (*forge.Pull, error) {
		pull, err := f.Find(ctx, p.plan.Branch, p.plan.PullInto)
		if p.describes(pull) || pull != nil && pull.State == forge.Opened {
			return pull, nil
		}
		return nil, cmp.Or[error](err, messages.ErrNotFound)
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewConstantBackOff(time.Second), again), ctx))
	return pull
}

// extendPull adds the commit to the task's pull request, and a section to its description.
func (p pusher) extendPull(ctx context.Context) (messages.Published, error) {
	f, err := p.Remote.Forge()
	if err != nil {
		return messages.Published{}, err
	}
	pull, err := p.taskPull(ctx, f)
	switch {
	case err != nil:
		return messages.Published{}, err
	case p.describes(pull):
		return p.published(cmp.Or(pull.Head, p.plan.Commit), pull), nil
	case pull.State != forge.Opened && pull.Head == p.plan.Commit: // an earlier try pushed it in time
		return p.published(pull.Head, pull), nil
	case pull.State != forge.Opened:
		return messages.Published{}, notOpen(pull)
	}
	at, err := p.land(ctx)
	if err != nil {
		return messages.Published{}, err
	}
	// The commit is in the pull request even if the forge refuses the description.
	err = f.SetBody(ctx, pull.Number, pull.Body+"\n\n"+pullBody(p.Assignment))
	if forge.Away(err) || ctx.Err() != nil {
		return messages.Published{}, cmp.Or(err, context.Cause(ctx))
	}
	published := p.published(at.commit, pull)
	if err != nil {
		published.Warning = messages.Head("the description lacks this rework: "+err.Error(), messages.MaxReason)
	}
	return published, nil
}
