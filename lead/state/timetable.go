package state

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/lead/source"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// A schedule whose project cannot be read has it read again, so many times, before it goes without.
const (
	readAgainAfter = time.Minute
	readTries      = 30
)

// Schedules is how far each schedule has come, by name.
type Schedules map[string]*Schedule

// A Schedule is what the log says of one.
type Schedule struct {
	Times string    `json:"times"`
	Last  time.Time `json:"last"`            // all of its times up to this are dealt with
	Tasks []string  `json:"tasks,omitempty"` // that it made last

	next   time.Time // after Last, once that has been worked out
	tries  int       // to read its projects for that time
	failed time.Time // when the last of them did
}

func (all Schedules) fold(e *messages.Event) {
	switch {
	case e.Digest == "":
		delete(all, e.About)
	case e.Type == messages.ScheduleFired:
		all[e.About] = &Schedule{Times: e.Digest, Last: e.Time}
	default:
		all[e.About] = &Schedule{Times: e.Digest, Last: e.Time, Tasks: cmp.Or(all[e.About], &Schedule{}).Tasks}
	}
}

func (all Schedules) accept(t *Task) {
	if made := all[t.Request.Schedule]; made != nil {
		made.Tasks = append(made.Tasks, t.ID)
	}
}

// The timetable fires schedules. A time and its tasks go into one commit, so no lead fires it again.
type timetable struct {
	*state
	intake   *Intake
	readings *Readings
	looked   time.Time
}

func (tt *timetable) tend() {
	if len(tt.schedules)+len(tt.settings.Schedules) == 0 || tt.now.Sub(tt.looked).Abs() < time.Second {
		return
	}
	tt.looked = tt.now
	for _, name := range slices.Sorted(maps.Keys(tt.schedules)) {
		if _, kept := tt.settings.Schedules[name]; !kept {
			tt.emit(messages.Event{Type: messages.ScheduleSet, About: name, Reason: "it is removed"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tt.settings.Schedules)) {
		tt.tendOne(name, new(tt.settings.Schedules[name]))
	}
}

func (tt *timetable) tendOne(name string, s *policy.Schedule) {
	note := func(what messages.EventType, why string) {
		tt.emit(messages.Event{Type: what, About: name, Digest: s.Times.String(), Reason: messages.Head(why, messages.MaxReason)})
	}
	known := tt.schedules[name]
	if known == nil || known.Times != s.Times.String() || known.Last.Sub(tt.now) > 24*time.Hour { // a clock was wrong
		note(messages.ScheduleSet, "its next time is "+s.Times.After(tt.now).UTC().Format(time.RFC3339))
		return
	}
	if known.next.IsZero() {
		known.next = s.Times.After(known.Last)
	}
	if known.next.IsZero() || known.next.After(tt.now) {
		return
	}
	for _, id := range known.Tasks {
		if t := tt.tasks.get(id); t != nil && !t.State().Final() {
			note(messages.ScheduleSkipped, fmt.Sprintf("task %s, of its last time, is still open: it is %s", id, t.State()))
			return
		}
	}
	readings, read := tt.read(name, s, known)
	if !read {
		return
	}
	tasks, remarks := tt.pick(name, s, known.next, readings)
	note(messages.ScheduleFired, remarks)
	for _, task := range tasks {
		request := &messages.Request{Submission: task, Schedule: name}
		tt.intake.Submit(messages.SourceCLI, request, tt.now, nil)
	}
}

// read has the projects of a schedule's targets read, and reports whether it is done.
func (tt *timetable) read(name string, s *policy.Schedule, known *Schedule) (_ source.Readings, done bool) {
	if tt.now.Sub(known.failed).Abs() < readAgainAfter {
		return nil, false
	}
	readings, done, failed := source.Readings{}, true, false
	for _, need := range source.Needs(s.Dispatch) {
		id := sha256.Sum256(fmt.Append(nil, name, known.next.Unix(), known.tries, need))
		request := new(need.Request())
		request.ID = fmt.Sprintf("%x", id[:16])
		_ = tt.readings.Ask(flow.Operator(name), request, "") // it fails for want of a worker, so ask until one comes
		result := tt.readings.Result(request)
		readings[need], done, failed = result, done && result != nil, failed || result != nil && result.Error != ""
	}
	if done && failed && known.tries < readTries {
		known.tries, known.failed = known.tries+1, tt.now
		return nil, false
	}
	return readings, done
}

// pick returns a schedule's tasks for one time, and says what it has passed over.
func (tt *timetable) pick(
	name string, s *policy.Schedule, due time.Time, readings source.Readings,
) (tasks []messages.Submission, remarks string) {
	if len(s.Dispatch) == 0 {
		return []messages.Submission{s.Complete(name, s.Submission, due, 0)}, ""
	}
	n := 0
	complete := func(task *messages.Submission) error {
		if *task, n = s.Complete(name, *task, due, n), n+1; len(task.Text) > messages.MaxMadeText {
			return errors.New("its text is too long for a schedule; dispatch it by hand")
		}
		return nil
	}
	// It fails only when its context ends.
	found, _ := source.Select(context.Background(), trier{tt.intake},
		source.Request{Targets: s.Dispatch, Readings: readings, Complete: complete})
	for _, pick := range found.Picks {
		tasks = append(tasks, pick.Submission)
	}
	for _, problem := range found.Problems {
		found.Notes = append(found.Notes, problem.Error())
	}
	return tasks, strings.Join(found.Notes, " ")
}

// A trier is the source.Lead within the lead.
type trier struct{ intake *Intake }

func (t trier) Try(_ context.Context, submissions []messages.Submission) ([]messages.Trial, error) {
	return t.intake.Try(messages.SourceCLI, submissions), nil
}
