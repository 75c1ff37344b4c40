package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Change is what one run left, with all that is known of it.
type Change struct {
	messages.Change
	Answer    string             `json:"answer,omitempty"`
	Changelog string             `json:"changelog,omitempty"` // drafted entries
	Verdict   *Verdict           `json:"verdict,omitempty"`
	Review    *messages.Critique `json:"review,omitempty"`
	Votes     *int               `json:"votes,omitempty"` // how many other candidates' new tests it passes
	// Reviewer is the fallback that has taken over from the project's, if any.
	Reviewer string `json:"reviewer,omitempty"`
	// CommitMessage is the agent's draft.
	CommitMessage string `json:"commit_message,omitempty"`
	// LeftOut is the work that it lacks.
	LeftOut *messages.LeftOut `json:"left_out,omitempty"`
	// Merge is set if it resolves the conflicts of the pull request.
	Merge *messages.Merge `json:"merge,omitempty"`
	// Stale says that it no longer fits the project's branch, so the next run moves it.
	Stale bool `json:"stale,omitempty"`
}

// A Verdict is a check, and the settings for which it counts.
type Verdict struct {
	messages.Check
	// Settings is the project's CheckDigest. Where that is not known, the command alone is compared.
	Settings string `json:"settings,omitempty"`
}

// An Approval is a person's yes to the current change.
type Approval struct {
	messages.Approval
	Tier messages.Tier `json:"access_tier,omitempty"`
	// Despite is the Obstacle that it was forced over. It covers no other.
	Despite string `json:"despite,omitempty"`
}

// Change returns the current change, or nil.
func (t *Task) Change() *Change { return t.changeOf(t.Current) }

func (t *Task) changeOf(run int) *Change {
	for i := range t.Changes {
		if t.Changes[i].Run == run {
			return &t.Changes[i]
		}
	}
	return nil
}

// unpublished returns the current change, unless the task's pull request holds it.
func (t *Task) unpublished() *Change {
	if t.Current == t.PublishedRun {
		return nil
	}
	return t.Change()
}

func (c *Change) status() messages.Status {
	if c == nil || c.Verdict == nil {
		return messages.NoCheck
	}
	return c.Verdict.Status
}

// AllFlags returns the change's own flags, those of the work that it lacks, and those that its verdict and its review raised.
func (c *Change) AllFlags() []messages.Flag {
	flags := withFlags(c.Flags, c.LeftOut.AllFlags()...)
	if v := c.Verdict; v != nil {
		if v.ChecksChanged != "" {
			flags = withFlags(flags, messages.Flag{Name: messages.FlagChecksChanged, Detail: v.ChecksChanged})
		}
		flags = withFlags(flags, v.Tests.Flags()...)
	}
	if blocking := c.blocking(); len(blocking) > 0 {
		detail := strings.Join(strings.Fields(listFindings(blocking)), " ")
		flags = withFlags(flags, messages.Flag{Name: messages.FlagFindings, Detail: messages.Head(detail, messages.MaxReason)})
	}
	return flags
}

// failed reports whether the change's check failed, and the change may be to blame.
func (c *Change) failed() bool {
	return c.status() == messages.CheckFailed && !c.Verdict.Tests.Excuse(messages.CheckFailed)
}

func (c *Change) flagged(name string) bool { return hasFlag(c.AllFlags(), name) }

func hasFlag(flags []messages.Flag, name string) bool {
	return slices.ContainsFunc(flags, func(f messages.Flag) bool { return f.Name == name })
}

// withFlags adds the flags whose names are new. It leaves the given list as it is, since views share it.
func withFlags(flags []messages.Flag, more ...messages.Flag) []messages.Flag {
	for _, f := range more {
		if !hasFlag(flags, f.Name) {
			flags = append(slices.Clip(flags), f)
		}
	}
	return flags
}

// Obstacle says why approving the change needs force, or is empty if it does not.
func (c *Change) Obstacle() string {
	switch c.status() {
	case messages.CheckFailed:
		if c.failed() {
			return "its check failed"
		}
	case messages.TimedOut:
		return "its check timed out"
	case messages.Unable:
		return "its check could not judge it"
	}
	if i := slices.IndexFunc(messages.ForceFlags, c.flagged); i >= 0 {
		return "it is flagged " + messages.ForceFlags[i]
	}
	return ""
}

func (c *Change) plainGreen() bool { return c.status() == messages.Passed && len(c.AllFlags()) == 0 }

// judged reports whether the current change has a verdict of the check that its project has now.
func (t *Task) judged(s *policy.Settings) bool { return t.counts(t.Change().Verdict, s) }

func (t *Task) counts(verdict *Verdict, s *policy.Settings) bool {
	project, known := s.Projects[t.Choice.Project]
	switch {
	case verdict == nil:
		return false
	case !known:
		return true
	case verdict.Settings != "":
		return verdict.Settings == project.CheckDigest()
	case project.Verify == messages.VerifyNone:
		return verdict.Command == ""
	default:
		return project.Verify == "" || project.Verify == verdict.Command
	}
}

// keep stores a run's change, in place of its earlier one. It becomes current, unless it is a candidate's.
func (t *Task) keep(run *Step, c Change) {
	if old := t.changeOf(c.Run); old != nil {
		*old = c
	} else {
		t.Changes = append(t.Changes, c)
	}
	if run.Candidate == 0 {
		t.Current = c.Run
	}
}

// judge gives a change a verdict. An approval does not outlast news that its person did not have.
func (t *Task) judge(c *Change, check messages.Check, settings string) {
	c.Verdict = &Verdict{check, settings}
	if obstacle := c.Obstacle(); t.Approval != nil && (obstacle != "" && obstacle != t.Approval.Despite || c.flagged(messages.FlagLeak)) {
		t.Approval = nil
	}
}

// Newer reports whether a checkpoint is the run's own, and later than any that the task has of it.
func (t *Task) Newer(run *Step, checkpoint *messages.Change) bool {
	last := t.changeOf(run.Run)
	own := checkpoint.Run == run.Run && checkpoint.MovedBy == 0 && checkpoint.Foreign == ""
	return own && checkpoint.Checkpoint > 0 && (last == nil || last.Checkpoint < checkpoint.Checkpoint)
}

// subject returns the change that a step is about, or that a run goes on from and adds to. It may be nil.
func (t *Task) subject(s *Step) *Change {
	switch {
	case s.Candidate == 0:
		return t.unpublished()
	case s.Kind == messages.StepRun:
		return t.candidateChange(s.Candidate, s.Run)
	default:
		return t.changeOf(s.Run)
	}
}

// NotPlainGreen says why the task does not await review with a check that passed and no flag, or is empty if it does.
func (t *Task) NotPlainGreen() string {
	switch c := t.unpublished(); {
	case t.State() == messages.Asked:
		return "its agent waits for an answer"
	case t.State() == messages.Failed:
		return "its run failed"
	case t.State() != messages.Ready && t.State() != messages.Approved:
		return "it is " + string(t.State())
	case c == nil:
		return "it has no change"
	case c.plainGreen():
		return ""
	case c.status() == messages.NoCheck:
		return "it was not checked"
	case c.status() != messages.Passed:
		return cmp.Or(c.Obstacle(), "its check failed, though no worse than on the base")
	default:
		return "it is flagged " + strings.Join(flagNames(c.AllFlags()), ", ")
	}
}
