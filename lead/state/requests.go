package state

import (
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// Requests is what outlasts a task, so that the same work is neither done twice at once nor tried without end.
type Requests struct {
	Attempts map[string]Tally  `json:"attempts"` // by revision
	Origins  map[string]string `json:"origins"`  // the task that has each policy.Origin in hand
}

// A Tally is the attempts that a revision has used.
type Tally struct {
	Used int    `json:"used"`
	Task string `json:"task"` // that used the latest
}

func (t *Task) origin() string {
	if t.Choice.Project == "" || t.Request.Parent != "" {
		return ""
	}
	return policy.Origin(t.Choice.Project, &t.Request.Submission)
}

func (r *Requests) accept(t *Task) {
	r.claim(t)
	if t.Request.Retry && t.Request.Parent == "" {
		delete(r.Attempts, t.Request.Revision)
	}
	t.Attempts = r.Attempts[t.Request.Revision].Used
}

func (r *Requests) claim(t *Task) {
	if origin := t.origin(); origin != "" {
		r.Origins[origin] = t.ID
	}
}

// takesUp reports whether the event puts a task back to work, though it may have failed.
func takesUp(e *messages.Event) bool {
	switch e.Type {
	case messages.ReviewRework, messages.ReviewPicked, messages.ReviewAmended, messages.VerifyRequested:
		return true
	default:
		return false
	}
}

// fold follows an event that the task has applied. attempts is how many it had before.
func (r *Requests) fold(t *Task, e *messages.Event, attempts int) {
	switch revision := t.Request.Revision; {
	case takesUp(e):
		r.claim(t)
	case revision == "":
	case t.Attempts > attempts:
		r.Attempts[revision] = Tally{r.Attempts[revision].Used + 1, t.ID}
	case e.Type == messages.PublishFinished && t.Change().Obstacle() == "":
		delete(r.Attempts, revision)
	}
}

// settle lets go of a task's origin. An item on an unmerged branch is still open in TODO.md, but needs no second agent.
func (r *Requests) settle(t *Task) {
	awaitsMerge := t.State() == messages.Shipped && t.Request.Item != nil && t.OnOwnBranch()
	if origin := t.origin(); r.Origins[origin] == t.ID && !awaitsMerge {
		delete(r.Origins, origin)
	}
}

// inHand returns the id of the task that has an origin, if any, and that task if it is open.
func (s *state) inHand(origin string) (id string, open *Task) {
	id = s.requests.Origins[origin]
	switch t := s.tasks.get(id); {
	case t == nil:
	case t.State() == messages.Failed && t.Pull() == nil, t.State() == messages.Cancelled:
		return "", nil
	case !t.State().Final():
		return id, t
	}
	return id, nil
}
