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
	// A project's forge is looked at after a tenth of the time since its tasks last moved, but no
	// sooner than this, and no later than messages.FollowLatest.
	followSoonest = time.Second
	// followFailed is the least wait after a look that failed.
	followFailed = 10 * time.Second
	// followBytes is about the most that one look is told of pull requests, and again of notices. The rest waits its turn.
	followBytes = 256 << 10
	// sayAgainAfter is the wait after the forge has refused a comment.
	sayAgainAfter = 10 * time.Minute
)

// The follower has workers look at each project's forge, and turns what is new there into
// events. What it keeps itself only saves work: a new lead starts without it.
type follower struct {
	*state
	intake   *Intake
	commands *Commands
	looks    map[string]*look // by project
}

// tend starts a look at each project that is due for one.
func (f *follower) tend(readings *Readings) {
	busy := map[string]bool{}
	for _, open := range f.projects.Readings {
		busy[open.Request.Project] = busy[open.Request.Project] || open.Kind == messages.StepFollow
	}
	for _, project := range slices.Sorted(maps.Keys(f.settings.Projects)) {
		if !f.follows(project) {
			delete(f.looks, project)
			continue
		}
		l, want := f.lookAt(project), wishFor(f.settings, project, messages.StepFollow)
		if busy[project] || f.now.Sub(l.began).Abs() < f.interval(project, l) {
			continue
		}
		if want.prefer = l.worker; l.failed != "" { // another may have the token
			want.after = l.worker
		}
		plan, err := f.settings.ProjectPlan(project)
		if w := f.fleet.taker(want); w == nil {
			l.failed = "no worker that may publish for the project takes work"
		} else if err == nil {
			l.began, l.worker = f.now, w.Name
			readings.start(w, messages.ReadRequest{Kind: messages.StepFollow, Project: project}, plan)
		}
	}
}

// follows reports whether a project's forge has anything to look at, or to be told.
func (f *follower) follows(project string) bool {
	if f.settings.Projects[project].Issues != "" || f.queues.pulls[project] != nil || f.issues[project] != nil {
		return true
	}
	l := f.looks[project]
	return l != nil && slices.ContainsFunc(slices.Collect(maps.Values(l.threads)), (*thread).owed)
}

func (f *follower) interval(project string, l *look) time.Duration {
	quiet := f.now.Sub(l.first)
	for _, t := range f.pullsOf(project) {
		quiet = min(quiet, f.now.Sub(t.Updated))
	}
	for _, issue := range f.issues[project] {
		quiet = min(quiet, f.now.Sub(issue.Updated))
	}
	if l.failed != "" {
		quiet = max(quiet, 10*followFailed)
	}
	return min(max(quiet/10, followSoonest), messages.FollowLatest)
}

func (s *state) pullsOf(project string) []*Task {
	if q := s.queues.pulls[project]; q != nil {
		return q.Items()
	}
	return nil
}

