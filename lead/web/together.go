package web

import (
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/messages"
)

// approveTogether approves each ticked change that still has the tree that was listed, and is still plain green.
func approveTogether(v *visit, f form) (page, error) {
	action, ticked := f.Get("action"), f.Values["change"]
	if actions[action].command.Verb != messages.Approve || len(ticked) == 0 {
		return page{}, messages.ErrInvalid.Errorf("tick the changes to approve")
	}
	var approved []*messages.Task
	var refusals []error
	for _, change := range ticked {
		id, tree, _ := strings.Cut(change, " ")
		if task, err := approvePlain(v, id, tree); err != nil {
			refusals = append(refusals, err)
		} else {
			approved = append(approved, task)
		}
	}
	if actions[action].command.Publish {
		refusals = append(refusals, publishTogether(v, approved)...)
	}
	if len(refusals) == 0 {
		return page{redirect: fmt.Sprintf("/?did=%s&count=%d", action, len(approved))}, nil
	}
	p, err := inboxPage(v)
	return p.with(messages.ErrRefused.Errorf("%d of %d are approved, but:\n%v",
		len(approved), len(ticked), errors.Join(head(refusals, 10)...))), err
}

// approvePlain returns the task as it was before.
func approvePlain(v *visit, id, tree string) (*messages.Task, error) {
	task, err := v.client.Show(v.Context(), id)
	switch {
	case err != nil:
		return nil, err
	case tree == "" || tree != string(task.Tree):
		return nil, fmt.Errorf("task %s no longer has the change that was listed", task.ID)
	case task.State != messages.Approved && !(item{task}).Plain():
		return nil, fmt.Errorf("task %s is not a plain green change that you may approve; open it", task.ID)
	}
	_, err = v.client.Do(v.Context(), messages.Command{Verb: messages.Approve, Task: id, Tree: tree})
	return task, err
}

// publishTogether uses one command, so that the changes share a train.
func publishTogether(v *visit, tasks []*messages.Task) (refusals []error) {
	var ids []string
	for _, t := range tasks {
		if t.Own == nil {
			ids = append(ids, t.ID)
		} else { // the lead's refusal of it would hide what became of the others
			refusals = append(refusals,
				fmt.Errorf("task %s came from `muster run`, so it takes `muster publish %[1]s` on that machine", t.ID))
		}
	}
	if len(ids) == 0 {
		return refusals
	}
	effect, err := v.client.Do(v.Context(), messages.Command{Verb: messages.Publish, Tasks: ids})
	if err != nil {
		return append(refusals, err)
	}
	for _, decided := range effect.Decided {
		if decided.Refusal != "" {
			refusals = append(refusals, errors.New(decided.Refusal))
		}
	}
	return refusals
}
