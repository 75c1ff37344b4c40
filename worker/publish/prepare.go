package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
)

// ErrStale marks a change that does not fit the branch as it is now, by a conflict or a failed check there.
var ErrStale = errors.New("the change does not fit the branch")

type staleError struct{ error }

func (e staleError) Unwrap() []error { return []error{e.error, ErrStale} }

// A Prepared is what Prepare has made.
type Prepared struct {
	Push messages.Push // without its bundle
	// Check is that on a base that had moved, if there was one. It is set after an error too.
	Check *messages.Check
	// Misfits, with an error, are the tasks of a train that must go alone.
	Misfits []string
	// Bundle writes what Push needs to send the commit. It is nil if the remote has that.
	Bundle func(context.Context, io.Writer) error
}

// A planner decides where a change goes, given the remote's branches at one moment.
type planner struct {
	Job
	builder  builder
	branches git.Branches
}

// Prepare builds the commit that publishes the job's change, and says where it goes.
func (j Job) Prepare(ctx context.Context, judge Judge) (Prepared, error) {
	if err := j.valid(); err != nil {
		return Prepared{}, err
	}
	project, task := j.Remote.Project, j.Publication
	// The repository of a task of `muster run` is somebody's checkout.
	inCheckout := project.Commit != ""
	asPull := !inCheckout && (project.Publish == messages.PublishPR || task.Published != nil)
	if task.Approval == nil && !asPull {
		return Prepared{}, fmt.Errorf("%w, and the project does not have `publish: pr`", errNoApproval)
	}
	b, err := j.newBuilder(ctx, judge)
	if err != nil {
		return Prepared{}, err
	}
	branches, err := j.Remote.Branches(ctx)
	if err != nil {
		return Prepared{}, err
	}
	p := planner{j, b, branches}
	under, err := p.unmerged(ctx)
	switch {
	case err != nil:
		return Prepared{}, err
	case len(under) > 0 && (asPull || project.Publish == messages.PublishPush):
		return Prepared{}, fmt.Errorf("it builds on task %s, whose branch %s is not merged yet", under[0].task, under[0].branch)
	case asPull && task.Published != nil:
		return p.addToPull(ctx)
	case asPull:
		return p.newPull(ctx)
	case project.Publish == messages.PublishPush && !inCheckout:
		target, err := j.Remote.Target(branches)
		if err != nil {
			return Prepared{}, err
		}
		return p.train(ctx, target)
	default:
		planned, err := p.newBranch(ctx, func() (Prepared, error) { return p.apart(ctx, under) })
		planned.Push.OwnBranch = true
		return planned, err
	}
}

// there is what a change that a branch has already needs.
func there(branch, commit string) Prepared {
	return Prepared{Push: messages.Push{Branch: branch, From: commit, Commit: commit}}
}

func (p planner) fetchHead(ctx context.Context, branch string) (string, error) {
	base, err := p.Clone.Fetch(ctx, git.Source{Repo: p.Remote.Project.Repo, Branch: branch})
	return base.Commit, err
}

// survey fetches a branch, and returns its head and the commit there that has the change, if one does.
func (p planner) survey(ctx context.Context, branch string) (head, found string, err error) {
	if head, err = p.fetchHead(ctx, branch); err != nil {
		return "", "", err
	}
	found, err = p.builder.git.Find(ctx, p.From.Needs(), head, changeID(p.Assignment))
	return head, found, err
}

// onBranch plans a commit on a branch as it is now, unless that has the change.
func (p planner) onBranch(ctx context.Context, branch string, recheck bool) (Prepared, error) {
	head, found, err := p.survey(ctx, branch)
	if err != nil || found != "" {
		return there(branch, found), err
	}
	return p.builder.build(ctx, branch, head, recheck)
}

// names lists the branches that the change may go to, in order. The last is no other change's.
func (p planner) names() []string {
	name := cmp.Or(p.Publication.Branch, messages.UsualPrefix+"task")
	if prefix := p.Remote.Project.BranchPrefix; !strings.HasPrefix(name, prefix) { // it was set since the task began
		name = prefix + path.Base(name)
	}
	last := name + "-" + changeID(p.Assignment)[:12]
	if p.Remote.Project.BranchPrefix == "" { // a branch "muster" would rule out the others
		last = strings.ReplaceAll(last, "/", "-")
	}
	return []string{name, name + "-" + p.Task, last}
}

// newBranch plans a new branch at the commit that build makes, unless one has the change.
func (p planner) newBranch(ctx context.Context, build func() (Prepared, error)) (Prepared, error) {
	names := p.names()
	for _, name := range names {
		if p.branches.Heads[name] == "" {
			continue
		}
		if _, found, err := p.survey(ctx, name); err != nil || found != "" {
			return there(name, found), err
		}
	}
	i := slices.IndexFunc(names, p.branches.Free)
	if i < 0 {
		return Prepared{}, fmt.Errorf("other work is on each of the branches %q: delete one", names)
	}
	built, err := build()
	built.Push.Branch, built.Push.From = names[i], ""
	return built, err
}

// red reports whether the change was approved with a check that did not pass, and so has nothing to lose by another.
func (p planner) red() bool {
	status := p.Publication.Verify.Status
	failed := status == messages.CheckFailed && !p.Publication.Verify.NoWorse()
	return failed || status == messages.TimedOut || status == messages.Unable
}

// newPull plans a branch, and a pull request from it into the project's.
func (p planner) newPull(ctx context.Context) (Prepared, error) {
	f, err := p.Remote.Forge()
	if err != nil {
		return Prepared{}, err
	}
	target, err := p.Remote.Target(p.branches)
	if err != nil {
		return Prepared{}, err
	}
	for _, name := range p.names() {
		pull, err := f.Find(ctx, name, target)
		if err != nil {
			return Prepared{}, err
		}
		if p.describes(pull) {
			found := there(name, pull.Head)
			found.Push.PullInto = target
			return found, nil
		}
	}
	planned, err := p.newBranch(ctx, func() (Prepared, error) {
		built, err := p.onBranch(ctx, target, !p.red())
		if err == nil && built.Push.Commit == built.Push.From {
			err = fmt.Errorf("%s already has this change, so there is nothing to ask for: discard the task", target)
		}
		return built, err
	})
	planned.Push.PullInto = target
	return planned, err
}

// addToPull plans one commit on the branch of the task's pull request, as it is now.
func (p planner) addToPull(ctx context.Context) (Prepared, error) {
	f, err := p.Remote.Forge()
	if err != nil {
		return Prepared{}, err
	}
	pull, err := p.taskPull(ctx, f)
	switch branch := p.Publication.Published.Branch; {
	case err != nil:
		return Prepared{}, err
	case p.describes(pull):
		return there(branch, pull.Head), nil
	case pull.State != forge.Opened:
		return Prepared{}, notOpen(pull)
	case p.Merge != nil:
		return p.mergeOnto(ctx, branch)
	default:
		return p.onBranch(ctx, branch, !p.red())
	}
}
