package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// An Issue is one as it stood when it was read. Anyone may have written its Title and Body.
type Issue struct {
	Number      int64
	Title, Body string
	State       string
	User        account
	Labels      []struct{ Name string }
	Created     time.Time `json:"created_at"`
	Updated     time.Time `json:"updated_at"`
	Pull        *struct{} `json:"pull_request"`
}

// Gone is the State of an issue that was deleted, was moved away or never was.
const Gone = "gone"

// Open reports whether the issue is.
func (i *Issue) Open() bool { return i.State == "open" }

// Has reports whether the issue has a label, in any letter case.
func (i *Issue) Has(label string) bool {
	return slices.ContainsFunc(i.Labels, func(l struct{ Name string }) bool { return strings.EqualFold(l.Name, label) })
}

// Issue reads one.
func (w *Watch) Issue(ctx context.Context, number int64) (*Issue, error) {
	return call(ctx, w.Forge, fmt.Sprint("read issue ", number), func(ctx context.Context) (*Issue, error) {
		issue, err := get[Issue](ctx, w.Forge, w.at("issues", number))
		switch {
		case notFound(err), answered(err, http.StatusGone), err == nil && issue.Number != number:
			// Unless it is the repository that is out of sight.
			_, err = listing[Issue]{address: w.at("issues"), size: 1, last: func(Issue) bool { return true }}.read(ctx, w.Forge)
			return &Issue{Number: number, State: Gone}, err
		case err == nil && issue.Pull != nil:
			return nil, errors.New("that is a pull request")
		}
		return &issue, err
	})
}

// Labelled returns the open issues that have a label, oldest first.
func (w *Watch) Labelled(ctx context.Context, label string) ([]Issue, error) {
	return call(ctx, w.Forge, "list the issues", func(ctx context.Context) ([]Issue, error) {
		query := url.Values{"state": {"open"}, "labels": {label}}
		if w.kind == Gitea {
			query.Set("type", "issues")
		}
		issues, err := listing[Issue]{address: with(w.at("issues"), query)}.readMost(ctx, w.Forge)
		// Gitea ignores a label that it does not know.
		issues = slices.DeleteFunc(issues, func(i Issue) bool { return i.Pull != nil || !i.Has(label) })
		slices.SortFunc(issues, func(a, b Issue) int { return cmp.Compare(a.Number, b.Number) })
		return slices.CompactFunc(issues, func(a, b Issue) bool { return a.Number == b.Number }), err
	})
}

// Mentions returns those on an issue.
func (w *Watch) Mentions(ctx context.Context, issue *Issue) ([]Mention, error) {
	return asOf(&w.talk, issue.Number, issue.Updated, func() ([]Mention, error) {
		return call(ctx, w.Forge, fmt.Sprint("read the comments on issue ", issue.Number), func(ctx context.Context) ([]Mention, error) {
			comments, err := w.generalComments(ctx, issue.Number)
			if err != nil {
				return nil, err
			}
			return w.mentions(ctx, comments)
		})
	})
}

// A Request is an issue as the text of a task.
type Request struct {
	Text  string
	Heard []string // the keys of the mentions that Text covers
}

// Request words an issue's title and body, and the comments of those with write access, in at most limit bytes.
func (w *Watch) Request(ctx context.Context, issue *Issue, limit int) (Request, error) {
	return call(ctx, w.Forge, fmt.Sprint("read issue ", issue.Number), func(ctx context.Context) (r Request, err error) {
		comments, err := w.generalComments(ctx, issue.Number)
		if err == nil {
			comments, err = w.byWriters(ctx, comments)
		}
		for _, c := range comments {
			if c.addressed() {
				r.Heard = append(r.Heard, c.key)
			}
		}
		body := strings.ReplaceAll(issue.Body, "\r\n", "\n")
		if most := limit * 3 / 4; len(body) > most {
			body = head(body, most) + "\n\n(The rest of the issue is left out.)"
		}
		r.Text = strings.TrimSpace(cmp.Or(oneLine(issue.Title), "Untitled") + "\n\n" + body)
		if len(comments) > 0 {
			r.Text += "\n\nWhat those with write access have said on the issue:\n\n"
			r.Text += strings.TrimSpace(conversation(comments, limit-len(r.Text)))
		}
		return r, err
	})
}
