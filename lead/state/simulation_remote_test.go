package state_test

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
)

const projectBranch = "main"

// A modelRemote is a git host and its forge. A branch moves only by compare-and-swap, and never back.
type modelRemote struct {
	down     bool
	branches map[string][]string // the commits of each
	commits  map[string]*modelCommit
	pulls    []modelPull // by number, less one
}

type modelCommit struct {
	id       string
	car      messages.Car
	prepared messages.StepID
	ahead    []*modelCommit // of a train, under this one
	refusal  messages.Fault // with refused: whether that is unsure
	refused  bool
}

type modelPull struct {
	branch string
	state  messages.State
}

func newModelRemote() *modelRemote {
	return &modelRemote{branches: map[string][]string{projectBranch: {"root"}}, commits: map[string]*modelCommit{}}
}

func (r *modelRemote) head(branch string) string {
	if commits := r.branches[branch]; len(commits) > 0 {
		return commits[len(commits)-1]
	}
	return ""
}

// change is what others do to the remote.
func (r *modelRemote) change(s *simulation) {
	r.down = !r.down && s.oneIn(5)
	if s.oneIn(2) {
		r.branches[projectBranch] = append(r.branches[projectBranch], s.unique("c"))
	}
	if len(r.pulls) > 0 && s.oneIn(2) {
		if pull := &r.pulls[s.rand.IntN(len(r.pulls))]; pull.state == messages.PROpen {
			pull.state = pick(s, messages.Merged, messages.Closed)
		}
	}
}

// prepare makes the commits of an assignment, and writes nothing to a branch.
func (r *modelRemote) prepare(s *simulation, a *messages.Assignment) *messages.Push {
	push := &messages.Push{Branch: cmp.Or(a.PullBranch, "muster/"+a.Task)}
	switch mode := a.Plan.Project.Publish; {
	case r.find(projectBranch, carsOf(a)[0]) != "":
		push.Branch = projectBranch
	case a.PullBranch != "" || mode == messages.PublishPR:
		push.PullInto = projectBranch
	case mode == messages.PublishPush:
		push.Branch = projectBranch
	}
	push.From = r.head(push.Branch)
	var train []*modelCommit
	for _, car := range carsOf(a) {
		if found := r.find(push.Branch, car); found != "" {
			push.Landings = append(push.Landings, messages.Landing{Task: car.Task, Commit: found})
			continue
		}
		made := &modelCommit{id: s.unique("c"), car: car, prepared: a.StepID, ahead: train}
		made.refused, made.refusal = s.mishap(10), pick(s, "", messages.FaultUnsure)
		push.Commit, r.commits[made.id], train = made.id, made, append(train, made)
		push.Landings = append(push.Landings, messages.Landing{Task: car.Task, Commit: made.id})
	}
	if push.Commit = cmp.Or(push.Commit, push.Landings[0].Commit); len(push.Landings) == 1 {
		push.Landings = nil
	}
	return push
}

// find returns the commit of a branch that has the change, as it may after a push that got no answer.
func (r *modelRemote) find(branch string, car messages.Car) string {
	for _, id := range r.branches[branch] {
		if c := r.commits[id]; c != nil && c.car.Change.Tree == car.Change.Tree {
			return id
		}
	}
	return ""
}

// push returns the last update of a step that pushes.
func (r *modelRemote) push(s *simulation, worker string, a *messages.Assignment) messages.Update {
	push := a.Publication.Push
	commit := r.commits[push.Commit]
	switch {
	case r.down:
		return faulted(messages.OutcomeFailed, messages.FaultSure)
	case slices.Contains(r.branches[push.Branch], push.Commit):
	case r.head(push.Branch) != push.From:
		return endedAs(messages.OutcomeMoved)
	case commit.refused && commit.refusal != "":
		return faulted(messages.OutcomeFailed, commit.refusal)
	case commit.refused:
		return endedAs(messages.OutcomeFailed)
	default:
		for _, c := range append(slices.Clip(commit.ahead), commit) {
			r.branches[push.Branch] = append(r.branches[push.Branch], c.id)
			s.audit.lands(worker, a, c)
		}
	}
	u := endedAs(messages.OutcomeOK)
	u.Published = &messages.Published{Commit: push.Commit, Branch: push.Branch, OwnBranch: push.Branch != projectBranch}
	if n := len(push.Landings); n > 0 {
		u.Published.Commit = push.Landings[n-1].Commit
	}
	if push.PullInto != "" {
		i := slices.IndexFunc(r.pulls, func(pull modelPull) bool { return pull.branch == push.Branch })
		if i < 0 {
			i, r.pulls = len(r.pulls), append(r.pulls, modelPull{push.Branch, messages.PROpen})
		}
		u.Published.Pull = &messages.PullRequest{Number: int64(i + 1), State: messages.PROpen}
	}
	return u
}

// news has the pull requests in a trouble of some kind now and then.
func (r *modelRemote) news(s *simulation, asked *messages.Follow) *messages.News {
	news := &messages.News{}
	for _, pull := range cmp.Or(asked, &messages.Follow{}).Pulls {
		status := &messages.PullStatus{Head: r.head(pull.Branch), Into: projectBranch}
		if s.oneIn(4) {
			status.Failing = []string{"test"}
		}
		if s.oneIn(4) {
			status.Conflicts = []string{"main.go"}
		}
		news.Pulls = append(news.Pulls, messages.PullNews{
			ThreadNews: messages.ThreadNews{Number: pull.Number},
			Task:       pull.Task, Run: pull.Run, State: r.pulls[pull.Number-1].state, Status: status,
		})
	}
	return news
}
