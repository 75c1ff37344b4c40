package flow

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// MaxRounds is how often muster reworks a task's pull request unasked.
const MaxRounds = 3

// Following is what has become of a task's pull request since it was opened.
type Following struct {
	Status *messages.PullStatus `json:"status,omitempty"` // since muster last added to it
	// Tried has the troubles that a rework has been told of, with the head that it began at.
	Tried  map[string]string `json:"tried,omitempty"`
	Rounds int               `json:"rounds,omitempty"` // that nobody asked for
	Stuck  string            `json:"stuck,omitempty"`  // why a person is needed, once that has been told
	// Told says that something on the forge has started a rework, so a comment on the pull request follows the task.
	Told bool `json:"told,omitempty"`
	// Outrun is a pull request that was merged before a rework was added. That rework gets one of its own.
	Outrun *messages.Published `json:"outrun,omitempty"`
}

// A trouble keeps a pull request from being merged, and is for an agent to remove.
type trouble struct{ key, words string }

// troubles returns those of the pull request as it was last read. A request for changes
// that a rework has answered is none: it waits for its reviewer.
func (f *Following) troubles() (all []trouble) {
	p := f.Status
	if p == nil {
		return nil
	}
	if len(p.Conflicts) > 0 {
		all = append(all, trouble{"conflict " + p.Head, "it conflicts with " + p.Into})
	}
	if own := p.OwnFailures(); len(own) > 0 {
		all = append(all, trouble{"ci " + p.Head, "its CI fails (" + messages.Head(strings.Join(own, ", "), messages.MaxField) + ")"})
	}
	if p.Review == messages.ChangesRequested && cmp.Or(f.Tried[p.ReviewKey], p.Head) == p.Head {
		all = append(all, trouble{p.ReviewKey, "changes are requested"})
	}
	return all
}

// follow says what muster does by itself about an open pull request, while the task rests.
func follow(t *Task, s *policy.Settings) Plan {
	f := &t.Following
	var words []string
	untried := false
	switch c := t.unpublished(); {
	case t.Ending.State == messages.Ready && t.endsOutrun():
		return record(messages.Event{Type: messages.PullMerged})
	case t.Pull() == nil:
	case t.Ending.State == messages.PROpen:
		for _, trouble := range f.troubles() {
			words, untried = append(words, trouble.words), untried || f.Tried[trouble.key] == ""
		}
	case t.Ending.State == messages.Ready && c != nil && c.Stale && f.Status != nil:
		words, untried = []string{"it has moved on, and the rework no longer fits"}, true
	}
	what := strings.Join(words, " and ")
	var why string
	switch {
	case what == "":
		return Plan{}
	case !untried:
		why = ", and a rework has changed nothing"
	case !s.Projects[t.Choice.Project].Follow:
	case f.Rounds >= MaxRounds:
		why = fmt.Sprintf(", and muster has used its %d rounds", MaxRounds)
	default:
		return record(messages.Event{
			Type: messages.PullRework, Reason: fmt.Sprintf("%s, so the agent gets round %d of %d", what, f.Rounds+1, MaxRounds),
			Decision: &messages.Decision{Note: messages.NotePull, Feedback: "The pull request cannot be merged: " + what + "."},
		})
	}
	if f.Stuck != "" {
		return Plan{}
	}
	return record(messages.Event{
		Type: messages.PullStuck, Reason: fmt.Sprintf("%s%s; `muster rework %s`, or a comment to @muster, goes on", what, why, t.ID),
	})
}

// inRound reports whether the task works on a rework that nobody asked for, and no run has finished that.
func (t *Task) inRound() bool {
	last := t.lastNote(messages.NotePull)
	return t.Goal.Aim == Work && last >= 0 && !t.Notes[last].Done
}

// OverBudget returns the event that tells a person of a round which its batch cannot pay for, unless
// there is none or they have been told. The round still waits, so a higher limit lets it go on.
func OverBudget(t *Task, batch string) (messages.Event, bool) {
	const text = "its next round does not fit its budget; `muster budget --batch %s --limit USD` lets it go on"
	return messages.Event{Type: messages.PullStuck, Reason: fmt.Sprintf(text, batch)}, t.inRound() && t.Following.Stuck == ""
}

// PullEvents returns what follows from a reading of the task's pull request. The mentions are the caller's to pass on.
func PullEvents(t *Task, s *policy.Settings, news *messages.PullNews) []messages.Event {
	open := t.LastOpen()
	switch {
	case t.Pull() == nil, t.Pull().Number != news.Number, t.State().Final():
	case t.Goal.Aim == Publish, open != nil && open.Kind == messages.StepComments: // its steps find out for themselves
	case news.State == messages.Closed:
		return []messages.Event{{Type: messages.PullClosed}}
	case news.State == messages.Merged && t.owesRework():
		events := []messages.Event{{Type: messages.PullOutrun}}
		refused := t.Goal.Aim == "" && t.Ending.State == messages.Ready && t.Ending.Reason != "" && t.unpublished() != nil
		if refused && (t.Approval != nil || t.mayDraft(s)) {
			draft := &messages.Decision{Draft: t.Approval == nil}
			events = append(events, messages.Event{Type: messages.PublishStarted, Decision: draft})
		}
		return events
	case news.State == messages.Merged:
		return []messages.Event{{Type: messages.PullMerged}}
	case news.Status == nil, news.Run != t.PublishedRun: // it was read before muster added to it
	case !reflect.DeepEqual(news.Status, t.Following.Status):
		e := messages.Event{Type: messages.PullChanged, PullStatus: news.Status}
		if news.Mended {
			e.Reason = "only its tick or changelog entries conflicted, so " + news.Status.Into + " is merged into it"
		}
		return []messages.Event{e}
	}
	return nil
}

