// Package source makes tasks of what a project has to do: the items of its
// TODO.md, its issues, its failing CI and its outdated dependencies.
package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
)

// A Need is a reading of a project, which a worker makes.
type Need struct {
	Kind    messages.StepKind
	Project string
	Issue   int64
}

// Request returns what asks for the reading, but for its id.
func (n Need) Request() messages.ReadRequest {
	return messages.ReadRequest{Kind: n.Kind, Project: n.Project, Issue: n.Issue}
}

// Readings holds the result of each Need. One that failed has an Error.
type Readings map[Need]*messages.ReadResult

// Needs returns what must be read before Select can work on the targets, each once.
func Needs(targets []todo.Target) (needs []Need) {
	for _, t := range targets {
		if need := needOf(t); need.Kind != "" && !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	return needs
}

// needOf has no Kind for a target that needs nothing read.
func needOf(t todo.Target) Need {
	if t.Issue > 0 {
		return Need{messages.StepIssue, t.Project, t.Issue}
	}
	kinds := map[string]messages.StepKind{"": messages.StepTodo, todo.SignalCI: messages.StepCI}
	return Need{Kind: kinds[t.Signal], Project: t.Project}
}

// A Lead says what would become of submissions, and stores nothing.
type Lead interface {
	Try(ctx context.Context, submissions []messages.Submission) ([]messages.Trial, error)
}

// A Request asks for the tasks that targets name.
type Request struct {
	Targets  []todo.Target
	Readings Readings // of all that Needs returns for Targets
	// Complete adds the asker's choices, such as an agent or a batch, to each submission. An error refuses it.
	Complete func(*messages.Submission) error
}

// A Pick is a task to be, as `muster dispatch --dry-run` prints it.
type Pick struct {
	Target string `json:"target"` // names this one alone
	messages.Choice
	Text string         `json:"text"`
	Item *messages.Item `json:"item,omitempty"`

	Submission messages.Submission `json:"-"`
}

// Title returns the start of the text's first line.
func (p Pick) Title() string {
	title, _, _ := strings.Cut(p.Text, "\n")
	return fmt.Sprintf("%.120s", title)
}

// A Result is what Select has found.
type Result struct {
	Picks    []Pick
	Notes    []string // sentences on what was passed over
	Problems []error  // one for each target that gives nothing, though it should
}

// Select turns targets into submissions that the lead would accept, in the
// order of the targets. It submits nothing, and fails only when ctx ends.
func Select(ctx context.Context, lead Lead, request Request) (*Result, error) {
	p := picker{
		Request: request, lead: lead,
		lists: map[Need]*todo.List{}, left: map[todo.Target][]candidate{}, taken: map[string]bool{},
	}
	for _, t := range request.Targets {
		candidates, err := p.candidates(t)
		if err == nil {
			err = p.choose(ctx, t, candidates)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			p.Problems = append(p.Problems, fmt.Errorf("%s: %w", t, err))
		}
	}
	return &p.Result, nil
}
