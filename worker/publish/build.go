package publish

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
	"github.com/muster/muster/worker/changelog"
	"github.com/muster/muster/worker/stored"
)

// MaxEdited is the most bytes of a TODO.md or a CHANGELOG.md that are read.
const MaxEdited = 16 << 20

// A builder makes the commit of a change.
type builder struct {
	*messages.Assignment
	git     *git.Publisher
	changes stored.Changes
	author  *git.Author
	judge   Judge
}

func (j Job) newBuilder(ctx context.Context, judge Judge) (builder, error) {
	publisher, err := j.open(ctx, "", j.From.Needs())
	if errors.Is(err, git.ErrNoCommit) {
		publisher, err = j.open(ctx, j.Remote.Project.Branch, "")
	}
	if err != nil {
		return builder{}, err
	}
	author, err := publisher.Author(ctx)
	if err != nil {
		return builder{}, fmt.Errorf("worker %s: %w", j.Remote.Worker, err)
	}
	changes := stored.Changes{
		Store: j.Store, Repo: j.Remote.Project.Repo, Clone: j.Clone, Space: publisher.Workspace, Scratch: j.Dir,
	}
	return builder{j.Assignment, publisher, changes, author, judge}, nil
}

// A commit is one that a builder has made.
type commit struct {
	id      string // the parent's, if that has all of the change
	content string // its tree, but with LFS files in place of their pointers
	checked string // a commit of content, since no remote has those files yet
}

// commit makes a commit of the change on parent, which is on that branch.
func (b builder) commit(ctx context.Context, branch, parent string) (commit, error) {
	content, err := b.content(ctx, branch, parent)
	if err != nil {
		return commit{}, err
	}
	return b.seal(ctx, content, parent)
}

// seal makes a commit of a tree. With a second parent it is a merge, and the tree was made on that one.
func (b builder) seal(ctx context.Context, content string, parents ...string) (commit, error) {
	made, parent := commit{content: content}, parents[len(parents)-1]
	// The branch may have gained the attribute since the change was captured.
	if filtered, err := b.git.Filtered(ctx, parent, made.content); err != nil {
		return commit{}, err
	} else if len(filtered) > 0 {
		return commit{}, staleError{fmt.Errorf("%s is under the git filter %s, which muster does not run",
			filtered[0].Path, filtered[0].Filter)}
	}
	tree, err := b.git.PointLFS(ctx, parent, made.content)
	if err != nil {
		return commit{}, err
	}
	if old, err := b.git.TreeOf(ctx, parent); err != nil || old == tree && len(parents) == 1 {
		return commit{parent, old, parent}, err
	}
	message := commitMessage(b.Assignment) + signOff(b.Plan.Project, b.author)
	made.id, err = b.author.Commit(ctx, tree, message, parents...)
	if made.checked = made.id; err == nil && tree != made.content {
		made.checked, err = b.author.Commit(ctx, made.content, message, parents...)
	}
	return made, err
}

// plan plans the push of a commit that descends from parent, which is on that branch.
func (b builder) plan(branch, parent string, made commit) Prepared {
	built := there(branch, parent)
	built.Push.Parent, built.Push.ParentBranch, built.Push.Commit = parent, branch, made.id
	if made.id != parent {
		built.Bundle = func(ctx context.Context, out io.Writer) error {
			return b.git.Pack(ctx, parent, made.id, made.content, out)
		}
	}
	return built
}

// build plans a commit of the change on parent, which is on that branch. With
// recheck, a change that had to move must break nothing there.
func (b builder) build(ctx context.Context, branch, parent string, recheck bool) (Prepared, error) {
	made, err := b.commit(ctx, branch, parent)
	if err != nil {
		return Prepared{}, err
	}
	built := b.plan(branch, parent, made)
	if recheck && made.id != parent && !b.judgedOn(ctx, parent) {
		built.Check, err = b.recheck(ctx, branch, b.trial(parent, made), b.allowed())
	}
	return built, err
}

// judgedOn reports whether the change had its verdict on the files of that commit.
func (b builder) judgedOn(ctx context.Context, parent string) bool {
	if parent == b.From.Base || b.From.Root == "" {
		return parent == b.From.Base
	}
	then, lost := b.git.TreeOf(ctx, b.From.Base)
	now, err := b.git.TreeOf(ctx, parent)
	return lost == nil && err == nil && then == now
}

// content returns the tree of parent with the change, its tick and its changelog entries.
func (b builder) content(ctx context.Context, branch, parent string) (string, error) {
	tree, err := b.changes.Carry(ctx, b.Task, b.From, parent)
	if errors.As(err, new(git.Conflict)) {
		return "", staleError{fmt.Errorf("move the change onto %s at %.10s: %w", branch, parent, err)}
	} else if err != nil {
		return "", fmt.Errorf("restore the change of run %d: %w", b.From.Run, err)
	}
	own := records{entries: b.Publication.Changelog}
	if task := b.Publication; task.Item != nil && (task.Published == nil || b.Merge != nil) {
		own.tick = task.Item.Title
	}
	return own.addTo(ctx, b.git, tree)
}

// records are what muster adds to a change as it publishes it.
type records struct {
	tick    string // the title of an item of TODO.md
	entries string // for the changelog
}

// addTo returns a tree with the records.
func (r records) addTo(ctx context.Context, p *git.Publisher, tree string) (string, error) {
	edits := map[string]func([]byte) []byte{}
	if r.tick != "" {
		edits[todo.File] = func(file []byte) []byte {
			ticked, _ := todo.Tick(file, r.tick) // somebody may have ticked or removed it
			return ticked
		}
	}
	if r.entries != "" {
		edits[changelog.File] = func(file []byte) []byte { return changelog.Merge(file, r.entries) }
	}
	for name, edit := range edits {
		file, err := p.TopFile(ctx, tree, name, MaxEdited)
		if file != nil && err == nil {
			tree, err = p.Rewrite(ctx, tree, name, edit(file))
		}
		if err != nil {
			return "", fmt.Errorf("edit %s: %w", name, err)
		}
	}
	return tree, nil
}
