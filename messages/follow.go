package messages

import "time"

// FollowLatest is the longest time between the starts of two looks at a project's forge.
const FollowLatest = 25 * time.Second

// SourceForge is the source of the tasks that labelled issues become. No credential can have that name.
const SourceForge = "forge.issues"

// OnForge starts the name by which events know a user of the forge.
const OnForge = "forge:"

// An IssueRef is the issue of the project's forge that a task serves.
type IssueRef struct {
	Number int64    `json:"number"`          // its number there
	Heard  []string `json:"heard,omitempty"` // the keys of the comments to muster that the task's text covers
}

// A Labelling is a writer's giving an issue the project's label.
type Labelling struct {
	Label string `json:"label,omitempty"` // the label's name
	Key   string `json:"key,omitempty"`   // tells it from any other
}

// A NotedIssue is what an event says of an issue.
type NotedIssue struct {
	Project string `json:"project"` // the project whose forge has it
	Number  int64  `json:"number"`  // its number there
	Labelling
}

// A Merge says that a change resolves the conflicts of the task's pull request. Such a change is
// all of the pull request's work, on a commit of Into, and is published as a merge of that commit.
type Merge struct {
	Into string `json:"into"` // the branch
	Head string `json:"head"` // the commit of the pull request whose work it holds
	// Was, for a run that goes on from such a change, is that one's Head.
	Was string `json:"was,omitempty"`
}

// A Follow is what StepFollow is to look at. The worker reports how things stand, and the lead
// works out what is new, so a reading can be lost or repeated.
type Follow struct {
	Label  string          `json:"label,omitempty"` // of the issues that become tasks
	Pulls  []FollowedPull  `json:"pulls,omitempty"`
	Issues []FollowedIssue `json:"issues,omitempty"`
	Left   []Thread        `json:"left,omitempty"` // pull requests that are followed no more, and whose comment is out of date
}

// A Thread is an issue or a pull request, as a place to talk.
type Thread struct {
	Number int64    `json:"number"`
	Heard  []string `json:"heard,omitempty"` // the keys of the mentions that have been taken
	Say    *Notice  `json:"say,omitempty"`   // if muster's comment there may be out of date
}

// A Notice is what muster's comment tells of a task.
type Notice struct {
	Task  string `json:"task"`
	State State  `json:"state"`           // Running stands for all that are active
	Words string `json:"words,omitempty"` // the agent's question or answer, or why the task was refused
	URL   string `json:"url,omitempty"`   // of its pull request
	Stuck string `json:"stuck,omitempty"`
}

// A FollowedPull is the open pull request of a task.
type FollowedPull struct {
	Thread
	Task   string `json:"task"`
	Run    int    `json:"run"` // whose change was added to it last
	Branch string `json:"branch"`
	Tick   string `json:"tick,omitempty"` // the title of the TODO.md item that it ticks
	// Busy says that a change is on its way there, so that only its state and comments are wanted.
	Busy bool `json:"busy,omitempty"`
}

// A FollowedIssue is one that has become a task.
type FollowedIssue struct {
	Thread
	Labelling      // that it was taken for, if any
	Deaf      bool `json:"deaf,omitempty"` // no task would take a mention
}

// News is what StepFollow has found.
type News struct {
	Pulls   []PullNews   `json:"pulls,omitempty"`
	Issues  []IssueNews  `json:"issues,omitempty"`
	Left    []ThreadNews `json:"left,omitempty"`
	Offers  []Offer      `json:"offers,omitempty"`
	Trouble string       `json:"trouble,omitempty"` // what failed, apart from any one thread
}

// ThreadNews is that of a Thread.
type ThreadNews struct {
	Number   int64     `json:"number"`
	Mentions []Mention `json:"mentions,omitempty"` // that were not heard, oldest first
	Said     *Notice   `json:"said,omitempty"`     // the comment says this, unless there is Trouble: the forge has refused it
	Trouble  string    `json:"trouble,omitempty"`
}

// A Mention is a comment to muster, by somebody with write access.
type Mention struct {
	Key  string `json:"key"`
	By   string `json:"by"`
	Text string `json:"text"`
}

// PullNews is that of a FollowedPull.
type PullNews struct {
	ThreadNews
	Task   string      `json:"task"`
	Run    int         `json:"run"`
	State  State       `json:"state,omitempty"` // PROpen, Merged or Closed; empty if it could not be read
	Status *PullStatus `json:"status,omitempty"`
	// Mended says that only its tick or changelog entries conflicted, and that a merge has been pushed.
	Mended bool `json:"mended,omitempty"`
}

// IssueNews is that of a FollowedIssue.
type IssueNews struct {
	ThreadNews
	Closed     bool   `json:"closed,omitempty"`
	Unlabelled string `json:"unlabelled,omitempty"` // the key of its Labelling, if that no longer holds
}

// An Offer is an open issue whose latest labelling is a writer's, and has not been taken.
type Offer struct {
	IssueRef
	Labelling
	By string `json:"by"`
	// Templated says that a template may have added the label, so that it starts nothing. There is then no Text.
	Templated bool `json:"templated,omitempty"`
	// Text is empty if the issue's author has no write access, and may have edited it since.
	Text string `json:"text,omitempty"`
}
