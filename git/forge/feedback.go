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
	id      int64
	key     string  // no other comment, of any kind, has it
	verdict verdict // of a review that decides something
	time    time.Time
	author  string
	did     string // such as "requested changes"
	body    string
}

// A verdict is a reviewer's. Each replaces their last.
type verdict string

const (
	approves  verdict = "approves"
	objects   verdict = "objects"
	dismissed verdict = "dismissed"
)

// review returns the comment that a review is. Its state is in either forge's spelling.
func review(id int64, at time.Time, author, state, body string) comment {
	verdicts := map[string]verdict{
		"APPROVED": approves, "CHANGES_REQUESTED": objects, "REQUEST_CHANGES": objects, "DISMISSED": dismissed,
	}
	return comment{id, fmt.Sprint("review:", id), verdicts[state], at, author, reviewed(state), body}
}

// reviewed words a review's state, in either forge's spelling. One that is
// unsent or dismissed gives "".
func reviewed(state string) string {
	return map[string]string{
		"APPROVED": "approved", "COMMENTED": "reviewed", "COMMENT": "reviewed",
		"CHANGES_REQUESTED": "requested changes", "REQUEST_CHANGES": "requested changes",
	}[state]
}

const commentedOn = "commented on "

// remark returns the comment that a remark on a line is.
func remark(id int64, at time.Time, author, path string, line int, body string) comment {
	if line > 0 {
		path = fmt.Sprintf("%s:%d", path, line)
	}
	return comment{id, fmt.Sprint("remark:", id), "", at, author, commentedOn + path, body}
}

// pullComments returns a pull request's reviews and, as asked, its other comments, oldest first.
func (f *Forge) pullComments(ctx context.Context, number int64, remarks, general bool) ([]comment, error) {
	all, err := f.site.reviews(ctx, number, remarks)
	if err == nil && general {
		var more []comment
		more, err = f.generalComments(ctx, number)
		all = append(all, more...)
	}
	slices.SortStableFunc(all, func(a, b comment) int { return a.time.Compare(b.time) })
	return all, err
}

func (f *Forge) mayWrite(ctx context.Context, user string) (bool, error) {
	if user == "" { // a deleted user has no name
		return false, nil
	}
	writes, err := f.site.mayWrite(ctx, user)
	if err != nil {
		return false, fmt.Errorf("ask whether %q has write access: %w", user, bare(err))
	}
	return writes, nil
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
		comments, err := f.pullComments(ctx, number, true, true)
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

// byWriters drops the comments that say nothing, muster's own, and those of strangers: on a
// public repository, anyone could otherwise instruct the agent.
func (f *Forge) byWriters(ctx context.Context, comments []comment) (kept []comment, err error) {
	writes := map[string]bool{}
	for _, c := range comments {
		if c.did == "" || c.ours() || strings.TrimSpace(c.body) == "" {
			continue
		}
		if _, known := writes[c.author]; !known {
			if writes[c.author], err = f.mayWrite(ctx, c.author); err != nil {
				return nil, err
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
	if err == nil || denied(err) {
		workflows, err = f.failing(ctx, runs, err == nil, commit, limit*3/4) // the rest is for names and quoting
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
