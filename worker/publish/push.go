package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/fault"
)

// ErrMoved says that the branch lacks the commit and is no longer where that applies.
var ErrMoved = errors.New("the branch has moved")

// A Confirm returns nil if the step is still this worker's. It is asked just
// before each write to the remote and all through a push, since the worker may have been frozen.
type Confirm func(context.Context) error

// slack is how long a push goes on unconfirmed. It ends before the lead gives the step to
// another worker, whose try the remote may refuse, after which a person's no is taken.
const slack = messages.LostAfter / 2

// A pusher sends one prepared commit.
type pusher struct {
	Job
	plan    *messages.Push
	confirm Confirm
}

// A landing is where a change is on the remote.
type landing struct {
	commit string
	ours   bool // this try sent it
}

// Push sends the commit that Prepare made, unless the remote has it, and opens or
// updates its pull request. While it is unknown whether the commit has landed, the
// error is a sure fault. After any other error, the project's branch lacks it.
func (j Job) Push(ctx context.Context, confirm Confirm) (messages.Published, error) {
	if err := j.valid(); err != nil {
		return messages.Published{}, err
	}
	plan := j.Publication.Push
	if plan == nil || plan.Commit == "" {
		return messages.Published{}, errors.New("no commit was prepared")
	}
	published, err := pusher{j, plan, confirm}.push(ctx)
	// The project's repository may be the same one under a new address. If it lacks the commit, the old one may have it.
	if err != nil && plan.Repo != "" && plan.Repo != j.Remote.Address() {
		const text = "the push went to %s, and the project's repo has been edited since: %s"
		err = fault.Mark(messages.FaultSure, fmt.Errorf(text, plan.Repo, err.Error())) // not ErrMoved
	}
	return published, err
}

func (p pusher) push(ctx context.Context) (messages.Published, error) {
	switch task := p.Publication; {
	case p.plan.PullInto != "" && p.plan.PullInto != p.plan.Branch:
		return p.openPull(ctx)
	case task.Published != nil && task.Published.Branch == p.plan.Branch:
		return p.extendPull(ctx)
	case task.Approval == nil:
		return messages.Published{}, errNoApproval
	}
	at, err := p.land(ctx)
	if n := len(p.plan.Landings); n > 0 {
		at.commit = p.plan.Landings[n-1].Commit
	}
	return messages.Published{Commit: at.commit, Branch: p.plan.Branch, OwnBranch: p.plan.OwnBranch}, err
}

// land makes sure that the branch has the change.
func (p pusher) land(ctx context.Context) (landing, error) {
	if p.plan.Commit == p.plan.From {
		return landing{commit: p.plan.Commit}, nil
	}
	if found, err := p.look(ctx); err != nil || found != "" {
		return landing{commit: found}, err
	}
	publisher, content, err := p.restore(ctx)
	if fault.Of(err) != "" { // the remote has said nothing, and an earlier try may be on its way
		return landing{}, fault.Mark(messages.FaultSure, err)
	} else if err != nil {
		return landing{}, p.unlessMoved(ctx, err)
	}
	sent, failed := p.send(ctx, publisher, content)
	if failed == nil {
		return landing{p.plan.Commit, sent}, nil
	}
	// Another try may have been first, or only the answer may have been lost.
	if found, err := p.look(ctx); err != nil || found != "" {
		return landing{commit: found}, err
	}
	var refusal *git.Refusal
	switch {
	case !errors.As(failed, &refusal):
		return landing{}, fault.Mark(messages.FaultSure, failed)
	case refusal.Passing:
		return landing{}, fault.Mark(messages.FaultUnsure, failed)
	default:
		return landing{}, failed
	}
}

// unlessMoved returns ErrMoved in place of err if the branch has moved meanwhile, which may be its cause.
func (p pusher) unlessMoved(ctx context.Context, err error) error {
	if _, moved := p.look(ctx); errors.Is(moved, ErrMoved) {
		return moved
	}
	return err
}

// look returns the commit of the branch that has the change, or "" if the push can still apply.
func (p pusher) look(ctx context.Context) (found string, err error) {
	branches, err := p.Remote.Branches(ctx)
	if err != nil {
		return "", fault.Mark(messages.FaultSure, err)
	}
	name := p.plan.Branch
	head := branches.Heads[name]
	if target, _ := p.Remote.Target(branches); target == name && p.Publication.Approval == nil {
		return "", errNoApproval
	}
	switch {
	case head == p.plan.Commit:
		return head, nil
	case head == p.plan.From && (head != "" || branches.Free(name)):
		return "", nil
	case head == "":
		return "", fmt.Errorf("%w: %s is gone, or its name is no longer free", ErrMoved, name)
	}
	publisher, err := p.open(ctx, name, "")
	if err == nil {
		head = publisher.Base().Commit
		found, err = p.find(ctx, publisher, head)
	}
	switch {
	case err != nil:
		return "", fault.Mark(messages.FaultSure, err)
	case found == "" && head != p.plan.From:
		return "", fmt.Errorf("%w: %s is now at %.10s", ErrMoved, name, head)
	default:
		return found, nil
	}
}

// find returns the commit in the history of head that has the change. For a train, it
// returns the last of its commits, and none unless it finds them all.
func (p pusher) find(ctx context.Context, publisher *git.Publisher, head string) (found string, err error) {
	if len(p.plan.Landings) == 0 {
		return publisher.Find(ctx, p.plan.Parent, head, changeID(p.Assignment))
	}
	if has, err := publisher.Reaches(ctx, head, p.plan.Commit); err != nil || has {
		return p.plan.Commit, err
	}
	for _, l := range p.plan.Landings {
		if l.ID == "" {
			continue
		}
		if found, err = publisher.Find(ctx, p.plan.Parent, head, l.ID); err != nil || found == "" {
			return "", err
		}
	}
	return found, nil
}

// restore returns a workspace with the commit, and what its LFS files come from.
func (p pusher) restore(ctx context.Context) (publisher *git.Publisher, content string, err error) {
	publisher, err = p.open(ctx, "", p.plan.Parent)
	if err != nil && fault.Of(err) == "" { // a remote may serve only what its branches name
		publisher, err = p.open(ctx, p.plan.ParentBranch, "")
	}
	if err != nil || p.plan.Bundle == "" {
		return publisher, "", err
	}
	bundle, err := p.download(ctx, p.plan.Bundle, p.plan.BundleSum)
	if err == nil {
		content, err = publisher.Unpack(ctx, bundle, p.plan.Commit)
	}
	if err != nil {
		return nil, "", fmt.Errorf("restore commit %.10s: %w", p.plan.Commit, err)
	}
	return publisher, content, nil
}

func (p pusher) send(ctx context.Context, publisher *git.Publisher, content string) (sent bool, err error) {
	if content != "" {
		if err := p.confirm(ctx); err != nil {
			return false, err
		}
		if err := publisher.UploadLFS(ctx, p.plan.Parent, content); err != nil {
			return false, err
		}
	}
	if err := p.confirm(ctx); err != nil {
		return false, err
	}
	return publisher.Push(ctx, p.plan.Commit, p.plan.Branch, p.plan.From, git.Tether{Confirm: p.confirm, Slack: slack})
}
