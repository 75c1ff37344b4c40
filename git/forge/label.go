package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// opening is how long after an issue's creation the forge may record the labels that came with it.
const opening = 5 * time.Second

// A Labelling is the latest time that an issue was given a label.
type Labelling struct {
	Key string // tells it from any other. It is empty if the issue was closed since
	By  string
	// Vouched says that By has write access. The label of a template counts as the author's.
	Vouched bool
	// Initial says that the issue was opened with the label, by its author's choice or by a template.
	Initial bool
}

type labelling struct {
	Labelling
	time    time.Time
	renamed bool // since
}

// An issueEvent has the fields of both GitHub's events and Gitea's timeline.
type issueEvent struct {
	ID          int64
	Event, Type string
	Actor, User account
	Body        string // Gitea's is "1" for a label that is added
	Label       struct{ Name string }
	Created     time.Time `json:"created_at"`
}

// Labelling returns who gave an issue the label that it has.
func (w *Watch) Labelling(ctx context.Context, issue *Issue, label string) (Labelling, error) {
	l, err := asOf(&w.labels, fmt.Sprint(issue.Number, " ", label), issue.Updated, func() (labelling, error) {
		return w.readLabelling(ctx, issue, label)
	})
	return l.Labelling, err
}

func (w *Watch) readLabelling(ctx context.Context, issue *Issue, label string) (labelling, error) {
	number := issue.Number
	return call(ctx, w.Forge, fmt.Sprint("read the events of issue ", number), func(ctx context.Context) (l labelling, err error) {
		path := map[string]string{GitHub: "events", Gitea: "timeline"}[w.kind]
		events, err := listing[issueEvent]{address: w.at("issues", number, path)}.read(ctx, w.Forge)
		if err != nil {
			return l, err
		}
		first := true
		for _, e := range events {
			switch what := e.Event + e.Type; {
			case (what == "labeled" || what == "label" && e.Body == "1") && strings.EqualFold(e.Label.Name, label):
				l = labelling{Labelling: Labelling{Key: fmt.Sprint(e.ID), By: e.Actor.Login + e.User.Login}, time: e.Created}
				l.Initial = first && l.By == issue.User.Login && e.Created.Sub(issue.Created) <= opening
				first = false
			case what == "closed", what == "close": // its author may open it again
				l = labelling{}
			case what == "renamed", what == "change_title":
				l.renamed = true
			}
		}
		l.Vouched, err = w.writes(ctx, l.By)
		return l, err
	})
}

// Edited reports whether the title or body of an issue, as it was read, may not be what a labelling
// vouched for. That is never so if its author has write access: nobody else can then edit it.
func (w *Watch) Edited(ctx context.Context, issue *Issue, label string, since Labelling) (bool, error) {
	return call(ctx, w.Forge, fmt.Sprint("read the edits of issue ", issue.Number), func(ctx context.Context) (bool, error) {
		if writes, err := w.writes(ctx, issue.User.Login); err != nil || writes {
			return false, err
		}
		// The text is read between two readings of what would tell of an edit.
		again, err := get[Issue](ctx, w.Forge, w.at("issues", issue.Number))
		if err != nil {
			return false, err
		}
		l, err := w.readLabelling(ctx, issue, label)
		if err != nil {
			return false, err
		} else if l.Key != since.Key || again.Title != issue.Title || again.Body != issue.Body {
			return false, errors.New("it has just changed")
		}
		edited, err := w.bodyEdited(ctx, issue.Number)
		if Away(err) {
			return false, err
		} else if err != nil { // the forge does not tell, so any update may have been an edit
			return l.renamed || again.Updated.After(l.time), nil
		}
		return l.renamed || !edited.Before(l.time), nil
	})
}

var (
	errUntold = errors.New("the forge does not say when an issue was edited")
	datetime  = regexp.MustCompile(`\sdatetime="([^"]+)"`)
)

// bodyEdited returns when an issue's body was last edited, or zero. Neither REST API has that.
func (f *Forge) bodyEdited(ctx context.Context, number int64) (last time.Time, err error) {
	if f.kind == Gitea {
		return f.giteaEdited(ctx, number)
	}
	const query = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } } }`
	var answer struct {
		Data struct {
			Repository struct {
				Issue *struct{ LastEditedAt time.Time }
			}
		}
	}
	address := f.api.JoinPath("../graphql") // beside Enterprise Server's /api/v3, and otherwise at the top
	variables := map[string]any{"owner": f.owner, "name": f.name, "number": number}
	if _, err := f.ask(ctx, http.MethodPost, address, map[string]any{"query": query, "variables": variables}, &answer); err != nil {
		return last, err
	} else if answer.Data.Repository.Issue == nil {
		return last, errUntold
	}
	return answer.Data.Repository.Issue.LastEditedAt, nil
}

// giteaEdited reads the menu of edits that the issue's page has. It takes no token, so a private repository has none.
func (f *Forge) giteaEdited(ctx context.Context, number int64) (last time.Time, err error) {
	address := f.api.JoinPath("../..", f.owner, f.name, "issues", fmt.Sprint(number), "content-history/list")
	menu, err := get[map[string][]struct{ Name string }](ctx, f, with(address, url.Values{"comment_id": {"0"}}))
	edits, told := menu["results"]
	if err != nil || !told {
		return last, errors.Join(err, errUntold)
	}
	for _, edit := range edits {
		found := datetime.FindStringSubmatch(edit.Name)
		if found == nil {
			return last, errUntold
		}
		if at, err := time.Parse(time.RFC3339, found[1]); err != nil {
			return last, err
		} else if at.After(last) {
			last = at
		}
	}
	return last, nil
}