// follow returns what a look at a project is to cover.
func (f *follower) follow(project string) *messages.Follow {
	l, pulls := f.lookAt(project), f.pullsOf(project)
	follow := &messages.Follow{Label: f.settings.Projects[project].Issues}
	kept, room := map[int64]bool{}, followBytes
	// say returns a notice that is due, and has room.
	say := func(number int64, notice messages.Notice) *messages.Notice {
		th := l.thread(number)
		if room < 0 || notice.Task == "" || notice == th.said && (th.refused.IsZero() || f.now.Sub(th.refused) < sayAgainAfter) {
			return nil
		}
		room -= len(notice.Words) + messages.MaxReason
		return &notice
	}
	for _, number := range slices.Sorted(maps.Keys(f.issues[project])) {
		issue := f.issues[project][number]
		kept[number] = true
		follow.Issues = append(follow.Issues, messages.FollowedIssue{
			Thread:    messages.Thread{Number: number, Heard: issue.Heard, Say: say(number, issue.Notice)},
			Labelling: issue.Labelling, Deaf: f.openTask(issue) == nil && issue.Last == nil,
		})
	}
	slices.SortStableFunc(pulls, func(a, b *Task) int {
		return l.thread(a.Pull().Number).seen.Compare(l.thread(b.Pull().Number).seen)
	})
	size := 0
	for _, t := range pulls {
		p := t.FollowedPull()
		kept[p.Number] = true
		if size += len(messages.Encode(&p)); size > followBytes {
			continue
		}
		if t.Following.Told {
			l.thread(p.Number).task, p.Say = t, say(p.Number, t.PullNotice(p.Number))
		}
		follow.Pulls = append(follow.Pulls, p)
	}
	for _, number := range slices.Sorted(maps.Keys(l.threads)) {
		if th := l.threads[number]; !kept[number] && th.owed() {
			kept[number] = true
			if notice := say(number, th.task.PullNotice(number)); notice != nil {
				follow.Left = append(follow.Left, messages.Thread{Number: number, Say: notice})
			}
		}
	}
	maps.DeleteFunc(l.threads, func(number int64, _ *thread) bool { return !kept[number] })
	return follow
}

// take takes the result of a look. Pull requests come first, since a merge closes its issue.
func (f *follower) take(project string, result *messages.ReadResult) {
	l, news := f.lookAt(project), cmp.Or(result.News, &messages.News{})
	l.failed = messages.Head(cmp.Or(result.Error, news.Trouble), messages.MaxReason)
	unmerged := map[string]bool{}
	for i := range news.Pulls {
		p := &news.Pulls[i]
		t := f.tasks.get(p.Task)
		if t == nil || t.Choice.Project != project || t.State().Final() || t.Pull() == nil || t.Pull().Number != p.Number {
			continue
		}
		f.note(l, &p.ThreadNews)
		p.Status = p.Status.Bounded()
		for _, e := range flow.PullEvents(&t.Task, f.settingsOf(t), p) {
			f.emitFor(t, e)
		}
		// Before the flow has its turn: a review that names muster is a person's rework, and uses no round.
		if unmerged[t.ID] = p.State == messages.PROpen; unmerged[t.ID] {
			f.hear(l, &p.ThreadNews, func(who flow.Caller, c *messages.Command) error {
				c.Task = t.ID
				return f.commands.Do(who, c)
			})
		}
		f.advance(t)
	}
	for i := range news.Left {
		f.note(l, &news.Left[i])
	}
	for i := range news.Issues {
		if issue := f.issues[project][news.Issues[i].Number]; issue != nil {
			f.note(l, &news.Issues[i].ThreadNews)
			f.takeIssue(l, issue, &news.Issues[i], unmerged[issue.Task])
		}
	}
	for i := range news.Offers {
		f.takeOffer(project, &news.Offers[i])
	}
}

func (f *follower) note(l *look, news *messages.ThreadNews) {
	th := l.thread(news.Number)
	if news.Said != nil {
		if th.said, th.refused = *news.Said, (time.Time{}); news.Trouble != "" {
			th.refused = f.now
		}
	}
	if th.seen = f.now; news.Trouble != "" || th.refused.IsZero() {
		th.trouble = messages.Head(news.Trouble, messages.MaxReason)
	}
}

// hear passes on each mention as a reply. One that is refused comes again with the next look.
func (f *follower) hear(l *look, news *messages.ThreadNews, reply func(flow.Caller, *messages.Command) error) {
	for _, m := range news.Mentions {
		by := messages.Head(m.By, messages.MaxField)
		who := flow.Caller{
			Name: messages.OnForge + by, Source: messages.SourceForge, Sender: by, Tier: messages.Team, Reviews: true,
		}
		if err := reply(who, &messages.Command{Verb: messages.Rework, Feedback: m.Text, Key: m.Key}); err != nil {
			l.thread(news.Number).trouble = "a comment of " + by + " waits: " + err.Error()
			return
		}
	}
}
