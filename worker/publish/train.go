package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/fault"
)

var errMisfits = errors.New("some changes of the train must go alone")

// A train is a row of commits on a branch's head, one for each task. The job's own is the last.
type train struct {
	planner
	messages.Train
	branch, head string

	tip      commit
	landings []messages.Landing
	approved []approved // of the changes that got a commit
}

// An approved is the verdict that a change was approved with, and the project that gave it.
type approved struct {
	project *messages.Project
	verify  messages.Verify
}

// train plans the commits of the job's change and of those ahead of it, on the branch as it is now.
func (p planner) train(ctx context.Context, branch string) (Prepared, error) {
	head, err := p.fetchHead(ctx, branch)
	if err != nil {
		return Prepared{}, err
	}
	t := &train{
		planner: p, Train: *cmp.Or(p.Publication.Train, &messages.Train{Projects: []messages.Project{*p.Plan.Project}}),
		branch: branch, head: head, tip: commit{id: head},
	}
	if misfits, err := t.couple(ctx); err != nil {
		return Prepared{Misfits: misfits}, err
	}
	built := p.builder.plan(branch, t.head, t.tip)
	switch {
	case len(t.Ahead) > 0:
		built.Push.Landings = t.landings
	case t.tip.id == t.head:
		built = there(branch, t.landings[0].Commit)
	}
	if t.tip.id != t.head {
		built.Check, err = t.check(ctx)
	}
	// On a branch that fails by itself, halving would find every change at fault.
	if len(t.Ahead) > 0 && err != nil && fault.Of(err) == "" && built.Check != nil && failsAnyway(built.Check) {
		for _, l := range t.landings {
			built.Misfits = append(built.Misfits, l.Task)
		}
	}
	return built, err
}

// couple makes each task's commit. Those that have none among the others are returned with an error.
func (t *train) couple(ctx context.Context) (misfits []string, err error) {
	for _, b := range t.builders() {
		err := t.add(ctx, b)
		if err != nil && (len(t.Ahead) == 0 || fault.Of(err) == messages.FaultSure || ctx.Err() != nil) {
			return nil, err
		} else if err != nil { // alone, it meets the same error if that is its own
			misfits = append(misfits, b.Task)
		}
	}
	if misfits != nil {
		return misfits, errMisfits
	}
	return nil, nil
}

// builders returns one for each task, in the train's order.
func (t *train) builders() (all []builder) {
	for i := range t.Ahead {
		car, b := &t.Ahead[i], t.builder
		b.Assignment = &messages.Assignment{
			StepID: messages.StepID{Task: car.Task}, Plan: &messages.Plan{}, From: &car.Change, Publication: &car.Publication,
		}
		if i := slices.IndexFunc(t.Projects, func(p messages.Project) bool { return p.Name == car.Project }); i >= 0 {
			b.Plan.Project = &t.Projects[i]
		}
		all = append(all, b)
	}
	return append(all, t.builder)
}

// add puts a task's commit on the tip, unless the branch has it.
func (t *train) add(ctx context.Context, b builder) error {
	if err := (Job{Assignment: b.Assignment}).valid(); err != nil {
		return err
	} else if b.Publication.Approval == nil || b.Plan.Project == nil {
		return errNoApproval
	}
	at := messages.Landing{Task: b.Task}
	var err error
	if b.From.Needs() != t.head {
		at.Commit, err = b.git.Find(ctx, b.From.Needs(), t.head, changeID(b.Assignment))
	}
	if err != nil || at.Commit != "" {
		t.landings = append(t.landings, at)
		return err
	}
	made, err := b.commit(ctx, t.branch, t.tip.id)
	switch {
	case err != nil:
		return err
	case made.checked != made.id && len(t.Ahead) > 0: // a push uploads the LFS files of one commit
		return errMisfits
	case made.id != t.tip.id:
		at.ID = changeID(b.Assignment)
		t.approved = append(t.approved, approved{b.Plan.Project, b.Publication.Verify})
	}
	at.Commit, t.tip = made.id, made
	t.landings = append(t.landings, at)
	return nil
}

// check has each project that the train touches check its tip: those of its changes, and those in
// whose `dir` it changes a file. It returns the check that fails, or else that of the job's project.
func (t *train) check(ctx context.Context) (own *messages.Check, err error) {
	for i, project := range t.checkers() {
		allowed := t.allowance(project)
		due := len(allowed.verdicts) > 0 && (len(t.Ahead) > 0 || !t.builder.judgedOn(ctx, t.head))
		if len(allowed.verdicts) == 0 {
			if due, err = t.touches(ctx, project.Dir); err != nil {
				return nil, err
			}
		}
		if !due {
			continue
		}
		trial := t.builder.trial(t.head, t.tip)
		trial.Project, trial.Broken, trial.Decides = project, t.Broken, len(t.Ahead) == 0 || len(allowed.verdicts) == 0
		check, err := t.builder.recheck(ctx, t.branch, trial, allowed)
		if err != nil {
			return check, err
		} else if i == 0 {
			own = check
		}
	}
	return own, nil
}

// checkers returns one of the branch's projects for each check that they have, and the job's own first.
func (t *train) checkers() []*messages.Project {
	projects := []*messages.Project{t.Plan.Project}
	for i := range t.Projects {
		p := &t.Projects[i]
		twin := func(other *messages.Project) bool { return other.CheckDigest() == p.CheckDigest() }
		if t.Remote.shares(p.Branch, t.branches) && !slices.ContainsFunc(projects, twin) {
			projects = append(projects, p)
		}
	}
	return projects
}

// allowance returns what the train's approvals let a project's check show. A project around
// or within a change's own may run the same tests, so those may be broken there too.
func (t *train) allowance(project *messages.Project) (all allowance) {
	for _, a := range t.approved {
		switch {
		case a.project.CheckDigest() == project.CheckDigest():
			all.add(a.verify)
		case a.verify.Tests != nil && (inside(a.project.Dir, project.Dir) || inside(project.Dir, a.project.Dir)):
			all.broken = append(all.broken, a.verify.Tests.Broken...)
		}
	}
	return all
}

func (t *train) touches(ctx context.Context, dir string) (bool, error) {
	paths, err := t.builder.git.Differing(ctx, t.head, t.tip.id)
	if err != nil {
		return false, fmt.Errorf("list the files that the train changes: %w", err)
	}
	return slices.ContainsFunc(paths, func(path string) bool { return inside(path, dir) }), nil
}

// inside reports whether a path is a project's `dir`, or under it. With none, a project has the whole repository.
func inside(path, dir string) bool { return dir == "" || strings.HasPrefix(path+"/", dir+"/") }
