package state

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// Submit accepts or refuses a request, unless its source has used its key
// before. A request that arrives with a fault is refused for it. One whose text
// is in a blob has the policy.Fold of the whole text as its Revision.
func (m *Machine) Submit(source string, request *messages.Request, fault error) (accepted bool) {
	if _, repeat := m.TaskOfKey(source, request.Key); repeat {
		return false
	}
	e := messages.Event{Type: messages.TaskAccepted, Source: source, Key: request.Key, Request: request}
	if fault == nil {
		e.Choice, fault = m.admit(source, request)
	}
	if fault != nil {
		// Keep only what tells the submitter which request it was: the rest may break any limit.
		e.Type, e.Choice, e.Reason = messages.TaskRefused, nil, messages.Head(fault.Error(), messages.MaxReason)
		e.Key = messages.Head(e.Key, messages.MaxField)
		e.Request = &messages.Request{Submission: messages.Submission{
			Text: request.Text, Key: e.Key, ReplyTo: request.ReplyTo,
			Channel: messages.Head(request.Channel, messages.MaxField), Sender: messages.Head(request.Sender, messages.MaxField),
		}}
	}
	t := m.add(e)
	if t.Request.Own != nil {
		m.routeOwn(t, t.Request.Own.Worker)
	}
	return fault == nil
}

// Try says what would become of each submission.
func (m *Machine) Try(source string, submissions []messages.Submission) []messages.Trial {
	trials, errands, branches := make([]messages.Trial, len(submissions)), map[string]bool{}, map[string]bool{}
	for i, s := range submissions {
		request := &messages.Request{Submission: s}
		choice, err := m.admit(source, request)
		if err = cmp.Or(s.Check(), err); err != nil {
			trials[i].Refusal = err.Error()
			continue
		}
		errand := policy.Errand(choice.Project, &s)
		if errands[errand] {
			trials[i].Refusal = "it is named twice"
			continue
		}
		choice.Branch = m.branch(choice.Project, &s, m.LastID+1+uint64(i), branches)
		trials[i].Choice = *choice
		branches[choice.Branch] = true
		if errand != "" {
			errands[errand] = true
		}
	}
	return trials
}

// add emits the event that makes a task.
func (m *Machine) add(e messages.Event) *task {
	e.Task = strconv.FormatUint(m.LastID+1, 10)
	if e.Choice != nil {
		e.Choice.Branch = m.branch(e.Choice.Project, &e.Request.Submission, m.LastID+1, nil)
	}
	m.emit(e)
	return m.task(e.Task)
}

// branch names a branch that no open task of the project has. Publishing deals with those on the remote.
func (m *Machine) branch(project string, s *messages.Submission, number uint64, alsoTaken map[string]bool) string {
	if project == "" {
		return ""
	}
	text := messages.WithoutContext(s.Text)
	if s.Item != nil {
		text = s.Item.Title
	} else if s.Signal != "" { // the rest is instructions and logs
		text, _, _ = strings.Cut(text, "\n")
	}
	return policy.Branch(text, strconv.FormatUint(number, 10), func(branch string) bool {
		return alsoTaken[branch] || m.index.branches[[2]string{project, branch}]
	})
}

func (m *Machine) admit(source string, r *messages.Request) (*messages.Choice, error) {
	if r.Own != nil {
		return m.admitOwn(source, r)
	}
	if m.Members[source] {
		r.Tier = cmp.Or(r.Tier, m.memberTier(source))
	}
	choice, err := m.settings.Admit(source, &r.Submission)
	if err != nil {
		return nil, err
	}
	for _, asker := range policy.Askers(source, r.Sender) {
		if err := m.settings.CheckQueued(asker, m.index.queued[asker]); err != nil {
			return nil, err
		}
	}
	if source != messages.SourceCLI {
		r.BatchBudget = min(r.BatchBudget, m.settings.Limits.BatchBudget)
	}
	if choice.Project == "" { // it can make no change, so there is nothing to attempt
		r.Revision, r.Item = "", nil
		return &choice, nil
	}
	if r.Revision == "" {
		r.Revision = policy.Fold(r.Text)
	}
	r.Revision = policy.Revision(choice.Project, &r.Submission, r.Revision)
	return &choice, m.checkRepeat(choice.Project, r)
}

// inHand returns the id of the task that has an errand, if any, and that task if it is open.
func (m *Machine) inHand(errand string) (id string, open *task) {
	id = m.Errands[errand]
	switch t := m.task(id); {
	case t != nil && (t.State == messages.Failed && t.pull() == nil || t.State == messages.Cancelled):
		return "", nil
	case t != nil && !t.State.Final():
		return id, t
	}
	return id, nil
}

func (m *Machine) memberTier(name string) messages.Tier {
	return cmp.Or(m.settings.Sources[name].DefaultTier, messages.Team)
}

// checkRepeat refuses work that is in hand, or has been tried often enough.
func (m *Machine) checkRepeat(project string, r *messages.Request) error {
	if id, open := m.inHand(policy.Errand(project, &r.Submission)); open != nil {
		return fmt.Errorf("it is already in flight as task %s, which is %s", id, open.State)
	} else if id != "" && !r.Retry {
		return fmt.Errorf("task %s has published it on a branch that awaits its merge; --retry does it again", id)
	}
	if used := m.Attempts[r.Revision].Used; used >= policy.AttemptLimit && !r.Retry {
		return fmt.Errorf("this request has used its %d attempts on failed checks and rejections; reword it, or send it with --retry", used)
	}
	return nil
}

// admitOwn counts no attempts: the person who asks is watching.
func (m *Machine) admitOwn(source string, r *messages.Request) (*messages.Choice, error) {
	plan := &r.Own.Plan
	switch {
	case source != messages.SourceCLI:
		return nil, errors.New("only an operator's `muster run` may name its own repository and commands")
	case !m.idleOwn(r.Own.Worker):
		return nil, fmt.Errorf("the `muster run` that brought worker %.64q has ended", r.Own.Worker)
	case plan.Agent.Name == "":
		return nil, errors.New("own.plan names no agent")
	}
	r.Tier, r.Revision, r.FanOut = messages.Owner, "", false
	choice := &messages.Choice{Agent: plan.Agent.Name, Model: plan.Model, Preset: r.Preset}
	if plan.Project != nil {
		choice.Project = plan.Project.Name
	}
	return choice, nil
}

func (m *Machine) idleOwn(name string) bool {
	w := m.Workers[name]
	return w.present() && w.Hello.Own && w.offer.Load == 0
}

func (m *Machine) routeOwn(t *task, worker string) {
	m.route(t, policy.Decision{
		Worker: worker, Reason: "muster run brought this worker",
		Placement: messages.Placement{Policy: "own", Basis: messages.ByOwner},
	})
}

// TaskOfKey returns the id of the task that a source submitted under a key.
func (m *Machine) TaskOfKey(source, key string) (string, bool) {
	if key == "" {
		return "", false
	}
	number, ok := m.keys[KeyOf(source, key)]
	if !ok {
		return "", false
	}
	return strconv.FormatUint(number, 10), true
}
