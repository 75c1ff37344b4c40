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

// recheck fails if a trial on a branch breaks anything beyond the verdicts that its changes were approved with.
func (b builder) recheck(
	ctx context.Context, branch string, trial Trial, approved []messages.Verify,
) (*messages.Check, error) {
	check, err := b.judge(ctx, trial)
	if err != nil && check.Status == "" {
		return nil, fmt.Errorf("check the change on %s at %.10s: %w", branch, trial.Base.Commit, err)
	} else if err == nil && within(&check, approved) {
		return &check, nil
	}
	check.Tests = beyond(check.Tests, approved)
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

// within reports whether a check shows nothing worse than the approved verdicts did. With
// none, it is that of a project whose files the changes only touch.
func within(check *messages.Check, approved []messages.Verify) bool {
	switch {
	case check.Status == messages.Passed, check.Status == messages.NoCheck, check.Tests.Excuse(check.Status):
		return true
	case len(approved) == 0:
		return failsAnyway(check)
	case len(approved) == 1 && approved[0].Blind():
		return check.Status == approved[0].Status && broken(check.Tests) <= broken(approved[0].Tests)
	default:
		return broken(check.Tests) > 0 && check.Tests.Trouble == "" && broken(beyond(check.Tests, approved)) == 0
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

// beyond returns the tests without those that an approved verdict has as broken. They may be nil.
func beyond(tests *messages.Tests, approved []messages.Verify) *messages.Tests {
	if tests == nil {
		return nil
	}
	known := func(name string) bool {
		return slices.ContainsFunc(approved, func(v messages.Verify) bool {
			return v.Tests != nil && slices.Contains(v.Tests.Broken, name)
		})
	}
	rest := tests.Bounded() // a copy
	listed := len(rest.Broken)
	rest.Broken = slices.DeleteFunc(rest.Broken, known)
	rest.Failures = slices.DeleteFunc(rest.Failures, func(f messages.Failure) bool { return known(f.Name) })
	rest.Counts.Broken -= listed - len(rest.Broken)
	return rest
}
