package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/listen"
	"github.com/muster/muster/worker/check/results"
	"github.com/muster/muster/worker/cpu"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/side"
	"github.com/muster/muster/worker/transcript"
)

// A Checker runs a project's check on commits of one workspace, in the slot's check
// worktrees, where no agent has been. A slot's checks must take turns, but for those of one Verifier.
//
// Its methods return an error only if they were stopped, with no status, or for a
// fault, with the status that stands if nobody tries again.
type Checker struct {
	Host   *side.Host
	Place  side.Place
	Recipe Recipe
	CPU    *cpu.Gauge

	lanes *lanes // nil if its checks take turns
	// forgiving has the runners exit with 0 whatever their tests do. Such a check gives no verdict.
	forgiving bool
}

// withheld is the output of a check whose setup may have lacked only its secrets.
const withheld = "the check cannot run: setup had to run on unreviewed code, so it had none of the project's " +
	"setup_env and setup_files, and it failed. An owner who has read the diff can give them to one check, " +
	"with `muster recheck %s --secrets`"

// An attempt is one execution of the check.
type attempt struct {
	status messages.Status // empty if it was stopped; Unable if it did not get to judge
	output string          // its end, unless it passed
	// fault is what the failure is if the base has it too, and cause what to say then.
	fault messages.Fault
	cause error
	// passing says that the failure may pass even if the base does not have it.
	passing bool
	// doubted says that it was judged, but that a base which has passed must still do so for that to count.
	doubted bool
	// broken says that the worker itself failed, whatever the commit.
	broken bool
	// setup is the failure of the setup before it, or nil.
	setup *side.SetupError
	// tests is nil if the check's command did not run to an end of its own, or to its timeout.
	tests *results.Set
	// note is for the log, if the check's output was kept out of it.
	note string
}

// judged reports whether the status speaks of the commit alone.
func (a attempt) judged() bool { return a.status != "" && a.status != messages.Unable && a.fault == "" }

func (c Checker) resultOf(a attempt) messages.Check {
	return messages.Check{Command: c.Recipe.Command(), Status: a.status, Output: a.output, SetupFailure: a.setup.Text()}
}

// OfBase checks the base itself.
func (c Checker) OfBase(ctx context.Context) (messages.Check, error) {
	if c.Recipe.Check == "" {
		return messages.Check{Status: messages.NoCheck}, nil
	}
	a := c.try(ctx, c.Place.Base())
	result := c.resultOf(a)
	if a.tests != nil {
		result.Tests = results.Compare(nil, a.tests, nil, c.Place.Plan.Project.IgnoreTests).Summary()
	}
	if a.judged() {
		c.Recipe.memory.keep(c.Place.Plan.Project, baseline{status: a.status, tests: a.tests})
	}
	switch {
	case a.status == "":
		return result, context.Cause(ctx)
	case a.broken, a.fault == messages.FaultSure && a.status != messages.Unable:
		result.Status = messages.Unable
		return result, fault.Mark(a.fault, a.cause)
	default:
		return result, nil
	}
}

// weigh gives an attempt its status. If it failed in a way for which the surroundings may
// be to blame, weigh checks the base here and now to see whether they are, sets BaseStatus,
// and returns the base's tests. known is how the base has done before, if anyone knows.
func (c Checker) weigh(ctx context.Context, own attempt, known messages.Status) (messages.Check, *results.Set, error) {
	stopped := messages.Check{Command: c.Recipe.Command()}
	result := c.resultOf(own)
	switch {
	case own.status == "":
		return stopped, nil, context.Cause(ctx)
	case own.judged() && !own.doubted, own.setup != nil && own.setup.Withheld:
		return result, nil, nil
	case own.broken:
		return result, nil, fault.Mark(own.fault, own.cause)
	}
	c.Place.Log.Note("checking the base, to see whether the change is to blame")
	base := c.quiet().try(ctx, c.Place.Base())
	if base.status == "" {
		return stopped, nil, context.Cause(ctx)
	}
	if own.doubted && base.fault == "" && base.status != messages.Passed {
		c.Place.Log.Note("the base passed before and now does not, so this may be an outage")
		result.Status = messages.Unable
		// The base may also have stopped passing for good, as by a new version of a tool.
		return result, nil, fault.Mark(messages.FaultUnsure, fmt.Errorf("the base no longer passes either: %w", base.cause))
	}
	if base.judged() || base.status == messages.Unable {
		result.BaseStatus = base.status
	}
	var err error
	result.Status, err = compare(own, base, known)
	if err != nil {
		c.Place.Log.Note("this may be an outage, and not the change's fault")
	}
	return result, base.tests, err
}

