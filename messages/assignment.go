package messages

import "time"

// An Assignment gives a worker one step. The lead may send it again, and after
// a loss it gives the same work to another worker, so every kind but StepRun
// must be safe to repeat.
type Assignment struct {
	StepID
	Kind StepKind `json:"kind"`
	// Plan holds today's settings. Only that of a run or a review has an
	// Agent, and its RunBudget may be what is left for a mend. It is nil if the
	// settings have dropped what the step names, and the worker then ends the
	// step as OutcomeInterrupted.
	Plan *Plan `json:"plan"`
	// Run is the number of a run, or of the run whose change the step is about.
	Run int `json:"run,omitempty"`
	// Candidate, from 1, is the one whose work the step is about, also after it was chosen.
	// Each has its own slot and agent's home.
	Candidate int `json:"candidate,omitempty"`

	// From is the change that the step is about. A run goes on from its tree, on its base.
	// If it is Foreign, a check stores it anew, masked and flagged, as it does one that it has moved.
	From *Change `json:"from,omitempty"`
	// Move first carries From onto the branch as it is now, which becomes its base.
	// A run finds conflicts in its files, and is told of them. A check fails on a
	// conflict, with Result.Stale, and also if the branch has all of the change.
	Move bool `json:"move,omitempty"`
	// Ground goes on that branch first, for a step that moves From or has none.
	Ground Ground `json:"ground,omitzero"`
	// Secrets says that an owner has read From, and gives this check's setup the project's secrets.
	Secrets bool `json:"secrets,omitempty"`
	// PullBranch is the branch of the task's open pull request. It stands in for the project's.
	PullBranch string `json:"pull_branch,omitempty"`
	// Merge, if set, says that the step's change is on the branch that the pull request is to be merged into.
	// Tick is then the title of the TODO.md item that the pull request ticks, if any.
	Merge *Merge `json:"merge,omitempty"`
	Tick  string `json:"tick,omitempty"`
	// Kept lists the latest tasks that were rejected with --keep. A clone that
	// one of them has put on hold is accepted as it is.
	Kept []string `json:"kept,omitempty"`

	Brief // of a run or a review

	Verify *Verify  `json:"verify,omitempty"` // for StepReview: the verdict on From
	Others []Change `json:"others,omitempty"` // for StepCompare: the other candidates' changes, each on its own base

	Publication *Publication  `json:"publication,omitempty"` // for StepPrepare and StepPush
	Pulls       []PullRequest `json:"pulls,omitempty"`       // the one for StepComments
	Follow      *Follow       `json:"follow,omitempty"`      // for StepFollow
	Issue       int64         `json:"issue,omitempty"`       // for StepIssue
}

// Blobs returns what the names of the blobs that the step may write start with.
func (a *Assignment) Blobs() string {
	if a.Kind == StepRun {
		return RunBlobs(a.Task, a.Run)
	}
	return StepBlobs(a.StepID)
}

// A Brief is what a run's agent is asked to do.
type Brief struct {
	Text     string `json:"text,omitempty"`
	TextBlob string `json:"text_blob,omitempty"` // if set, holds the text
	TextSum  Sum    `json:"text_sum,omitempty"`
	// Item, if set, must be open in TODO.md at the base. If it is not, the run
	// ends as OutcomeRefused.
	Item *Item `json:"item,omitempty"`

	// Notes are what has been said since the request, and no run has finished acting on, oldest first.
	Notes []Note `json:"notes,omitempty"`
	// Earlier is the conversation before those, for an agent that does not resume its session.
	Earlier []Note `json:"earlier,omitempty"`
	// Attachments are the files of the request and of every note, oldest first.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Interrupted says that From is the unfinished work of a run that was cut short.
	Interrupted bool `json:"interrupted,omitempty"`
	// LeftOut is earlier work that From lacks. The agent is offered it.
	LeftOut *LeftOut `json:"left_out,omitempty"`
	// Session is this agent's own from an earlier run on this worker, to resume if it can.
	Session string `json:"session,omitempty"`
	// Heard is how many of Notes that session was told in a run that was cut short.
	Heard int `json:"heard,omitempty"`

	// ThenCheck has the worker go on to StepCheck at once, if the run ends well with a change and no question.
	ThenCheck bool `json:"then_check,omitempty"`
}

// A Publication is what the commit and the pull request of Assignment.From say about it.
type Publication struct {
	// Created and the task's id together tell it from any other fleet's task.
	Created   time.Time `json:"created"`
	Text      string    `json:"text"` // the head of the request
	Item      *Item     `json:"item,omitempty"`
	Issue     int64     `json:"issue,omitempty"` // that it closes
	Branch    string    `json:"branch"`          // the name that the task would like
	Agent     string    `json:"agent"`
	Model     string    `json:"model,omitempty"`
	Answer    string    `json:"answer,omitempty"`
	Changelog string    `json:"changelog,omitempty"`
	Verify    Verify    `json:"verify"`
	Flags     []Flag    `json:"flags,omitempty"`

	// CommitMessage, if the agent drafted one, stands in for the first line of Text.
	CommitMessage string `json:"commit_message,omitempty"`

	// Approval is a person's. Without one, the change may only become, or be added to, a draft pull request.
	Approval *Approval `json:"approval,omitempty"`
	// Published, if set, is the task's open pull request, to which the change is added.
	Published *Published `json:"published,omitempty"`

	// Train is set for a StepPrepare that goes to the project's own branch.
	Train *Train `json:"train,omitempty"`

	// Push is what StepPush sends, whatever the project's `publish` and `branch` say by now.
	// Recheck, if set, is the check that its commit passed on a base that had moved.
	Push    *Push  `json:"push,omitempty"`
	Recheck *Check `json:"recheck,omitempty"`
}
