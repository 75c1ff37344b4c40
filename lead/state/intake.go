package state

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// Intake turns submissions into tasks.
type Intake struct {
	*state
	rates    *policy.Rates
	recalled map[uint64]*messages.Task
}

// Submit accepts or refuses a request that was stored at the given time, unless
// its source has used its key before. One that arrives with an error is refused
// for it. One whose text is in a blob has the policy.TextDigest of the whole text
// as its Revision. Submit reports whether a task has that blob now.
func (in *Intake) Submit(source string, request *messages.Request, stored time.Time, err error) (accepted bool) {
	if _, repeat := in.tasks.ofKey(source, request.Key); repeat {
		return false
	}
	e := messages.Event{Type: messages.TaskAccepted, Source: source, Key: request.Key, Request: request}
	if err == nil {
		// By when it was stored: a backlog from the lead's absence is no flood.
		err = in.rates.Take(in.settings, source, request.Sender, stored)
	}
	var footings []messages.Footing
	if err == nil {
		footings, err = in.footings(source, request)
	}
	if err == nil {
		e.Choice, err = in.admit(source, request)
	}
	if err != nil {
		// Keep only what tells the submitter which request it was: the rest may break any limit.
		e.Type, e.Choice, e.Reason = messages.TaskRefused, nil, messages.Head(err.Error(), messages.MaxReason)
		e.Key = messages.Head(e.Key, messages.MaxField)
		e.Request = &messages.Request{Schedule: request.Schedule, Submission: messages.Submission{
			Text: request.Text, Key: e.Key, ReplyTo: request.ReplyTo,
			Channel: messages.Head(request.Channel, messages.MaxField), Sender: messages.Head(request.Sender, messages.MaxField),
		}}
	}
	in.add(e, footings...)
	return err == nil
}

// WouldRefuse returns why Submit would refuse the request, its source's rate aside, or nil. It changes nothing.
func (in *Intake) WouldRefuse(source string, request messages.Request) error {
	_, err := in.admit(source, &request)
	return err
}

// Try says what would become of each submission.
func (in *Intake) Try(source string, submissions []messages.Submission) []messages.Trial {
	trials, origins, branches := make([]messages.Trial, len(submissions)), map[string]bool{}, map[string]bool{}
	for i, s := range submissions {
		choice, err := in.admit(source, &messages.Request{Submission: s})
		if err = cmp.Or(s.Check(), err); err != nil {
			trials[i].Refusal = err.Error()
			continue
		}
		origin := policy.Origin(choice.Project, &s)
		if origins[origin] {
			trials[i].Refusal = "it is named twice"
			continue
		}
		choice.Branch = in.nameBranch(choice.Project, &s, uint64(i), branches)
		trials[i].Choice = *choice
		branches[choice.Branch], origins[origin] = true, origin != ""
	}
	return trials
}

// TaskOfKey returns the id of the task that a source submitted under a key.
func (in *Intake) TaskOfKey(source, key string) (string, bool) {
	if number, known := in.tasks.ofKey(source, key); known {
		return strconv.FormatUint(number, 10), true
	}
	return "", false
}

// add emits the event that makes a task, and tells it how those that it builds on stand.
func (s *state) add(e messages.Event, footings ...messages.Footing) *Task {
	e.Task = strconv.FormatUint(s.tasks.lastID+1, 10)
	if e.Choice != nil {
		e.Choice.Branch = s.nameBranch(e.Choice.Project, &e.Request.Submission, 0, nil)
	}
	s.emit(e)
	t := s.tasks.get(e.Task)
	if t.next.Record != nil {
		s.advance(t)
	}
	for i := range footings {
		s.tell(t, &footings[i])
	}
	return t
}

func (in *Intake) admit(source string, r *messages.Request) (*messages.Choice, error) {
	if r.Own != nil {
		return in.admitOwn(source, r)
	}
	if in.sources.Members[source] {
		member := in.settings.Member(source)
		r.Tier = policy.AtMost(cmp.Or(r.Tier, member.DefaultTier), member.MaxTier)
	}
	choice, err := in.settings.Admit(source, &r.Submission)
	if err = cmp.Or(err, in.checkQueued(source, r.Sender)); err != nil {
		return nil, err
	}
	if source != messages.SourceCLI {
		r.BatchBudget = min(r.BatchBudget, in.settings.Limits.BatchBudget)
	}
	if choice.Project == "" { // it can make no change, so there is nothing to attempt
		r.Revision, r.Item, r.Issue = "", nil, nil
		return &choice, nil
	}
	if r.Issue != nil && in.settings.MayReview(choice.Project, r.Tier) != nil { // what its agent says appears there
		return nil, fmt.Errorf("tier %s may not take up an issue", r.Tier)
	}
	if r.Revision == "" {
		r.Revision = policy.TextDigest(r.Text)
	}
	r.Revision = policy.Revision(choice.Project, &r.Submission, r.Revision)
	return &choice, in.checkRepeat(choice.Project, r)
}

// checkQueued refuses more work from a source or a sender that has enough waiting.
func (s *state) checkQueued(source, sender string) error {
	for _, asker := range policy.Askers(source, sender) {
		if err := s.settings.CheckQueued(asker, s.tasks.queued[asker]); err != nil {
			return err
		}
	}
	return nil
}

// checkRepeat refuses work that is in hand, or has been tried often enough.
func (in *Intake) checkRepeat(project string, r *messages.Request) error {
	if id, open := in.inHand(policy.Origin(project, &r.Submission)); open != nil {
		return fmt.Errorf("it is already in flight as task %s, which is %s", id, open.State())
	} else if id != "" && !r.Retry {
		return fmt.Errorf("task %s has published it on a branch that awaits its merge; --retry does it again", id)
	}
	if used := in.requests.Attempts[r.Revision].Used; used >= policy.AttemptLimit && !r.Retry {
		return fmt.Errorf("this request has used its %d attempts on failed checks and rejections; reword it, or send it with --retry", used)
	}
	return nil
}

// admitOwn takes a task of `muster run`. It counts no attempts: the person who asks is watching.
func (in *Intake) admitOwn(source string, r *messages.Request) (*messages.Choice, error) {
	plan := &r.Own.Plan
	switch {
	case source != messages.SourceCLI:
		return nil, errors.New("only an operator's `muster run` may name its own repository and commands")
	case in.fleet.own(r.Own.Worker) == nil:
		return nil, fmt.Errorf("the `muster run` that brought worker %.64q has ended", r.Own.Worker)
	case plan.Agent.Name == "":
		return nil, errors.New("own.plan names no agent")
	}
	r.Tier, r.Revision, r.FanOut = messages.Owner, "", false
	choice := &messages.Choice{Agent: plan.Agent.Name, Model: plan.Model, Preset: r.Preset}
	if plan.Project != nil {
		choice.Project = plan.Project.Name
	}
	return choice, in.settings.Own(r.Own, r.Preset).CheckCandidates(*choice, r.Candidates)
}
