package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

const (
	// maxReadings bounds those that are open or wait to be fetched.
	maxReadings = 1000
	// answerKept is how long a result is kept once nobody asks for it.
	answerKept = time.Minute
)

// Readings has workers read projects, for people and to follow their forges.
// The steps are in the log, but not what they read: a new lead asks again.
type Readings struct {
	*state
	answers map[string]*answer // by the request's id
	tended  time.Time
}

type answer struct {
	messages.ReadResult
	asked time.Time
}

// Ask starts a reading, unless it is under way or done. own is a worker that the caller has brought, if any.
func (r *Readings) Ask(who flow.Caller, request *messages.ReadRequest, own string) error {
	kinds := []messages.StepKind{messages.StepTodo, messages.StepCI, messages.StepIssue, messages.StepPreflight}
	if request == nil || messages.CheckName(request.ID) != nil || !slices.Contains(kinds, request.Kind) {
		return messages.ErrInvalid.Errorf("a reading needs an id, and the kind todo, ci, issue or preflight")
	}
	plan, err := r.settings.ProjectPlan(request.Project)
	if err != nil {
		return messages.ErrNotFound.Errorf("%v", err)
	}
	if err := r.settings.Admits(who.Source, request.Project, who.Tier); err != nil && !who.Operator {
		return messages.ErrRefused.Errorf("%v", err)
	}
	if done := r.answers[request.ID]; done != nil {
		done.asked = r.now
		return nil
	}
	if r.underWay(func(open *messages.ReadRequest) bool { return open.ID == request.ID }) {
		return nil
	}
	if n := len(r.projects.Readings) + len(r.answers); n >= maxReadings {
		return messages.ErrRefused.Errorf("%d readings are under way, which is the limit; try again in a minute", n)
	}
	want := wishFor(r.settings, request.Project, request.Kind)
	if err := r.fleet.checkTaker(want, own); err != nil {
		return err
	}
	r.start(cmp.Or(r.fleet.own(own), r.fleet.taker(want)), *request, plan)
	return nil
}

// Result returns that of a reading which was asked for, or nil while there is none.
// One whose worker went away has none, and starts again with the next Ask.
func (r *Readings) Result(request *messages.ReadRequest) *messages.ReadResult {
	if done := r.answers[request.ID]; done != nil {
		return &done.ReadResult
	}
	return nil
}

func (r *Readings) underWay(match func(*messages.ReadRequest) bool) bool {
	for _, open := range r.projects.Readings {
		if match(&open.Request) {
			return true
		}
	}
	return false
}

func (r *Readings) start(w *Worker, request messages.ReadRequest, plan *messages.Plan) {
	e := messages.Event{Worker: w.Name, Step: r.projects.LastReading + 1, Read: &request}
	e.SetPhase(request.Kind, messages.Assigned)
	r.emit(e)
	r.send(w, lease{reading: r.projects.Readings[e.Step]}, plan)
}

// finish takes the last update of a reading, whose end has been emitted.
func (r *Readings) finish(request *messages.ReadRequest, u *messages.Update) {
	result := messages.ReadResult{Reading: *cmp.Or(u.Reading, &messages.Reading{}), Check: u.Check}
	switch outcome := u.Result.Outcome; {
	case outcome == messages.OutcomeLost, outcome == messages.OutcomeInterrupted, outcome == messages.OutcomeCancelled:
		return
	case outcome != messages.OutcomeOK || u.Result.Fault != "":
		result.Error = cmp.Or(u.Reason, "the reading ended as "+string(outcome))
	case result.Check != nil && judges(result.Check.Status):
		r.emit(baseChecked(request.Project, result.Commit, u.Result.Settings, result.Check))
	}
	if request.Kind == messages.StepFollow {
		r.follower.take(request.Project, &result)
	} else {
		r.answers[request.ID] = &answer{result, r.now}
	}
}

// tend drops the answers that nobody wants, and starts the looks at forges that are due.
func (r *Readings) tend() {
	if r.now.Sub(r.tended).Abs() < followSoonest {
		return
	}
	r.tended = r.now
	maps.DeleteFunc(r.answers, func(_ string, a *answer) bool { return r.now.Sub(a.asked) > answerKept })
	r.follower.tend(r)
}
