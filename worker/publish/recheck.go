package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// A Trial is a project's check of a commit that is to be published.
type Trial struct {
	Project    *messages.Project
	Base       git.Base
	Commit     string
	Unreviewed bool     // Base is no commit of the project's branch
	Broken     []string // as in messages.Train
	Decides    bool     // no shorter train will follow a failure, so it matters whether Base fails too
}

// A Judge carries out a trial. An error is a fault or a stop.
type Judge func(context.Context, Trial) (messages.Check, error)

func (b builder) trial(parent string, made commit) Trial {
	base := b.git.Base()
	base.Commit = parent
	return Trial{Project: b.Plan.Project, Base: base, Commit: made.checked, Decides: true}
}

// An allowance is what people have accepted by approving the changes that a trial has.
type allowance struct {
	verdicts []messages.Verify // of the trial's check. With none, the changes only touch its project's files
	broken   []string          // tests
}

func (a *allowance) add(v messages.Verify) {
	if a.verdicts = append(a.verdicts, v); v.Tests != nil {
		a.broken = append(a.broken, v.Tests.Broken...)
	}
}

// allowed returns the allowance of the builder's change alone.
func (b builder) allowed() (a allowance) {
	a.add(b.Publication.Verify)
	return a
}

// recheck fails if a trial on a branch breaks anything beyond what is allowed.
func (b builder) recheck(ctx context.Context, branch string, trial Trial, allowed allowance) (*messages.Check, error) {
	check, err := b.judge(ctx, trial)
	if err != nil && check.Status == "" {
		return nil, fmt.Errorf("check the change on %s at %.10s: %w", branch, trial.Base.Commit, err)
	} else if err == nil && allowed.covers(&check) {
		return &check, nil
	}
	check.Tests = allowed.beyond(check.Tests)
	where, what := fmt.Sprintf("%s has moved to %.10s", branch, trial.Base.Commit), "the check"
	if train := b.Publication.Train; train != nil && len(train.Ahead) > 0 {
		where = fmt.Sprintf("%s has gained the changes up to task %s", branch, train.Ahead[len(train.Ahead)-1].Task)
	}
	if trial.Project.Name != b.Plan.Project.Name {
		what += " of project " + trial.Project.Name
	}
	switch red := fmt.Sprintf("%s, where the change does not pass %s", where, what); {
	case check.Status == messages.Unable && err != nil:
		return &check, fmt.Errorf("%s, where %s cannot judge the change: %w", where, what, err)
	case check.Status == messages.Unable:
		return &check, fmt.Errorf("%s, where %s cannot judge the change: %s", where, what, check.Output)
	case err != nil:
		return &check, staleError{fmt.Errorf("%s: %w", red, err)}
	case check.Tests.Told():
		return &check, staleError{fmt.Errorf("%s: %s", red, check.Tests)}
	case failsAnyway(&check):
		return &check, staleError{fmt.Errorf("%s; that also fails without the change", red)}
	default:
		return &check, staleError{fmt.Errorf("%s", red)}
	}
}

// covers reports whether a check shows nothing worse than what is allowed.
func (a allowance) covers(check *messages.Check) bool {
	switch {
	case check.Status == messages.Passed, check.Status == messages.NoCheck, check.Tests.Excuse(check.Status):
		return true
	case len(a.verdicts) == 0 && failsAnyway(check):
		return true
	case len(a.verdicts) == 1 && a.verdicts[0].Blind():
		return check.Status == a.verdicts[0].Status && broken(check.Tests) <= broken(a.verdicts[0].Tests)
	default:
		return broken(check.Tests) > 0 && check.Tests.Trouble == "" && broken(a.beyond(check.Tests)) == 0
	}
}

// failsAnyway reports whether the base fares as the commit does, with no test to tell them apart.
func failsAnyway(check *messages.Check) bool {
	return check.BaseStatus == check.Status && broken(check.Tests) == 0
}

func broken(tests *messages.Tests) int {
	if tests == nil {
		return 0
	}
	return tests.Counts.Broken
}

// beyond returns the tests without those that may be broken. They may be nil.
func (a allowance) beyond(tests *messages.Tests) *messages.Tests {
	if tests == nil {
		return nil
	}
	known := func(name string) bool { return slices.Contains(a.broken, name) }
	rest := tests.Bounded() // a copy
	listed := len(rest.Broken)
	rest.Broken = slices.DeleteFunc(rest.Broken, known)
	rest.Failures = slices.DeleteFunc(rest.Failures, func(f messages.Failure) bool { return known(f.Name) })
	rest.Counts.Broken -= listed - len(rest.Broken)
	return rest
}
