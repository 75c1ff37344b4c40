package web

import (
	"crypto/rand"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// taskPages are a task's page and its parts.
type taskPages struct{ changes changes }

type taskView struct {
	*messages.Task
	Talk     []remark
	Under    []footing
	Diffs    diffs
	Logs     []logView // newest first
	Timeline timeline
	Draft    string // a reply that is not sent yet
	Nonce    string
	// Secrets says that the person may give setup's secrets to a recheck, and that it may need them.
	Secrets bool
}

func (p *taskPages) page(v *visit) (page, error) {
	task, err := v.task()
	if err != nil {
		return page{}, err
	}
	if v.Header.Get(headerSeen) == versionOf(task) {
		return unchanged, nil
	}
	return p.render(v, task, "")
}

// render takes the diff and the buttons' tree from one view of the task, so that they agree.
func (p *taskPages) render(v *visit, task *messages.Task, draft string) (_ page, err error) {
	view := taskView{
		Task: task, Talk: talkOf(task), Under: footingsOf(v, task), Logs: logsOf(task), Draft: draft, Nonce: rand.Text(),
	}
	if view.Timeline, err = timelineOf(v, task, 0); err != nil {
		return page{}, err
	}
	if view.Diffs, err = p.changes.diffs(v, task); err != nil {
		return page{}, err
	}
	view.Secrets = task.Verify.Status == messages.Unable && task.SetupFailure != "" && isOwner(v)
	return page{template: "task", Title: "Task " + task.ID, Tab: "tasks", Version: versionOf(task), Data: view}, nil
}

func isOwner(v *visit) bool {
	who := v.client.Identity()
	var fleet policy.View
	return who.Role == messages.RoleOperator ||
		v.client.Routing(v.Context(), &fleet) == nil && fleet.Sources[who.Name].MaxTier == messages.Owner
}

// Offers reports whether a button for the verb would work. Work on a task of `muster run`
// needs the worker that only a command brings, unless that command is still running.
func (t taskView) Offers(verb messages.Verb) bool {
	needsWorker := verb == messages.CheckAgain || verb == messages.Publish || verb == messages.Rework && !t.Working()
	followsUp := verb == messages.Rework && t.State.Final() && len(t.Copies) == 0
	return (t.May(verb) || followsUp) && (t.Own == nil || !needsWorker)
}

// Working reports whether the agent's part is still to end.
func (t taskView) Working() bool { return working(t.Task) }

// Current returns the number of the run whose change is the task's, or 0.
func (t taskView) Current() int { return currentRun(t.Task) }

// Superseded reports whether the change and its verdict are from before the work that is under way.
func (t taskView) Superseded() bool {
	return t.Current() > 0 && (t.State == messages.Queued || t.State == messages.Running && t.Current() < t.Runs)
}

// A testList names some of the tests of one kind.
type testList struct {
	Title, Tone string
	Count       int
	Tests       []messages.Failure // only a broken one may have output
}

// TestLists returns the kinds of test that the verdict has, the worst first.
func (t taskView) TestLists() (lists []testList) {
	tests := t.Verify.Tests
	if tests == nil {
		return nil
	}
	add := func(title, tone string, count int, names []string, failures ...messages.Failure) {
		list := testList{title, tone, count, slices.Clone(failures)}
		for _, name := range names {
			if !slices.ContainsFunc(failures, func(f messages.Failure) bool { return f.Name == name }) {
				list.Tests = append(list.Tests, messages.Failure{Name: name})
			}
		}
		if list.Tests = head(list.Tests, count); count > 0 {
			lists = append(lists, list)
		}
	}
	n := tests.Counts
	add("broken", "bad", n.Broken, tests.Broken, tests.Failures...)
	add("gone", "bad", n.Gone, tests.Gone)
	add("flaky", "warn", n.Flaky, tests.Flaky)
	add("failing as on the base", "warn", n.Failing, tests.Failing)
	add("fixed", "good", n.Fixed, tests.Fixed)
	add("added", "good", n.Added, tests.Added)
	return lists
}

// A rival is a candidate, with its latest run and that run's diff, if it has them.
type rival struct {
	messages.Candidate
	Made *messages.Run
	Pane *pane
}

// Rivals returns the task's candidates.
func (t taskView) Rivals() (rivals []rival) {
	for _, c := range t.Candidates {
		r := rival{Candidate: c, Pane: t.Diffs.Beside[c.Run]}
		if i := slices.IndexFunc(t.History, func(run messages.Run) bool { return run.Number == c.Run }); i >= 0 {
			r.Made = &t.History[i]
		}
		rivals = append(rivals, r)
	}
	return rivals
}
