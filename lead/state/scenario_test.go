package state_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestScenarios runs testdata/*.txt, which tell of several tasks. A line that starts with "$ " is a
// command. The lines after it are its output, but for blank ones and # comments: what became
// of the tasks, and after ">" each step that a worker is given.
//
//	fleet SLOTS YAML         a new fleet, with one worker that has so many slots
//	submit [KEY=VALUE...]    a task, with after=ID,ID or project=NAME
//	ready N                  so many tasks, each with a green change
//	end ID [WORD...]         its open step ends, and a run's check too; see (*scenario).ending
//	VERB ID... [WORD...]     a person's command, with "publish" or "force"
//	wait                     a second passes
//	archive                  the final tasks leave memory
//	follow ID                a reply to one of those
//	show ID...
//
// The lead restarts from a snapshot before each.
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scenarios")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s, lines := &scenario{t: t}, strings.Split(string(want), "\n")
			for _, line := range lines {
				if command, is := strings.CutPrefix(line, "$ "); is {
					s.say("%s", line)
					s.play(strings.Fields(command))
				} else if line == "" || line[0] == '#' {
					s.say("%s", line)
				}
			}
			if *update {
				s.must(os.WriteFile(path, []byte(strings.Join(s.out, "\n")), 0o600))
				return
			}
			for i, line := range lines {
				if i >= len(s.out) || s.out[i] != line {
					t.Fatalf("%s:%d:\n got %q\nwant %q", path, i+1, s.out[i:min(i+1, len(s.out))], line)
				}
			}
		})
	}
}

type scenario struct {
	*rig
	t        *testing.T
	given    map[string]messages.Assignment // the latest, by task
	archived map[string]*messages.Task
	out      []string
}

func (s *scenario) say(format string, args ...any) {
	s.out = append(s.out, fmt.Sprintf(format, args...))
}

func (s *scenario) play(words []string) {
	if s.rig != nil {
		s.restart(s.snapshot(s.Machine))
		s.Configure(s.settings, "")
	}
	switch verb, args := words[0], words[1:]; verb {
	case "fleet":
		s.rig, s.given, s.archived = newRig(s.t, strings.Join(args[1:], " ")), map[string]messages.Assignment{}, map[string]*messages.Task{}
		s.sessions["w1"] = "first"
		s.must(s.Leases.Report("w1", &messages.Report{Session: "first", Hello: s.hello("w1", number(args[0]))}))
	case "submit":
		s.submitWith(args)
	case "ready":
		said := len(s.out)
		for range number(args[0]) {
			s.submitWith(nil)
			s.settle()
			s.endStep(fmt.Sprint(s.lastID()), nil)
			s.settle()
		}
		s.out = s.out[:said]
	case "end":
		s.endStep(args[0], args[1:])
	case "follow":
		s.followUp(args[0])
	case "wait":
		s.pass(time.Second)
	case "archive":
		for _, task := range s.Archive.AppendFinished(nil, 100) {
			s.archived[task.ID] = &task
		}
		s.Archive.Forget(func(uint64) bool { return true })
	case "show":
		for _, id := range args {
			task := s.show(id)
			s.say("%s", strings.TrimSuffix(fmt.Sprintf("%s is %s %v: %s", id, task.State, task.Actions, task.Reason), ": "))
		}
	default:
		s.command(messages.Verb(verb), args)
	}
	s.settle()
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (s *scenario) submitWith(args []string) {
	sub := messages.Submission{Text: fmt.Sprint("task ", s.lastID()+1)}
	for _, arg := range args {
		if key, value, _ := strings.Cut(arg, "="); key == "after" {
			sub.After = strings.Split(value, ",")
		} else {
			sub.Project = value
		}
	}
	s.recall(sub.After)
	s.Intake.Submit(messages.SourceCLI, &messages.Request{Submission: sub}, s.now, nil)
}

func (s *scenario) recall(after []string) {
	s.must(s.Intake.Recall(messages.SourceCLI, after, func(numbers []uint64) (tasks []*messages.Task, _ error) {
		for _, n := range numbers {
			tasks = append(tasks, s.archived[fmt.Sprint(n)])
		}
		return tasks, nil
	}))
}

func (s *scenario) followUp(id string) {
	old := s.archived[id]
	s.recall(state.BuildsOn(old))
	_, err := s.Intake.FollowUp(flow.Operator("ann"), old, &messages.Command{Feedback: "more"})
	s.must(err)
}

func (s *scenario) command(verb messages.Verb, args []string) {
	c := &messages.Command{
		Verb: verb, Feedback: "again", Publish: slices.Contains(args, "publish"), Force: slices.Contains(args, "force"),
	}
	for _, c.Task = range slices.DeleteFunc(args, func(word string) bool { return number(word) == 0 }) {
		if err := s.Commands.Do(flow.Operator("ann"), c); err != nil {
			s.say("refused: %v", err)
		}
	}
}

var told = []messages.EventType{
	messages.TaskRefused, messages.TaskReady, messages.TaskDone, messages.TaskFailed, messages.VerifyRequested,
	messages.PublishFinished, messages.PublishFailed, messages.TrainMissed,
}

// settle commits, and says what came of it.
func (s *scenario) settle() {
	out := s.commit()
	for _, e := range out.Events {
		if e.Type == messages.PublishFinished {
			e.Reason = "as " + e.Commit
		}
		if slices.Contains(told, e.Type) {
			s.say("%s", strings.TrimSuffix(fmt.Sprintf("%s %s: %s", e.Task, e.Type, e.Reason), ": "))
		}
	}
	for _, a := range cmp.Or(out.Orders["w1"], &messages.Orders{}).Assign {
		if s.given[a.Task] = *a; a.Task != "" {
			s.say("> %s", describe(a))
		}
	}
}

// cars returns the tasks whose commits a step is about.
func cars(a *messages.Assignment) (ids []string) {
	switch p := a.Publication; {
	case p != nil && p.Push != nil && len(p.Push.Landings) > 0:
		for _, l := range p.Push.Landings {
			ids = append(ids, l.Task)
		}
		return ids
	case p != nil && p.Train != nil:
		for _, car := range p.Train.Ahead {
			ids = append(ids, car.Task)
		}
	}
	return append(ids, a.Task)
}

func describe(a *messages.Assignment) string {
	text := fmt.Sprint(a.Kind, " ", strings.Join(cars(a), " "))
	if a.Move {
		text += ", moved"
	}
	for _, f := range a.Ground.Footings {
		if a.Kind.TakesSlot() || f.Stand == messages.StandPublished {
			text += fmt.Sprintf(", on %s of task %s", f.Change.Tree, f.Task)
		}
	}
	if p := a.Publication; p != nil && p.Train != nil && len(p.Train.Broken) > 0 {
		text += fmt.Sprint(", watching ", p.Train.Broken)
	}
	for _, note := range a.Notes {
		text += fmt.Sprintf(", with %s %q", note.Kind, note.Text)
	}
	return text
}

func (s *scenario) endStep(id string, words []string) {
	a := s.given[id]
	updates := []messages.Update{s.ending(&a, words)}
	if updates[0].Result.Checking {
		a.Kind, a.Move = messages.StepCheck, false
		updates = append(updates, s.ending(&a, words))
	}
	s.must(s.Leases.Report("w1", &messages.Report{Session: "first", Updates: updates}))
}

// ending reads an outcome, "fault", "conflict", "nothing" for a run with no change, patch=NAME, misfits=ID,ID,
// "pull", and for a check that fails "red" or broke=TEST.
func (s *scenario) ending(a *messages.Assignment, words []string) messages.Update {
	u := endedAs(messages.OutcomeOK)
	u.StepID, u.Kind, u.Phase = a.StepID, a.Kind, messages.Finished
	r, check := u.Result, &messages.Check{Command: "test", Status: messages.Passed}
	change := &messages.Change{Base: "base", Tree: fmt.Sprintf("t%s.%d", a.Task, a.Step), Run: a.Run, On: a.Ground.Version}
	change.PatchSum = messages.SumOf([]byte(change.Tree))
	at := &messages.Published{Commit: "c" + a.Task, OwnBranch: a.Plan.Project.Publish == messages.PublishBranch}
	for _, word := range words {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "fault":
			r.Outcome, r.Fault, u.Reason = messages.OutcomeFailed, messages.FaultSure, "the remote is away"
		case "conflict":
			r.Outcome, r.Stale, u.Reason = messages.OutcomeFailed, true, "it conflicts"
		case "misfits":
			r.Outcome, r.Misfits = messages.OutcomeFailed, strings.Split(value, ",")
		case "nothing":
			change = nil
		case "patch":
			change.PatchSum = messages.SumOf([]byte(value))
		case "pull":
			at.Pull = &messages.PullRequest{Number: int64(number(a.Task)), State: messages.PROpen}
		case "broke":
			check.Tests = &messages.Tests{Counts: messages.TestCounts{Failed: 1, Broken: 1}, Broken: []string{value}}
			fallthrough
		case "red":
			if check.Status = messages.CheckFailed; a.Kind == messages.StepPrepare {
				r.Outcome, r.Stale, u.Reason = messages.OutcomeFailed, true, strings.TrimSpace("it breaks the check "+value)
			}
		default:
			r.Outcome, u.Reason = messages.Outcome(word), "it ended as "+word
		}
	}
	r.Settings = a.Plan.Project.CheckDigest()
	switch a.Kind {
	case messages.StepRun:
		r.Change, r.Checking = change, change != nil
	case messages.StepCheck:
		if u.Check = check; a.Move {
			r.Change, change.MovedBy = change, a.Step
		}
	case messages.StepPrepare:
		u.Check, u.Push, r.Settings = check, &messages.Push{}, settingsOf(a)
		for _, id := range cars(a) {
			u.Push.Landings = append(u.Push.Landings, messages.Landing{Task: id, Commit: "c" + id})
		}
	case messages.StepPush:
		u.Published = at
	}
	return u
}

// settingsOf returns the Settings of the result of a prepare step.
func settingsOf(a *messages.Assignment) string {
	if train := a.Publication.Train; train != nil {
		return messages.DigestOf(train.Projects)
	}
	return a.Plan.Project.Digest()
}