// owesRework reports whether a person has asked for work that the pull request lacks.
func (t *Task) owesRework() bool {
	if t.Goal.Aim == "" && t.unpublished() == nil && t.Ending.State != messages.Asked {
		return false
	}
	before := cmp.Or(t.RunStep(t.PublishedRun), &Step{}).Notes
	unasked := t.lastNote(messages.NotePull) >= before
	return !unasked || t.Approval != nil || slices.ContainsFunc(t.Notes[before:], func(n Note) bool { return n.Kind == messages.NoteRework })
}

// endsOutrun reports whether nothing has come of a rework whose pull request was merged meanwhile.
func (t *Task) endsOutrun() bool {
	return t.Following.Outrun != nil && t.Published == nil && t.unpublished() == nil
}

// applyPull takes what any event means for the pull request. The rest of the task has yet to.
func (t *Task) applyPull(e *messages.Event) {
	switch f := &t.Following; e.Type {
	case messages.PullChanged:
		before := f.troubles()
		if f.Status = e.PullStatus; !slices.Equal(before, f.troubles()) {
			f.Stuck = ""
		}
	case messages.PullStuck:
		f.Stuck = e.Reason
	case messages.PullRework:
		f.Rounds, f.Told = f.Rounds+1, true
		f.takeUp()
	case messages.ReviewRework:
		f.Told = f.Told || t.Pull() != nil && strings.HasPrefix(e.By, messages.OnForge)
		f.takeUp()
	case messages.PublishFinished, messages.PublishFailed: // it was not read meanwhile
		f.Status, f.Stuck = nil, ""
	case messages.PullOutrun:
		f.Outrun, f.Status, f.Stuck, t.Published = t.Published, nil, "", nil
	case messages.PullMerged:
		t.Published = cmp.Or(t.Published, f.Outrun)
		t.Current = cmp.Or(t.PublishedRun, t.Current) // an unasked round's work is not what was merged
	}
}

// takeUp notes that a rework begins, which hears of all troubles.
func (f *Following) takeUp() {
	for _, trouble := range f.troubles() {
		if f.Tried == nil {
			f.Tried = map[string]string{}
		}
		f.Tried[trouble.key] = f.Status.Head
	}
	f.Stuck = ""
}

// mergeFor says how a run that goes on from a change, or from none, resolves the pull request's conflicts. It may be nil.
func (t *Task) mergeFor(from *Change) *messages.Merge {
	status := t.Following.Status
	switch {
	case t.Pull() == nil:
	case from != nil && from.Merge != nil:
		head := cmp.Or(status, &messages.PullStatus{Head: from.Merge.Head}).Head
		return &messages.Merge{Into: from.Merge.Into, Head: head, Was: from.Merge.Head}
	case from == nil && status != nil && len(status.Conflicts) > 0:
		return &messages.Merge{Into: status.Into, Head: status.Head}
	}
	return nil
}

// tick returns the title of the item that publishing the task ticks, if it has one.
func (t *Task) tick() string { return cmp.Or(t.Request.Item, &messages.Item{}).Title }

// FollowedPull returns what a worker needs to look at the task's pull request, which it must have.
func (t *Task) FollowedPull() messages.FollowedPull {
	p := messages.FollowedPull{
		Thread: messages.Thread{Number: t.Pull().Number}, Tick: t.tick(),
		Task: t.ID, Run: t.PublishedRun, Branch: t.Published.Branch, Busy: t.Goal.Aim == Publish,
	}
	for _, note := range t.Notes {
		if note.Key != "" {
			p.Heard = append(p.Heard, note.Key)
		}
	}
	return p
}

// Notice returns what a comment on the forge tells of the task. Anyone may read it, so it has no worker's error.
func (t *Task) Notice() messages.Notice {
	n := messages.Notice{Task: t.ID, State: t.State(), Stuck: t.stuck()}
	if t.Published != nil {
		n.URL = t.Published.URL
	}
	switch {
	case n.State.Active():
		n.State = messages.Running
	case n.State == messages.Asked:
		n.Words = t.Notes[t.lastNote(messages.NoteQuestion)].Text
	case n.State == messages.Done, n.State == messages.PROpen && t.Runs > t.PublishedRun: // the run changed nothing
		n.Words = messages.Head(t.Answer, messages.MaxQuestion)
	case n.State == messages.Refused:
		n.Words = t.Ending.Reason
	}
	return n
}

// PullNotice is Notice for the comment on a pull request, which needs no link to itself.
func (t *Task) PullNotice(number int64) messages.Notice {
	n := t.Notice()
	if pull := t.Pull(); pull != nil && pull.Number == number {
		n.URL = ""
	}
	return n
}

func (t *Task) stuck() string {
	if t.Goal.Aim != "" && !t.inRound() || t.State().Final() {
		return ""
	}
	return t.Following.Stuck
}
