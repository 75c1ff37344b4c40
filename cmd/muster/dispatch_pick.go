package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/messages/todo"
)

const (
	tryBytes   = 256 << 10 // of the submissions in one query
	maxSkipped = 10        // that are named, for one target
)

// A picker turns targets into tasks to be.
type picker struct {
	app    *app
	client *client.Client
	flags  *submitFlags

	read     map[job]*messages.JobResult
	lists    map[job]*todo.List          // parsed once, however many targets name them
	left     map[todo.Target][]candidate // of a target that may be given again
	picks    []pick
	taken    map[string]bool // the picks' targets
	problems []error         // one for each target that gives nothing
}

// source returns the job that reads what a target needs. It has no kind if that is nothing.
func source(t todo.Target) job {
	kinds := map[string]messages.JobKind{"": messages.JobTodo, todo.SignalCI: messages.JobCI}
	return job{kinds[t.Signal], t.Project}
}

// pickAll fails only for what concerns every target.
func (p *picker) pickAll(ctx context.Context, targets []todo.Target) (err error) {
	var projects []string
	var jobs []job
	for _, t := range targets {
		projects = append(projects, t.Project)
		if source(t).kind != "" {
			jobs = append(jobs, source(t))
		}
	}
	if _, err := knownProjects(ctx, p.client, projects); err != nil {
		return err
	}
	if p.read, err = p.app.doJobs(ctx, p.client, "Reading the projects", jobs); err != nil {
		return err
	}
	p.lists, p.left, p.taken = map[job]*todo.List{}, map[todo.Target][]candidate{}, map[string]bool{}
	for _, t := range targets {
		candidates, err := p.candidates(t)
		if err == nil {
			err = p.choose(ctx, t, candidates)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			p.problems = append(p.problems, fmt.Errorf("%s: %w", t, err))
		}
	}
	return nil
}

// A candidate is a pick that may yet be refused.
type candidate struct {
	pick
	refusal error
	tried   bool // the lead has been asked
}

func (p *picker) candidate(t todo.Target, s messages.Submission, refusal error) candidate {
	s.Project = t.Project
	refusal = errors.Join(refusal, p.flags.complete(&s))
	return candidate{pick: pick{Target: t.String(), Text: s.Text, Item: s.Item, submission: s}, refusal: refusal}
}

// candidates returns what a target names, first choice first.
func (p *picker) candidates(t todo.Target) ([]candidate, error) {
	read := p.read[source(t)]
	switch left, again := p.left[t]; {
	case again:
		return left, nil
	case t.Signal == todo.SignalDeps:
		return []candidate{p.candidate(t, depsSignal(), nil)}, nil
	case read.Error != "":
		return nil, errors.New(read.Error)
	case t.Signal == todo.SignalCI && len(read.Failing) == 0:
		p.app.err.Printf("%s: no workflow fails, so there is nothing to do.\n", t)
		return nil, nil
	case t.Signal == todo.SignalCI:
		return []candidate{p.candidate(t, ciSignal(read.Failing), nil)}, nil
	}
	list := p.lists[source(t)]
	if list == nil {
		var err error
		if list, err = unpackTodo(read); err != nil {
			return nil, err
		}
		p.lists[source(t)] = list
	}
	items, err := list.Select(t)
	var all []candidate
	for _, item := range items {
		line := todo.Target{Project: t.Project, Line: item.Line}
		all = append(all, p.candidate(line, messages.Submission{Text: item.Text(), Item: item.Ref()}, list.Distinct(item)))
	}
	return all, err
}

func unpackTodo(read *messages.JobResult) (*todo.List, error) {
	if len(read.File) == 0 {
		return nil, fmt.Errorf("the remote has no %s at commit %.10s, or an empty one; push one with lines such as `- [ ] what to do`", todo.File, read.Commit)
	}
	if size, _ := s2.DecodedLen(read.File); size > todo.MaxSize { // Decode reports a bad length
		return nil, todo.ErrTooLarge
	}
	data, err := s2.Decode(nil, read.File)
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", todo.File, err)
	}
	return todo.Parse(data)
}

// choose picks the candidates that the lead would accept or, for a bare
// project, the first. Those that an earlier target has picked are left to it.
func (p *picker) choose(ctx context.Context, t todo.Target, candidates []candidate) error {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return p.taken[c.Target] })
	p.left[t] = candidates
	var skipped []candidate
	before := len(p.picks)
	for i := 0; i < len(candidates) && (!t.Top() || len(p.picks) == before); i++ {
		if c := &candidates[i]; c.refusal == nil && !c.tried {
			if err := p.try(ctx, candidates[i:]); err != nil {
				return err
			}
		}
		if c := candidates[i]; c.refusal != nil {
			skipped = append(skipped, c)
		} else {
			p.picks, p.taken[c.Target] = append(p.picks, c.pick), true
		}
	}
	if len(candidates) == 1 && len(skipped) == 1 {
		return fmt.Errorf("%.80q is refused: %w", skipped[0].title(), skipped[0].refusal)
	}
	for _, c := range skipped[:min(len(skipped), maxSkipped)] {
		p.app.err.Printf("Skipped %s, %.80q: %s\n", c.Target, c.title(), c.refusal.Error())
	}
	if len(skipped) > maxSkipped {
		p.app.err.Printf("Skipped %d more.\n", len(skipped)-maxSkipped)
	}
	if len(skipped) > 0 && len(p.picks) == before {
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
		size += len(messages.Encode(&c.submission))
		if size > tryBytes && len(asked) > 0 {
			break
		}
		asked, submissions = append(asked, c), append(submissions, c.submission)
	}
	trials, err := p.client.Try(ctx, submissions)
	for i, trial := range trials {
		asked[i].Choice, asked[i].tried = trial.Choice, true
		if trial.Refusal != "" {
			asked[i].refusal = errors.New(trial.Refusal)
		}
	}
	return err
}
