package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
)

const (
	tryBytes   = 256 << 10 // of the submissions in one query
	maxSkipped = 10        // that are named, for one target
)

// A picker holds what one call of Select has found so far.
type picker struct {
	Request
	Result
	lead Lead

	lists map[Need]*todo.List         // parsed once, however many targets name them
	left  map[todo.Target][]candidate // of a target that may be given again
	taken map[string]bool             // the picks' targets
}

func (p *picker) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// A candidate is a pick that may yet be refused.
type candidate struct {
	Pick
	refusal error
	tried   bool // the lead has been asked
}

func (p *picker) candidate(t todo.Target, s messages.Submission, refusal error) candidate {
	s.Project = t.Project
	refusal = errors.Join(refusal, p.Complete(&s))
	return candidate{Pick: Pick{Target: t.String(), Text: s.Text, Item: s.Item, Submission: s}, refusal: refusal}
}

// candidates returns what a target names, first choice first.
func (p *picker) candidates(t todo.Target) ([]candidate, error) {
	read := p.Readings[needOf(t)]
	switch left, again := p.left[t]; {
	case again:
		return left, nil
	case t.Signal == todo.SignalDeps:
		return []candidate{p.candidate(t, depsSignal(), nil)}, nil
	case read.Error != "":
		return nil, errors.New(read.Error)
	case t.Issue > 0:
		issue := cmp.Or(read.Issue, &messages.Offer{})
		return []candidate{p.candidate(t, messages.Submission{Text: issue.Text, Issue: &issue.IssueRef}, nil)}, nil
	case t.Signal == todo.SignalCI && len(read.Failing) == 0:
		p.notef("%s: no workflow fails, so there is nothing to do.", t)
		return nil, nil
	case t.Signal == todo.SignalCI:
		return []candidate{p.candidate(t, ciSignal(read.Failing), nil)}, nil
	}
	list := p.lists[needOf(t)]
	if list == nil {
		var err error
		if list, err = unpackTodo(read); err != nil {
			return nil, err
		}
		p.lists[needOf(t)] = list
	}
	items, err := list.Select(t)
	var all []candidate
	for _, item := range items {
		line := todo.Target{Project: t.Project, Line: item.Line}
		s := messages.Submission{Text: item.Text(), Item: item.Ref()}
		all = append(all, p.candidate(line, s, list.Distinct(item)))
	}
	return all, err
}

// choose picks the candidates that the lead would accept or, for a bare
// project, the first. Those that an earlier target has picked are left to it.
func (p *picker) choose(ctx context.Context, t todo.Target, candidates []candidate) error {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return p.taken[c.Target] })
	p.left[t] = candidates
	var skipped []candidate
	before := len(p.Picks)
	for i := 0; i < len(candidates) && (!t.Top() || len(p.Picks) == before); i++ {
		if c := &candidates[i]; c.refusal == nil && !c.tried {
			if err := p.try(ctx, candidates[i:]); err != nil {
				return err
			}
		}
		if c := candidates[i]; c.refusal != nil {
			skipped = append(skipped, c)
		} else {
			p.Picks, p.taken[c.Target] = append(p.Picks, c.Pick), true
		}
	}
	if len(candidates) == 1 && len(skipped) == 1 {
		return fmt.Errorf("%.80q is refused: %w", skipped[0].Title(), skipped[0].refusal)
	}
	for _, c := range skipped[:min(len(skipped), maxSkipped)] {
		p.notef("Skipped %s, %.80q: %s", c.Target, c.Title(), c.refusal.Error())
	}
	if len(skipped) > maxSkipped {
		p.notef("Skipped %d more.", len(skipped)-maxSkipped)
	}
	if len(skipped) > 0 && len(p.Picks) == before {
		return fmt.Errorf("none of its %d open items can be dispatched", len(skipped))
	}
	return nil
}

// try asks the lead about as many candidates as fit one query.
func (p *picker) try(ctx context.Context, candidates []candidate) error {
	var asked []*candidate
	var submissions []messages.Submission
	for n, size := 0, 0; n < len(candidates); n++ {
		c := &candidates[n]
		if c.refusal != nil {
			continue
		}
		size += len(messages.Encode(&c.Submission))
		if size > tryBytes && len(asked) > 0 {
			break
		}
		asked, submissions = append(asked, c), append(submissions, c.Submission)
	}
	answers, err := p.lead.Try(ctx, submissions)
	for i, answer := range answers {
		asked[i].Choice, asked[i].tried = answer.Choice, true
		if answer.Refusal != "" {
			asked[i].refusal = errors.New(answer.Refusal)
		}
	}
	return err
}
