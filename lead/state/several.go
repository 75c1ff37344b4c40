package state

import (
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// An Outcome is what a command about several tasks did with one.
type Outcome struct {
	Task    string
	Err     error  // as from Do
	Skipped string // why it was not meant, though it is in the batch
}

// DoSeveral carries out a command about each of its Tasks, or those of its Batch.
func (c *Commands) DoSeveral(who flow.Caller, command *messages.Command) ([]Outcome, error) {
	outcomes, err := c.meant(who, command)
	for i := range outcomes {
		if o, one := &outcomes[i], *command; o.Skipped == "" {
			one.Task = o.Task
			o.Err = c.Do(who, &one)
		}
	}
	return outcomes, err
}

// meant lists the tasks that a command names.
func (c *Commands) meant(who flow.Caller, command *messages.Command) (outcomes []Outcome, err error) {
	invalid := messages.ErrInvalid.Errorf
	takesBatch := command.Verb == messages.Approve || command.Verb == messages.Publish
	switch {
	case !takesBatch && (command.Batch != "" || command.Verb != messages.Reject && command.Verb != messages.Discard):
		return nil, invalid("approve and publish take tasks or a batch, and reject and discard take tasks")
	case command.Task != "", command.Batch != "" && len(command.Tasks) > 0:
		return nil, invalid("name one task, several, or a batch")
	case command.Tree != "":
		return nil, invalid("a tree is one task's, so it cannot be given for several")
	case command.Batch != "" && command.Force:
		return nil, invalid("a batch cannot be forced: name the tasks that you have read")
	case len(command.Tasks) > messages.MaxDecided:
		return nil, invalid("%d tasks are named; the limit is %d", len(command.Tasks), messages.MaxDecided)
	case command.Batch != "":
		return c.ofBatch(who, command)
	}
	for i, id := range command.Tasks {
		if !slices.Contains(command.Tasks[:i], id) {
			outcomes = append(outcomes, Outcome{Task: id})
		}
	}
	return outcomes, nil
}

// ofBatch lists the open tasks of the caller's own batch of that name, or else of anyone's.
func (c *Commands) ofBatch(who flow.Caller, command *messages.Command) ([]Outcome, error) {
	batch := c.findBatch(policy.BatchName(who.Source, command.Batch))
	if batch == nil {
		batch = c.findBatch(command.Batch)
	}
	if batch == nil {
		return nil, messages.ErrNotFound.Errorf("there is no batch %.64q; `muster budget` lists them", command.Batch)
	}
	var meant, done, skipped []Outcome
	for _, t := range c.tasks.where(func(t *Task) bool { return t.batch == batch && !t.State().Final() }) {
		o := Outcome{Task: t.ID}
		if command.Verb == messages.Approve {
			o.Skipped = t.NotPlainGreen()
		} else if t.Approval == nil {
			o.Skipped = "it is not approved"
		}
		switch publishes := command.Publish || command.Verb == messages.Publish; {
		case o.Skipped != "":
			skipped = append(skipped, o)
		case t.Approval != nil && (!publishes || t.Goal.Aim == flow.Publish):
			done = append(done, o)
		default:
			meant = append(meant, o)
		}
	}
	// Past the limit, those come first that the command has yet to affect, so that repeating it reaches all.
	all := slices.Concat(meant, done, skipped)
	return all[:min(len(all), messages.MaxDecided)], nil
}
