package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// A topic is the branch of a task that the job's builds on, at its head.
type topic struct{ task, branch, head string }

// unmerged returns the branches of the tasks that the job's builds on, if the project's lacks their work.
// One that is gone was merged or given up, and its commits must not come back.
func (p planner) unmerged(ctx context.Context) (topics []topic, err error) {
	ground, err := p.Remote.Ground(ctx, p.Ground)
	if err != nil {
		return nil, err
	}
	var trunk string
	for _, f := range ground.Footings {
		if f.Stand != messages.StandPublished || p.branches.Heads[f.Published.Branch] == "" {
			continue
		}
		if trunk == "" {
			if trunk, err = p.fetchHead(ctx, p.Remote.Project.Branch); err != nil {
				return nil, err
			}
		}
		merged, err := p.builder.git.HasTask(ctx, f.Change.Needs(), trunk, f.Task)
		t := topic{task: f.Task, branch: f.Published.Branch}
		if err == nil && !merged {
			t.head, err = p.fetchHead(ctx, t.branch)
			topics = append(topics, t)
		}
		if err != nil {
			return nil, err
		}
	}
	return topics, nil
}

// apart plans the commit for a branch of the task's own. It goes on the change's base, if the project's
// branch still has that. Else it goes on the topics that it builds on, or on that branch as it is now.
func (p planner) apart(ctx context.Context, topics []topic) (Prepared, error) {
	b, project := p.builder, p.Remote.Project
	if project.Commit != "" && b.git.Base().Commit == p.From.Base { // a checkout, where it began
		return b.build(ctx, project.Branch, p.From.Base, false)
	}
	trunk, err := p.fetchHead(ctx, project.Branch)
	if err != nil {
		return Prepared{}, err
	}
	if len(topics) > 0 {
		return p.onTopics(ctx, trunk, topics)
	}
	if kept, err := b.git.Reaches(ctx, trunk, p.From.Needs()); err != nil {
		return Prepared{}, err
	} else if kept && p.From.Root == "" {
		return b.build(ctx, project.Branch, p.From.Base, false)
	}
	target, err := p.Remote.Target(p.branches)
	if err != nil {
		return Prepared{}, err
	}
	return b.build(ctx, target, trunk, !p.red())
}

// onTopics plans the commit on the topics, joined by merges if there are several.
func (p planner) onTopics(ctx context.Context, trunk string, topics []topic) (Prepared, error) {
	b, first := p.builder, topics[0]
	var heads []string
	for _, t := range topics {
		heads = append(heads, t.head)
	}
	if !p.Ground.Sole { // the others may have landed there
		heads = append(heads, trunk)
	}
	message := "Merge the work that task " + p.Task + " builds on\n\n" + signOff(p.Plan.Project, b.author)
	parent, err := b.git.Join(ctx, b.author, heads, strings.TrimSpace(message)+"\n")
	if errors.As(err, new(git.Conflict)) {
		return Prepared{}, fmt.Errorf("the branches that it builds on do not combine, so merge one first: %w", err)
	} else if err != nil {
		return Prepared{}, err
	}
	made, err := b.commit(ctx, first.branch, parent)
	if err != nil {
		return Prepared{}, err
	}
	built := b.plan(first.branch, first.head, made)
	if !p.red() && !b.judgedOn(ctx, parent) {
		trial := b.trial(first.head, made)
		trial.Unreviewed = true
		built.Check, err = b.recheck(ctx, first.branch, trial, b.allowed())
	}
	return built, err
}
