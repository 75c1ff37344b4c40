package follow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/publish"
)

// A Repository is the git side of a project. A forge's own word on conflicts comes late, and names no files.
type Repository interface {
	Branches(context.Context) (git.Branches, error)
	// Try is [publish.Job.TryMerge].
	Try(ctx context.Context, pull *messages.FollowedPull, into, base, head string) (publish.Tried, error)
}

// A trial is the last merge that was tried of a pull request.
type trial struct {
	base, head, fork string
	conflicts        git.Conflict
	trouble          string // that kept a mend from being pushed
}

// pulls adds the news of pull requests.
func (l *look) pulls(ctx context.Context, pulls []messages.FollowedPull, news *messages.News) error {
	if err := l.watch.Refresh(ctx); err != nil {
		return err
	}
	all, read := make([]messages.PullNews, len(pulls)), make([]forge.PullNews, len(pulls))
	failed := func(i int, why string) { all[i].Trouble, all[i].Status = why, nil }
	l.each(len(pulls), func(i int) (err error) {
		p := &pulls[i]
		all[i] = messages.PullNews{ThreadNews: messages.ThreadNews{Number: p.Number}, Task: p.Task, Run: p.Run}
		if read[i], err = l.watch.News(ctx, p.Number); err != nil {
			return err
		}
		all[i].State = publish.PullRequest(&forge.Pull{State: read[i].State}).State
		all[i].Mentions = l.unheard(p.Thread, read[i].Mentions)
		return l.say(ctx, p.Thread, pullTopic, &all[i].ThreadNews)
	}, failed)
	news.Pulls = all

	branches, err := l.repo.Branches(ctx)
	for i := range pulls {
		if all[i].State == messages.PROpen && !pulls[i].Busy && err == nil {
			l.merge(ctx, &pulls[i], &read[i], branches, &all[i])
		} else if all[i].State.Final() {
			delete(l.merges, pulls[i].Number)
		}
	}
	l.each(len(pulls), func(i int) error {
		status := all[i].Status
		if status == nil {
			return nil
		}
		all[i].Status = nil // until it is whole
		err := l.checks(ctx, status, l.merges[pulls[i].Number], read[i].Updated)
		if err == nil {
			all[i].Status = status.Bounded()
		}
		return err
	}, failed)
	for i := range all {
		if l.away.Load() != nil { // its CI may not have been read
			all[i].Status = nil
		}
	}
	news.Pulls = slices.DeleteFunc(all, func(n messages.PullNews) bool { return n.Number == 0 })
	return err
}

// merge gives the news a status with all but its CI, unless git cannot tell just now.
func (l *look) merge(
	ctx context.Context, p *messages.FollowedPull, read *forge.PullNews, branches git.Branches, news *messages.PullNews,
) {
	last, base, head := l.merges[p.Number], branches.Heads[read.Into], branches.Heads[p.Branch]
	if base == "" || head == "" {
		news.Trouble = "the repository no longer has both of its branches"
		return
	}
	if last.base != base || last.head != head {
		tried, err := l.repo.Try(ctx, p, read.Into, base, head)
		last = trial{base: base, head: tried.Head, fork: tried.Fork, conflicts: tried.Conflicts}
		if err != nil {
			news.Trouble = messages.Head(err.Error(), messages.MaxReason)
			last.trouble = news.Trouble
		}
		if err != nil && !errors.Is(err, publish.ErrNotMended) {
			return
		}
		l.merges[p.Number], news.Mended = last, tried.Head != head
	}
	news.Trouble = cmp.Or(news.Trouble, last.trouble)
	news.Status = &messages.PullStatus{Head: last.head, Into: read.Into, Conflicts: last.conflicts}
	if len(read.Objections) > 0 {
		news.Status.Review, news.Status.ReviewKey = messages.ChangesRequested, read.Objections[0].Key
	} else if len(read.Approvals) > 0 {
		news.Status.Review = messages.PullApproved
	}
}

// checks adds what fails on the head, and which of that is the branch's. A check that the branch's
// head has no word of, as right after a merge, is judged where the pull request left the branch.
func (l *look) checks(ctx context.Context, status *messages.PullStatus, at trial, updated time.Time) error {
	head, err := l.watch.Checks(ctx, status.Head, updated)
	if err != nil {
		return err
	}
	status.Failing = head.Failing
	for _, name := range head.Failing {
		for _, commit := range []string{at.base, at.fork} {
			branch, err := l.watch.Checks(ctx, commit, updated)
			if err != nil {
				return err
			}
			inherited := slices.Contains(branch.Failing, name) || slices.Contains(branch.Pending, name)
			if inherited {
				status.Inherited = append(status.Inherited, name)
			}
			if inherited || slices.Contains(branch.Passing, name) {
				break
			}
		}
	}
	return nil
}
