package web

import (
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/messages"
)

// approveTogether approves each ticked change that still has the tree that was listed, and is still plain green.
func approveTogether(v *visit) (page, error) {
	return withForm(v, func(f form) (page, error) {
		action, ticked := f.Get("action"), f.Values["change"]
		if actions[action].command.Verb != messages.Approve || len(ticked) == 0 {
			return page{}, messages.ErrInvalid.Errorf("tick the changes to approve")
		}
		var approved []string
		var refusals []error
		for _, change := range ticked {
			id, tree, _ := strings.Cut(change, " ")
			if err := approvePlain(v, id, tree); err != nil {
				refusals = append(refusals, err)
			} else {
				approved = append(approved, id)
			}
		}
		if actions[action].command.Publish && len(approved) > 0 {
			refusals = append(refusals, publishTogether(v, approved)...)
		}
		if len(refusals) == 0 {
			return page{redirect: fmt.Sprintf("/?did=%s&count=%d", action, len(approved))}, nil
		}
		p, err := inboxPage(v)
		return p.with(messages.ErrRefused.Errorf("%d of %d are approved, but:\n%v",
			len(approved), len(ticked), errors.Join(head(refusals, 10)...))), err
	})
}

func approvePlain(v *visit, id, tree string) error {
	task, err := v.client.Show(v.Context(), id)
	switch {
	case err != nil:
		return err
	case tree == "" || tree != string(task.Tree):
		return fmt.Errorf("task %s no longer has the change that was listed", task.ID)
	case task.State != messages.Approved && !(item{task}).Plain():
		return fmt.Errorf("task %s is not a plain green change that you may approve; open it", task.ID)
	}
	_, err = v.client.Do(v.Context(), messages.Command{Verb: messages.Approve, Task: id, Tree: tree})
	return err
}

// publishTogether uses one command, so that the changes share a train.
func publishTogether(v *visit, ids []string) (refusals []error) {
	effect, err := v.client.Do(v.Context(), messages.Command{Verb: messages.Publish, Tasks: ids})
	if err != nil {
		return []error{err}
	}
	for _, decided := range effect.Decided {
		if decided.Refusal != "" {
			refusals = append(refusals, errors.New(decided.Refusal))
		}
	}
	return refusals
}
