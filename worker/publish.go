package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
	"github.com/muster/muster/worker/changelog"
)

const (
	// pushTries is how often a publish starts over on a branch that keeps moving.
	pushTries = 5
	// maxEdited is the most bytes of a TODO.md or a CHANGELOG.md.
	maxEdited = 16 << 20
)

// A publication is one try at publishing an approved change. It keeps nothing:
// what an earlier or a concurrent try did, it finds on the remote by its id.
type publication struct {
	*errand
	*messages.Publication
	result *messages.JobResult
	id     string
	git    *git.Publisher
	author *git.Author

	branches git.Branches // as last seen
}

// A move takes a branch to the commit that holds the change.
type move struct {
	branch, from, to string
}

func (e *errand) publish(ctx context.Context, result *messages.JobResult) (err error) {
	if e.Publish == nil || e.Publish.Change.Tree == "" {
		return errors.New("there is no change to publish")
	}
	p := &publication{errand: e, Publication: e.Publish, result: result, id: changeID(e.Publish)}
	if approval := p.Task.Approval; approval == nil && !p.Draft || approval != nil && approval.Tree != p.Change.Tree {
		return fmt.Errorf("tree %s is not the one that was approved", p.Change.Tree)
	}
	if err := e.open(ctx, p.Change.Base); err != nil {
		return err
	}
	if p.git, err = git.NewPublisher(e.space, e.Project.Repo, e.worker.opts.Env); err != nil {
		return err
	}
	if p.author, err = p.git.Author(ctx); err != nil {
		return fmt.Errorf("worker %s: %w", e.worker.opts.Name, err)
	}
	if _, err := e.worker.getChange(ctx, e.space, e.dir, p.Task.ID, &p.Change); err != nil {
		return fmt.Errorf("restore the change of run %d: %w", p.Change.Run, err)
	}
	if err := p.look(ctx); err != nil {
		return err
	}
	switch {
	case p.Draft && e.Project.Publish != messages.PublishPR && p.Task.Published == nil:
		// A draft's Approval is the lead's own, and no person's.
		return errors.New("only a draft pull request is published without approval, and the project no longer has `publish: pr`")
	case e.Project.Commit != "": // a task of `muster run`, whose repository is somebody's checkout
		return p.land(ctx, p.ownBranch(p.onBase))
	case e.Project.Publish == messages.PublishPR, p.Task.Published != nil:
		return p.request(ctx)
	case e.Project.Publish == messages.PublishPush:
		return p.land(ctx, p.projectBranch)
	default:
		return p.land(ctx, p.ownBranch(p.onBase))
	}
}

func (p *publication) look(ctx context.Context) (err error) {
	p.branches, err = git.ListBranches(ctx, p.Project.Repo, p.worker.opts.Env)
	return err
}

// land makes the move that plan asks for, and plans again if the branch moves meanwhile.
func (p *publication) land(ctx context.Context, plan func(context.Context) (move, error)) error {
	return backoff.Retry(func() error {
		m, err := plan(ctx)
		if conflict := git.Conflict(nil); errors.As(err, &conflict) {
			p.result.Stale = true
		}
		if err != nil {
			return backoff.Permanent(err)
		}
		if m.to != m.from {
			if failed := p.git.Push(ctx, m.to, m.branch, m.from); failed != nil {
				if p.look(ctx) != nil || p.branches.Heads[m.branch] == m.from {
					return backoff.Permanent(failed)
				}
				return fmt.Errorf("%s keeps moving: publish again", m.branch)
			}
		}
		p.result.Published = &messages.Published{Commit: m.to, Branch: m.branch}
		return nil
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMaxElapsedTime(0),
	), pushTries-1), ctx))
}

// survey fetches a branch. If the change is already there, the move is from and to its commit.
func (p *publication) survey(ctx context.Context, branch string) (move, error) {
	head, err := p.clone.Fetch(ctx, git.Source{Repo: p.Project.Repo, Branch: branch})
	if err != nil {
		return move{}, err
	}
	found, err := p.git.Find(ctx, p.Change.Base, head.Commit, p.id)
	return move{branch, cmp.Or(found, head.Commit), found}, err
}

// projectBranch plans a commit on the project's branch.
func (p *publication) projectBranch(ctx context.Context) (move, error) {
	name, err := p.target(p.branches)
	if err != nil {
		return move{}, err
	}
	return p.onBranch(ctx, name, true)
}

