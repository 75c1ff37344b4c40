package forge

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// checksLatest is the longest that a commit's CI goes unread. Nothing repository-wide tells of a new status.
	checksLatest = 30 * time.Second
	// checksSoonest lets one look read a commit only once.
	checksSoonest = time.Second
	// accessLife is how long it is believed that somebody has write access, or has none.
	accessLife  = 20 * time.Second
	updatesPage = 20
)

// A Watch reads the same repository again and again. It keeps what it has read, asks the
// repository as a whole what has changed, and makes each request conditional. It is safe for concurrent use.
type Watch struct {
	*Forge
	now  func() time.Time
	kept *shelf[string, keptAnswer] // by address

	updated shelf[int64, time.Time] // of pull requests; under 0, the latest of all
	pulls   shelf[int64, memo[PullNews]]
	checks  shelf[string, memo[Checks]]
	talk    shelf[int64, memo[[]Mention]]
	labels  shelf[string, memo[labelling]]
	writers shelf[string, memo[bool]]
	presets shelf[string, memo[[]string]] // the labels that templates add
	refused shelf[string, time.Time]
}

// NewWatch checks c, and asks the forge nothing.
func NewWatch(c Config, now func() time.Time) (*Watch, error) {
	kept := &shelf[string, keptAnswer]{now: now}
	f, err := newForge(c, kept)
	if err != nil {
		return nil, err
	}
	w := &Watch{Forge: f, now: now, kept: kept}
	w.updated.now, w.pulls.now, w.checks.now, w.talk.now = now, now, now, now
	w.labels.now, w.writers.now, w.presets.now, w.refused.now = now, now, now, now
	return w, nil
}

// PullNews is how a pull request stands, as far as that follows from people.
type PullNews struct {
	State   State
	Head    string // the commit
	Into    string // the branch
	Updated time.Time

	// Of those with write access: who approves, and who asks for changes. Each is a Mention with no Text.
	Approvals, Objections []Mention
	Mentions              []Mention
}

type pullFields struct {
	Number   int64
	State    string
	Merged   bool
	MergedAt *time.Time `json:"merged_at"`
	Updated  time.Time  `json:"updated_at"`
	Head     struct{ SHA string }
	Base     struct{ Ref string }
	// A listing has neither.
	Comments *int
	Remarks  *int `json:"review_comments"`
}

// Refresh asks which pull requests have changed. News reads only those again.
func (w *Watch) Refresh(ctx context.Context) error {
	_, err := call(ctx, w.Forge, "list the pull requests", func(ctx context.Context) (any, error) {
		query := url.Values{"state": {"all"}, "sort": {"updated"}, "direction": {"desc"}}
		if w.kind == Gitea {
			query = url.Values{"state": {"all"}, "sort": {"recentupdate"}}
		}
		latest, has := w.updated.get(0)
		// The address has no time in it, so that it can be asked for conditionally.
		pulls, err := listing[pullFields]{
			address: with(w.at("pulls"), query), size: updatesPage,
			last: func(p pullFields) bool { return !has || p.Updated.Before(latest) },
		}.readMost(ctx, w.Forge)
		for _, p := range slices.Backward(pulls) {
			w.updated.put(p.Number, p.Updated)
			w.updated.put(0, p.Updated)
		}
		return nil, err
	})
	return err
}

// News returns a pull request as of the last Refresh.
func (w *Watch) News(ctx context.Context, number int64) (PullNews, error) {
	updated, _ := w.updated.get(number)
	return asOf(&w.pulls, number, updated, func() (PullNews, error) {
		return call(ctx, w.Forge, fmt.Sprint("read pull request ", number), func(ctx context.Context) (PullNews, error) {
			return w.readNews(ctx, number)
		})
	})
}

func (w *Watch) readNews(ctx context.Context, number int64) (PullNews, error) {
	p, err := get[pullFields](ctx, w.Forge, w.at("pulls", number))
	news := PullNews{
		State: state(p.State == "closed", p.Merged || p.MergedAt != nil), Head: p.Head.SHA, Into: p.Base.Ref,
		Updated: p.Updated,
	}
	if err != nil || news.State != Opened {
		return news, err
	}
	none := func(count *int) bool { return count != nil && *count == 0 }
	comments, err := w.pullComments(ctx, number, !none(p.Remarks), !none(p.Comments))
	if err != nil {
		return news, err
	}
	if news.Mentions, err = w.mentions(ctx, comments); err != nil {
		return news, err
	}
	decided := map[string]bool{}
	for _, c := range slices.Backward(comments) {
		if c.verdict == "" || decided[c.author] {
			continue
		}
		decided[c.author] = true
		switch writes, err := w.writes(ctx, c.author); {
		case err != nil:
			return news, err
		case writes && c.verdict == approves:
			news.Approvals = append(news.Approvals, Mention{Key: c.key, By: c.author})
		case writes && c.verdict == objects:
			news.Objections = append(news.Objections, Mention{Key: c.key, By: c.author})
		}
	}
	return news, nil
}

// Checks returns a commit's CI. The longer ago something last happened to it, the older that may be.
func (w *Watch) Checks(ctx context.Context, commit string, happened time.Time) (Checks, error) {
	age := min(max(w.now().Sub(happened)/20, checksSoonest), checksLatest)
	return within(&w.checks, commit, age, func() (Checks, error) {
		return call(ctx, w.Forge, fmt.Sprintf("read the CI of %.10s", commit), func(ctx context.Context) (Checks, error) {
			return w.readChecks(ctx, commit)
		})
	})
}

func (w *Watch) writes(ctx context.Context, user string) (bool, error) {
	return within(&w.writers, strings.ToLower(user), accessLife, func() (bool, error) { return w.mayWrite(ctx, user) })
}
