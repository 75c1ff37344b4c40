package state

import (
	"cmp"
	"time"

	"github.com/muster/muster/messages"
)

// A look is the last at one project's forge.
type look struct {
	began, first time.Time
	worker       string // which has kept the forge's answers
	failed       string // why
	threads      map[int64]*thread
}

// A thread is what the looks have found of one issue or pull request.
type thread struct {
	number  int64
	seen    time.Time
	trouble string
	said    messages.Notice
	refused time.Time // when the forge refused to take that
	// task is set once muster comments on a pull request. That goes on to the task's end, which may come after the pull request's.
	task *Task
}

// owed reports whether the comment has yet to say how its task has ended.
func (th *thread) owed() bool {
	return th.task != nil && (!th.task.State().Final() || th.said != th.task.PullNotice(th.number))
}

func (f *follower) lookAt(project string) *look {
	if f.looks[project] == nil {
		f.looks[project] = &look{first: f.now, threads: map[int64]*thread{}}
	}
	return f.looks[project]
}

func (l *look) thread(number int64) *thread {
	if l.threads[number] == nil {
		l.threads[number] = &thread{number: number}
	}
	return l.threads[number]
}

// trouble says what keeps muster from following a task's pull request or issue, if anything does.
func (f *follower) trouble(t *Task) string {
	l := f.looks[t.Choice.Project]
	of := func(what string, number int64) string {
		if why := cmp.Or(cmp.Or(l.threads[number], &thread{}).trouble, l.failed); why != "" {
			return "following its " + what + ": " + why
		}
		return ""
	}
	switch {
	case l == nil:
		return ""
	case t.Pull() != nil:
		return of("pull request", t.Pull().Number)
	case t.Request.Issue != nil:
		return of("issue", t.Request.Issue.Number)
	default:
		return ""
	}
}

// troubles says, for each project that is followed, what failed at the last look. It may be nil.
func (f *follower) troubles() (all map[string]string) {
	for project, l := range f.looks {
		if all == nil {
			all = map[string]string{}
		}
		all[project] = l.failed
	}
	return all
}
