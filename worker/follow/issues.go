package follow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/publish"
)

// issues adds the news of the issues that the lead knows, and offers those that are newly labelled.
func (l *look) issues(ctx context.Context, project string, follow *messages.Follow, news *messages.News) (err error) {
	var labelled []forge.Issue
	if follow.Label != "" {
		if labelled, err = l.watch.Labelled(ctx, follow.Label); err != nil {
			return err
		}
	}
	listed, taken := map[int64]*forge.Issue{}, map[int64]string{}
	for i := range labelled {
		listed[labelled[i].Number] = &labelled[i]
	}
	for _, known := range follow.Issues {
		taken[known.Number] = known.Key
	}

	news.Issues = make([]messages.IssueNews, len(follow.Issues))
	l.each(len(follow.Issues), func(i int) error {
		return l.issue(ctx, project, follow.Issues[i], listed[follow.Issues[i].Number], &news.Issues[i])
	}, func(i int, why string) { news.Issues[i].Trouble = why })
	news.Issues = slices.DeleteFunc(news.Issues, func(n messages.IssueNews) bool { return n.Number == 0 })

	offers, troubles := make([]messages.Offer, len(labelled)), make([]string, len(labelled))
	l.each(len(labelled), func(i int) (err error) {
		offers[i], err = l.offer(ctx, &labelled[i], follow.Label, taken[labelled[i].Number])
		return err
	}, func(i int, why string) { troubles[i] = why })
	news.Offers = slices.DeleteFunc(offers, func(o messages.Offer) bool { return o.Number == 0 })
	news.Trouble = cmp.Or(troubles...)
	return nil
}

// issue reads one that has become a task. It is nil if the listing lacks it.
func (l *look) issue(
	ctx context.Context, project string, known messages.FollowedIssue, issue *forge.Issue, news *messages.IssueNews,
) (err error) {
	news.Number = known.Number
	if issue == nil {
		if issue, err = l.watch.Issue(ctx, known.Number); err != nil {
			return err
		}
	}
	if news.Closed = !issue.Open(); issue.State == forge.Gone { // there is nobody to tell
		news.Said = known.Say
		return nil
	}
	if known.Key != "" && !news.Closed {
		var now forge.Labelling
		if issue.Has(known.Label) {
			if now, err = l.watch.Labelling(ctx, issue, known.Label); err != nil {
				return err
			}
		}
		if now.Key != known.Key {
			news.Unlabelled = known.Key
		}
	}
	if !known.Deaf && !news.Closed {
		mentions, err := l.watch.Mentions(ctx, issue)
		if err != nil {
			return err
		}
		news.Mentions = l.unheard(known.Thread, mentions)
	}
	return l.say(ctx, known.Thread, "issue for "+project, &news.ThreadNews)
}

// offer is zero unless a writer has labelled the issue since the labelling that was taken.
func (l *look) offer(ctx context.Context, issue *forge.Issue, label, taken string) (none messages.Offer, err error) {
	labelling, err := l.watch.Labelling(ctx, issue, label)
	if err != nil || !labelling.Vouched || labelling.Key == taken || !l.fits(issue.Title+issue.Body) {
		return none, err
	}
	offer := messages.Offer{
		IssueRef:  messages.IssueRef{Number: issue.Number},
		Labelling: messages.Labelling{Label: label, Key: labelling.Key}, By: labelling.By,
	}
	if offer.Templated, err = l.watch.Templated(ctx, label, labelling); err != nil {
		return none, err
	} else if offer.Templated {
		return offer, nil
	}
	if edited, err := l.watch.Edited(ctx, issue, label, labelling); err != nil {
		return none, err
	} else if edited {
		return offer, nil
	}
	request, err := l.watch.Request(ctx, issue, maxIssueText)
	if err != nil {
		return none, err
	}
	l.fits(request.Text)
	offer.Text, offer.Heard = request.Text, request.Heard
	return offer, nil
}

// Issue reads an open issue as it stands, for a person who vouches for it.
func Issue(ctx context.Context, remote publish.Remote, number int64) (*messages.Offer, error) {
	watch, err := remote.Watch(time.Now)
	if err != nil {
		return nil, err
	}
	issue, err := watch.Issue(ctx, number)
	switch {
	case err != nil:
		return nil, err
	case issue.State == forge.Gone:
		return nil, fmt.Errorf("the repository has no issue %d", number)
	case !issue.Open():
		return nil, fmt.Errorf("issue %d is closed", number)
	}
	request, err := watch.Request(ctx, issue, maxIssueText)
	return &messages.Offer{IssueRef: messages.IssueRef{Number: number, Heard: request.Heard}, Text: request.Text}, err
}