// compare says what a commit's doubtful failure means, given the base's attempt just after it.
func compare(own, base attempt, known messages.Status) (messages.Status, error) {
	switch {
	case base.broken:
		return messages.Unable, fault.Mark(base.fault, base.cause)
	case base.judged(), base.fault == "" && own.status != messages.Unable:
		// The base may have needed nothing of a registry that is down, so that gets a few more tries.
		status := own.status
		if status == messages.Unable {
			status = messages.CheckFailed
		}
		if own.passing {
			return status, fault.Mark(messages.FaultUnsure, own.cause)
		}
		return status, nil
	case base.fault != "" && known == messages.Passed:
		return messages.Unable, fault.Mark(messages.FaultSure, base.cause)
	case base.fault != "":
		return messages.Unable, fault.Mark(base.fault, base.cause)
	case known != "" && known != messages.Unable: // another worker has what this one lacks
		return messages.Unable, fault.Mark(messages.FaultUnsure, base.cause)
	default:
		return messages.Unable, nil
	}
}

// quiet returns a checker whose output is in no log.
func (c Checker) quiet() Checker {
	c.Place.Log = transcript.Discard()
	return c
}

// lenient returns a checker whose runners let failed tests through.
func (c Checker) lenient() Checker {
	c.forgiving = true
	return c
}

// try prepares the worktree for a commit and runs the check there.
func (c Checker) try(ctx context.Context, commit string) attempt {
	setup, err := c.Recipe.SetupAt(ctx, c.Place.Space, commit)
	if err != nil {
		return c.unable(ctx, err, false)
	}
	lane, release := c.lanes.take()
	defer release()
	s, err := c.Host.Open(lane, c.Place)
	if err != nil {
		return c.unable(ctx, err, false)
	}
	defer s.Close()
	tree, err := c.checkOut(ctx, s, commit, setup)
	if err != nil {
		return c.unable(ctx, err, setup.Key == c.Recipe.baseKey)
	}
	scratch := filepath.Join(s.Out, ".tests")
	listener, err := listen.Start(listen.Check{
		Command: c.Recipe.Check, Env: s.Env, Dir: c.Recipe.Dir,
		Tree:    listen.Folder{Host: s.Dir, Inside: s.Inside(s.Dir)},
		Scratch: listen.Folder{Host: scratch, Inside: s.Inside(scratch)},
		Reports: c.Place.Plan.Project.Reports, Lenient: c.forgiving,
	})
	if err != nil {
		return c.unable(ctx, err, false)
	}
	ending, err := s.Listen(ctx, "check", c.Recipe.Dir, listener.Command(), listener)
	if err != nil {
		return c.unable(ctx, err, false)
	}
	a := c.read(ending, tree.Skipped)
	if a.status != "" {
		a.tests = listener.Results(a.status == messages.Passed)
	}
	return a
}

// read makes sense of how the check's command ended. skipped is a failed setup before it, or nil.
func (c Checker) read(ending side.Ending, skipped *side.SetupError) attempt {
	a := attempt{status: messages.CheckFailed, output: ending.Output, setup: skipped}
	missing := Missing(c.Recipe.Check, ending.Output)
	switch {
	case ending.Stopped:
		return attempt{}
	case ending.Code == 0 && missing == "":
		c.Place.Log.Note("check passed")
		return attempt{status: messages.Passed}
	case ending.Code == 0:
		a.status, a.output = messages.Unable, "the check cannot run: "+missing+" is not installed"
		c.Place.Log.Note("%s", a.output)
	case ending.TimedOut:
		a.status = messages.TimedOut
	case ending.NotFound(), missing != "", lacksRunner.MatchString(ending.Output), lacksScript(c.Recipe.Check, ending.Output):
		a.status = messages.Unable
	}
	ending.Output = a.output
	a.fault, a.cause = ending.Outage(), fmt.Errorf("the check %s: %s", ending.Exit, lastLines(a.output))
	if skipped != nil && a.fault != messages.FaultSure && skipped.Outage() != "" {
		a.fault, a.cause = skipped.Outage(), skipped
	}
	a.passing = a.fault != ""
	return a
}

// unable is the attempt that an error kept from running the check. sameSetup says
// that the commit gives setup what the base does.
func (c Checker) unable(ctx context.Context, err error, sameSetup bool) attempt {
	if ctx.Err() != nil {
		return attempt{}
	}
	err = fmt.Errorf("the check cannot run: %w", err)
	c.Place.Log.Note("%s", err)
	a := attempt{status: messages.Unable, output: messages.Head(err.Error(), messages.MaxReason), cause: err}
	switch errors.As(err, &a.setup); {
	case a.setup != nil && a.setup.Withheld:
		a.output = fmt.Sprintf(withheld, c.Place.Task)
		c.Place.Log.Note("%s", a.output)
		return a
	case a.setup != nil:
		a.fault, a.passing = a.setup.Fault, sameSetup || a.setup.Outage() != ""
		return a
	}
	a.fault = cmp.Or(fault.Of(err), messages.FaultUnsure)
	a.broken = a.fault == messages.FaultSure
	// A change may have removed the folder in which the check runs.
	a.passing = git.TroubleOf(err) != git.NoTrouble || !errors.Is(err, fs.ErrNotExist)
	return a
}

// lastLines returns as much of the end of an output as fits a reason.
func lastLines(output string) string {
	return strings.ToValidUTF8(strings.TrimSpace(output[max(0, len(output)-messages.MaxReason/2):]), "")
}
