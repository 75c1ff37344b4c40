package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A comment is a review, a remark on a line, or one on the whole pull request.
type comment struct {
	time   time.Time
	author string
	did    string // such as "requested changes"
	body   string
}

// reviewed words a review's state, in either forge's spelling. One that is
// unsent or dismissed gives "".
func reviewed(state string) string {
	return map[string]string{
		"APPROVED": "approved", "COMMENTED": "reviewed", "COMMENT": "reviewed",
		"CHANGES_REQUESTED": "requested changes", "REQUEST_CHANGES": "requested changes",
	}[state]
}

func onLine(path string, line int) string {
	if line > 0 {
		path = fmt.Sprintf("%s:%d", path, line)
	}
	return "commented on " + path
}

// Feedback returns what those with write access said on a pull request, oldest
// first, and the logs of what fails on its head commit, in at most limit bytes.
// The oldest comments are the first to go. What others wrote is quoted with "> ".
func (f *Forge) Feedback(ctx context.Context, number int64, limit int) (string, error) {
	what := fmt.Sprint("read the feedback on pull request ", number)
	return call(ctx, f, what, func(ctx context.Context) (string, error) {
		pull, err := f.site.pull(ctx, number)
		if err != nil {
			return "", err
		}
		comments, err := f.site.comments(ctx, number)
		if err == nil {
			comments, err = f.byWriters(ctx, comments)
		}
		if err != nil {
			return "", err
		}
		checks := f.checks(ctx, pull.Head, limit/2)
		return strings.TrimSpace(conversation(comments, limit-len(checks)) + checks), nil
	})
}

// byWriters drops the comments that say nothing, and those of strangers: on a
// public repository, anyone could otherwise instruct the agent.
func (f *Forge) byWriters(ctx context.Context, comments []comment) (kept []comment, err error) {
	writes := map[string]bool{"": false} // a deleted user has no name
	for _, c := range comments {
		if c.did == "" || strings.TrimSpace(c.body) == "" {
			continue
		}
		if _, known := writes[c.author]; !known {
			if writes[c.author], err = f.site.mayWrite(ctx, c.author); err != nil {
				return nil, fmt.Errorf("ask whether %q has write access: %w", c.author, bare(err))
			}
		}
		if writes[c.author] {
			kept = append(kept, c)
		}
	}
	return kept, nil
}

// checks words what fails on a commit. A token that may not read CI still gets the comments.
func (f *Forge) checks(ctx context.Context, commit string, limit int) string {
	runs, err := f.site.commitRuns(ctx, commit)
	var workflows []Workflow
	if err == nil || notFound(err) {
		workflows, err = f.failing(ctx, runs, commit, limit*3/4) // the rest is for names and quoting
	}
	if err != nil {
		return head("The results of CI could not be read: "+bare(err).Error(), limit)
	}
	var text strings.Builder
	for _, w := range workflows {
		share := limit / len(workflows)
		title := head(strings.TrimSpace("CI fails: "+w.Name+" "+w.URL)+"\n", share-2)
		text.WriteString(title + tail(quote(w.Log), share-len(title)-2) + "\n\n")
	}
	return head(text.String(), limit)
}

func conversation(comments []comment, limit int) string {
	const cut = "Earlier comments are left out.\n\n"
	slices.SortStableFunc(comments, func(a, b comment) int { return a.time.Compare(b.time) })
	var parts []string
	room := limit - len(cut)
	for _, c := range slices.Backward(comments) {
		// No one comment, such as a robot's report, crowds out all the others.
		part := head(oneLine(c.author+" "+c.did)+":\n"+quote(c.body), limit/2) + "\n\n"
		if room -= len(part); room < 0 {
			parts = append(parts, cut)
			break
		}
		parts = append(parts, part)
	}
	slices.Reverse(parts)
	return head(strings.Join(parts, ""), limit)
}

func quote(text string) string {
	return "> " + strings.NewReplacer("\r\n", "\n> ", "\r", "\n> ", "\n", "\n> ").Replace(strings.TrimSpace(text))
}

// head returns at most limit bytes from the start of text.
func head(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), max(limit, 0))], "")
}