// onBranch plans a commit on a branch as it is now, unless that has the change.
func (p *publication) onBranch(ctx context.Context, name string, recheck bool) (move, error) {
	m, err := p.survey(ctx, name)
	if err == nil && m.to == "" {
		m.to, err = p.rebased(ctx, m, recheck)
	}
	return m, err
}

// names lists the branches that the change may go to, in order. The last is no other change's.
func (p *publication) names() []string {
	name := cmp.Or(string(p.Task.Branch), "muster/task")
	return []string{name, name + "-" + p.Task.ID, strings.ReplaceAll(name, "/", "-") + "-" + p.id[:12]}
}

// ownBranch plans a new branch at the commit that build makes, unless one has the change.
func (p *publication) ownBranch(build func(context.Context) (string, error)) func(context.Context) (move, error) {
	return func(ctx context.Context) (move, error) {
		names := p.names()
		for _, name := range names {
			if p.branches.Heads[name] == "" {
				continue
			}
			if m, err := p.survey(ctx, name); err != nil || m.to != "" {
				return m, err
			}
		}
		i := slices.IndexFunc(names, p.branches.Free)
		if i < 0 {
			return move{}, fmt.Errorf("other work is on each of the branches %q: delete one", names)
		}
		commit, err := build(ctx)
		return move{branch: names[i], to: commit}, err
	}
}

func (p *publication) onBase(ctx context.Context) (string, error) {
	return p.rebased(ctx, move{from: p.Change.Base}, false)
}

// rebased returns a commit of the change on m.from, or m.from if that lacks nothing.
func (p *publication) rebased(ctx context.Context, m move, recheck bool) (_ string, err error) {
	tree, moved := p.Change.Tree, m.from != p.Change.Base
	if moved {
		if tree, err = p.git.Carry(ctx, p.Change.Base, tree, m.from); err != nil {
			return "", fmt.Errorf("move the change onto %s at %.10s: %w", m.branch, m.from, err)
		}
	}
	if tree, err = p.withRecords(ctx, tree); err != nil {
		return "", err
	}
	old, err := p.git.TreeOf(ctx, m.from)
	if err == nil && moved && recheck && tree != old {
		err = p.recheck(ctx, m, tree)
	}
	if err == nil {
		tree, err = p.git.UploadLFS(ctx, m.from, tree)
	}
	if err != nil || tree == old {
		return m.from, err
	}
	return p.author.Commit(ctx, tree, commitMessage(p.Publication), m.from)
}

// recheck fails unless a tree on m.from passes the check.
func (p *publication) recheck(ctx context.Context, m move, tree string) error {
	commit, err := p.author.Commit(ctx, tree, commitMessage(p.Publication), m.from)
	if err != nil {
		return err
	}
	base := p.space.Base()
	base.Commit = m.from
	check, err := p.worker.trial(ctx, p.Job, base, commit)
	if err != nil {
		return fmt.Errorf("check the change on %s at %.10s: %w", m.branch, m.from, err)
	}
	if p.result.Check = &check; check.Status != messages.Passed && check.Status != messages.NoCheck {
		p.result.Stale = true
		return fmt.Errorf("%s has moved to %.10s, where the change does not pass the check", m.branch, m.from)
	}
	return nil
}

// withRecords adds the tick and the changelog entries to a tree.
func (p *publication) withRecords(ctx context.Context, tree string) (string, error) {
	edits := map[string]func([]byte) []byte{}
	if item := p.Task.Item; item != nil && p.Task.Published == nil {
		edits[todo.File] = func(file []byte) []byte {
			ticked, _ := todo.Tick(file, item.Title) // somebody may have ticked or removed it
			return ticked
		}
	}
	if p.Task.Changelog != "" {
		edits[changelog.File] = func(file []byte) []byte { return changelog.Merge(file, p.Task.Changelog) }
	}
	for name, edit := range edits {
		file, err := p.space.TopFile(ctx, tree, name, maxEdited)
		if file != nil && err == nil {
			tree, err = p.git.Rewrite(ctx, tree, name, edit(file))
		}
		if err != nil {
			return "", fmt.Errorf("edit %s: %w", name, err)
		}
	}
	return tree, nil
}
