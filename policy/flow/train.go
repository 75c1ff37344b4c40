package flow

import (
	"cmp"
	"iter"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// With `publish: push`, the tasks that are being published to one branch stand in a line, and land in trains.
//
// A train is no thing of its own. It is the prepare step of its last task, with others' commits ahead
// of that task's, and then that task's push. So each start of the line has a task that can try it,
// and what was learned is in the tasks' histories. A task that leaves the line voids all that it was part of.
const (
	maxCars = 256
	// maxCarBytes keeps a train's assignment within one message.
	maxCarBytes = 600 << 10
	// maxPassedOver bounds the tasks that are looked at and cannot join a train.
	maxPassedOver = 4 * maxCars
)

// ByTrain reports whether the task's publication goes to its project's own branch.
func (t *Task) ByTrain(s *policy.Settings) bool {
	return t.Goal.Aim == Publish && t.goesToProjectBranch(s)
}

// A Departure is what comes next for a line. At most one part is set.
type Departure struct {
	Push    []*Task   // this train has passed
	Prepare [][]*Task // these are to be tried, side by side
	Broken  []string  // with Prepare: the tests that a longer train broke
	Culprit *Task     // it broke the check, on just what has landed since
}

// NextTrain says what to do with a line of which no step is open. width is how many trains can be
// checked at once. landed says whether a task that has left the line was published, if that is known.
func NextTrain(
	line iter.Seq[*Task], s *policy.Settings, width int, landed func(id string) (is, known bool),
) Departure {
	cars := couple(line)
	if len(cars) == 0 {
		return Departure{}
	}
	settings := messages.DigestOf(s.Sharing(cars[0].Choice.Project))
	for n := len(cars); n > 0; n-- {
		if last, gone, fits := tried(cars[:n], settings); fits && len(gone) == 0 && last.Push != nil {
			return Departure{Push: cars[:n]}
		}
	}
	for n := 1; n <= len(cars); n++ {
		last, gone, fits := tried(cars[:n], settings)
		if !fits || !cars[n-1].failedAsTrain(last) {
			continue
		}
		void, sure := false, last.Check != nil && last.Check.Status != messages.Unable
		for _, seat := range gone {
			is, known := landed(seat.Task)
			void, sure = void || known && !is, sure && is
		}
		if void {
			continue
		} else if n == 1 && sure {
			return Departure{Culprit: cars[0]}
		}
		return halve(cars[:n], last, width)
	}
	return Departure{Prepare: [][]*Task{cars}}
}

// halve tries shorter trains than one that has failed, evenly spaced. A last suspect is tried alone.
func halve(suspects []*Task, failed *Step, width int) (d Departure) {
	if failed.Check != nil && failed.Check.Tests != nil && !failed.Check.Tests.Alone {
		d.Broken = failed.Check.Tests.Broken
	}
	width = max(1, min(width, len(suspects)-1))
	for i := 1; i <= width; i++ {
		d.Prepare = append(d.Prepare, suspects[:max(1, len(suspects)*i/(width+1))])
	}
	return d
}

// couple returns the longest train that the line has.
func couple(line iter.Seq[*Task]) (cars []*Task) {
	aboard, size, passedOver := map[string]bool{}, 0, 0
	for t := range line {
		behind := t.Ground.Stands[messages.StandLanding] == 0 ||
			!slices.ContainsFunc(t.Ground.Footings, func(f messages.Footing) bool {
				return f.Stand == messages.StandLanding && !aboard[f.Task]
			})
		// Only a task's own step looks whether the branches that it builds on have been merged.
		alone := t.Goal.Alone || t.Change().verify().Blind() || t.Ground.Stands[messages.StandPublished] > 0
		switch {
		case behind && alone && len(cars) == 0:
			return []*Task{t}
		case behind && !alone:
			if size += t.carBytes(); len(cars) == maxCars || size > maxCarBytes {
				return cars
			}
			cars, aboard[t.ID] = append(cars, t), true
		default:
			if passedOver++; passedOver > maxPassedOver && len(cars) > 0 {
				return cars
			}
		}
	}
	return cars
}

// tried returns the prepare step that the train's last task has just had, and reports whether it
// was of this train and under today's settings, but for some that were ahead of it and are gone.
func tried(train []*Task, settings string) (last *Step, gone []messages.Seat, fits bool) {
	n := len(train) - 1
	last = train[n].lastTry()
	if last == nil || last.Kind != messages.StepPrepare || cmp.Or(last.Settings, settings) != settings {
		return nil, nil, false
	}
	ahead := last.Train.Ahead
	if len(ahead) < n {
		return nil, nil, false
	}
	gone, still := ahead[:len(ahead)-n], ahead[len(ahead)-n:]
	return last, gone, slices.EqualFunc(still, train[:n], func(seat messages.Seat, t *Task) bool { return seat == t.Seat() })
}

// failedAsTrain reports whether a prepare step with others ahead has failed for good.
func (t *Task) failedAsTrain(last *Step) bool {
	return len(last.Train.Ahead) > 0 && last.Push == nil && !last.Misfits && (!last.cutShort() || t.hopeless() != "")
}

// Seat returns what names the task's publication in a train.
func (t *Task) Seat() messages.Seat {
	return messages.Seat{Task: t.ID, Ticket: t.Goal.Ticket, Tree: cmp.Or(t.Change(), &Change{}).Tree}
}

// maxCarText is enough of a request for the subject of its commit.
const maxCarText = 1 << 10

// Car returns what a worker needs for the commit of a task that is in a line.
func (t *Task) Car() messages.Car {
	c := t.Change()
	car := messages.Car{Task: t.ID, Project: t.Choice.Project, Change: c.Change, Publication: *t.publication(&Step{}, c)}
	car.Change.Stat, car.Change.Flags = messages.Stat{}, nil
	p := &car.Publication
	p.Text, p.Answer, p.Flags = messages.Head(p.Text, maxCarText), "", nil
	p.Verify = messages.Verify{Status: p.Verify.Status}
	if tests := c.tests(); p.Verify.Status == messages.CheckFailed {
		p.Verify.Tests = &messages.Tests{Counts: tests.Counts, Broken: tests.Broken, NoWorse: tests.NoWorse}
	}
	return car
}

// carBytes is about the most that the task's Car takes.
func (t *Task) carBytes() int {
	const fixed, escaped = 1200, 2
	c := t.Change()
	texts := min(len(t.Request.Text), maxCarText) + len(c.Changelog) + len(c.CommitMessage)
	if item := t.Request.Item; item != nil {
		texts += len(item.Title)
	}
	return fixed + escaped*texts + len(c.tests().Broken)*messages.MaxTestName
}

// Ahead returns the other tasks that the task's latest prepare step, and so its push, was about.
func (t *Task) Ahead() []messages.Seat {
	return cmp.Or(t.latest(func(s *Step) bool { return s.Kind == messages.StepPrepare }), &Step{}).Train.Ahead
}

// Arrival returns what the end of a train's push means for the task at that place, of which its own is the last.
// It is false while the remote has not answered, and for the task's own if its flow goes on by itself.
func (t *Task) Arrival(place int) (messages.Event, bool) {
	push, own := t.lastTry(), place == len(t.Ahead())
	switch {
	case t.Pushing(), own && (push.Outcome == messages.OutcomeOK || push.Outcome == messages.OutcomeMoved):
		return messages.Event{}, false
	case push.Outcome == messages.OutcomeOK:
		at := *push.Published
		at.Commit = t.lastTryOf(messages.StepPrepare).Push.Landings[place].Commit
		return messages.Event{Type: messages.PublishFinished, Published: &at}, true
	case push.Outcome == messages.OutcomeMoved:
		return Missed("the branch has moved", messages.Decision{}), true
	default: // the remote has refused one of the commits, or all
		return Missed(push.Reason, messages.Decision{Alone: true}), true
	}
}

// Missed returns the event by which a task is back in its line.
func Missed(why string, d messages.Decision) messages.Event {
	return messages.Event{Type: messages.TrainMissed, Reason: why, Decision: &d}
}

// miss puts the task back in its line. What it has tried no longer counts if it is to go alone, or its push is given up.
func (t *Task) miss(d *messages.Decision) {
	t.Goal.With, t.Goal.Alone, t.Unanswered = "", t.Goal.Alone || d.Alone, t.Unanswered || d.Unanswered
	if d.Alone || d.Unanswered {
		t.pursue(t.Goal)
	}
}

// Blame returns the event that sends a culprit back.
func Blame(t *Task) messages.Event {
	e := notPublished(t, t.lastTry().Reason)
	e.Decision.Stale = true
	return e
}

// rebuff tells the next run of a check that the change did not pass on the branch.
func (t *Task) rebuff(e *messages.Event) {
	if e.Decision == nil || !e.Decision.Stale {
		return
	}
	t.Change().Stale = true
	if e.Check == nil {
		return
	}
	t.noteAnswer()
	failed := Change{Verdict: &Verdict{Check: *e.Check}}
	text := messages.Head("It was not published: "+e.Reason+"\n"+failed.problems(), messages.MaxFeedback)
	note := Note{Note: messages.Note{Kind: messages.NoteFailedCheck, Time: e.Time, Text: text}}
	if last := len(t.Notes) - 1; last >= 0 && t.Notes[last].Kind == note.Kind && !t.Notes[last].Done {
		t.Notes[last] = note
	} else {
		t.Notes = append(t.Notes, note)
	}
}
