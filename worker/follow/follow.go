// Package follow looks at a project's issues and pull requests for the lead. It reports how they
// stand, keeps muster's comments there current, and mends conflicts in muster's own records.
package follow

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/publish"
)

const (
	// atOnce is how many issues or pull requests one look reads at a time.
	atOnce = 4
	// maxTexts is about the most bytes of people's words that one look brings. The next brings the rest.
	maxTexts = 256 << 10
	// maxIssueText leaves a task's text within messages.MaxMadeText.
	maxIssueText = 96 << 10
	// pullTopic marks muster's comment on a pull request.
	pullTopic = "pull request"
)

// A look is one at a project.
type look struct {
	*project
	repo Repository

	away atomic.Pointer[error] // the forge is down or limits the rate, so it is asked no more
	mu   sync.Mutex
	room int // for texts
}

// Look returns the news of a project. It fails only if the project names no forge.
func (all *Projects) Look(
	ctx context.Context, remote publish.Remote, repo Repository, follow *messages.Follow,
) (*messages.News, error) {
	p, err := all.of(remote)
	if err != nil {
		return nil, err
	}
	p.turn.Lock() // a look that the lead gave up on may still be ending
	defer p.turn.Unlock()
	defer p.save()
	l, news := &look{project: p, repo: repo, room: maxTexts}, &messages.News{}
	// Issues first: if a merge has closed one, the merge is then seen too.
	err = l.issues(ctx, remote.Project.Name, follow, news)
	if len(follow.Pulls) > 0 && l.away.Load() == nil && !forge.Unreachable(err) {
		err = cmp.Or(l.pulls(ctx, follow.Pulls, news), err)
	}
	news.Left = l.leave(ctx, follow.Left)
	if away := l.away.Load(); away != nil {
		err = *away
	}
	if err != nil {
		news.Trouble = err.Error()
	}
	return news, ctx.Err()
}

// each calls read for 0 to n-1, a few at a time, and passes on each failure. It stops once the forge is away.
func (l *look) each(n int, read func(i int) error, failed func(i int, why string)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := 0; i < n && l.away.Load() == nil; i++ {
		group.Go(func() error {
			if err := read(i); forge.Unreachable(err) {
				l.away.Store(&err)
			} else if err != nil {
				failed(i, messages.Head(err.Error(), 2*messages.MaxField))
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
}

// fits takes room for a text, if any is left.
func (l *look) fits(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	had := l.room > 0
	l.room -= len(text) + messages.MaxField
	return had
}

func (l *look) unheard(thread messages.Thread, all []forge.Mention) (mentions []messages.Mention) {
	for _, m := range all {
		if m.Text = messages.Head(m.Text, messages.MaxFeedback-len("…")); !slices.Contains(thread.Heard, m.Key) && l.fits(m.Text) {
			mentions = append(mentions, messages.Mention(m))
		}
	}
	return mentions
}

// leave brings muster's comment up to date on pull requests that it follows no more.
func (l *look) leave(ctx context.Context, pulls []messages.Thread) []messages.ThreadNews {
	news := make([]messages.ThreadNews, len(pulls))
	l.each(len(pulls), func(i int) error {
		news[i].Number = pulls[i].Number
		return l.say(ctx, pulls[i], pullTopic, &news[i])
	}, func(i int, why string) { news[i].Trouble = why })
	return slices.DeleteFunc(news, func(n messages.ThreadNews) bool { return n.Number == 0 })
}

// say brings muster's comment up to date. One that the forge refuses counts as said, so that it is not tried at each look.
func (l *look) say(ctx context.Context, thread messages.Thread, topic string, news *messages.ThreadNews) error {
	if thread.Say == nil {
		return nil
	}
	err := l.watch.Say(ctx, thread.Number, topic, publish.Comment(thread.Say))
	if !forge.Away(err) && ctx.Err() == nil {
		news.Said = thread.Say
	}
	return err
}
