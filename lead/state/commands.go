package state

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// Commands carries out what people decide about tasks. Package flow says what
// they may do; this adds what depends on other tasks and on the workers.
type Commands struct {
	*state
	rates *policy.Rates
}

// Member returns the caller who holds a member's credential of that name.
func (s *state) Member(name string) flow.Caller {
	return flow.Caller{Name: name, Source: name, Tier: s.settings.Member(name).MaxTier}
}

// Reviewer returns the person whose decision a bridge passes on.
func (s *state) Reviewer(source string, r *messages.Review) flow.Caller {
	sender := messages.Head(r.Sender, messages.MaxField)
	return flow.Caller{
		Name: source + ":" + sender, Source: source, Sender: sender, Tier: s.settings.Tier(source, r.Tier),
		Reviews: s.settings.Sources[source].Review,
	}
}

// Do carries out a command about a task. For one that is not in memory it returns
// messages.ErrNotFound: if the archive has it, ask CommandOnFinal. A command whose
// effect already holds does nothing.
func (c *Commands) Do(who flow.Caller, command *messages.Command) error {
	if !who.Operator && (command.Own != "" || command.Keep) {
		return messages.ErrRefused.Errorf("only an operator may bring a worker, or accept a changed clone")
	}
	err := c.decide(who, command)
	if command.Verb == messages.Reject && command.Keep {
		c.liftHold(who, command.Task)
	}
	return err
}

func (c *Commands) decide(who flow.Caller, command *messages.Command) error {
	t := c.tasks.get(command.Task)
	switch {
	case t == nil:
		return NoTask(command.Task)
	case t.State().Final():
		return CommandOnFinal(command, new(t.view()))
	}
	if own := settingsIn(who, command, t.ID, t.Request.Own); !reflect.DeepEqual(own, t.Request.Own) {
		c.record(t, messages.Event{Type: messages.TaskChanged, Choice: new(t.Choice), Own: own, Reason: flow.Edited})
	}
	events, err := flow.Command(&t.Task, c.settingsOf(t), who, command)
	for i := range events {
		err = cmp.Or(err, c.checkStart(who, t, &events[i]))
	}
	if err == nil && len(events) == 0 && (command.Verb == messages.Publish || command.Publish) {
		err = c.checkStalled(who, t)
	}
	if err != nil {
		return err
	}
	if last := c.pusher(t); last != nil && len(events) > 0 && (command.Verb == messages.Reject || command.Verb == messages.Discard) {
		if last.AtRemote() {
			return flow.TooLate(&t.Task)
		}
		c.abandon(last, t)
	}
	for _, e := range events {
		c.emitFor(t, e)
	}
	if command.Verb == messages.Cancel {
		c.cancelCopies(who, t)
	}
	c.advance(t)
	return nil
}

// settingsIn returns the settings that an operator's command brings for a task of `muster run`, or else those that it has.
func settingsIn(who flow.Caller, command *messages.Command, id string, has *messages.OwnRun) *messages.OwnRun {
	if brought := command.Settings[id]; brought != nil && brought.Plan.Project != nil && has != nil && who.Operator {
		return brought
	}
	return has
}

// checkStart refuses an event that calls for a step which could not be taken.
func (c *Commands) checkStart(who flow.Caller, t *Task, e *messages.Event) error {
	if takesUp(e) {
		if other, _ := c.inHand(t.origin()); other != "" && other != t.ID {
			return messages.ErrRefused.Errorf("the work of task %s has been dispatched again as task %s; go on with that one, and discard this", t.ID, other)
		}
	}
	kind := flow.FirstStep(&t.Task, c.settingsOf(t), e)
	if kind == "" {
		return nil
	}
	switch own := e.Decision.Own; {
	case t.Local() && c.fleet.own(own) == nil:
		return messages.ErrNoWorker.Errorf("task %s came from `muster run`, so only a command on that machine can take it up", t.ID)
	case t.Local():
		return nil
	case kind == messages.StepRun && own != "":
		return messages.ErrRefused.Errorf("task %s is the fleet's, so its agent runs on the fleet's workers", t.ID)
	case kind == messages.StepCheck && c.fleet.own(own) == nil && (own != "" || c.passing):
		return messages.ErrNoWorker.Errorf("no lead is running; `muster up` starts one")
	case kind.TakesSlot():
		return c.checkQuota(who, t)
	case who.Sender != "": // a decision from a chat waits if no worker can publish just now
		return nil
	default:
		return c.fleet.checkTaker(wishFor(c.settings, t.Choice.Project, kind), own)
	}
}

// checkStalled has a command bring a worker to a publication that is under way, if no other can go on with it.
func (c *Commands) checkStalled(who flow.Caller, t *Task) error {
	if t.next.Due.Kind == "" || who.Sender != "" || c.fleet.own(t.Goal.Own) != nil {
		return nil
	}
	return c.fleet.checkTaker(wishFor(c.settings, t.Choice.Project, messages.StepPush), "")
}

// checkQuota counts a step that a person asks for as it would count a task of theirs.
func (c *Commands) checkQuota(who flow.Caller, t *Task) error {
	var full error
	if t.Goal.Aim != flow.Work { // else the task is under way already, and a reply adds none to the queue
		full = c.checkQueued(who.Source, who.Sender)
	}
	if err := cmp.Or(full, c.rates.Take(c.settings, who.Source, who.Sender, c.now)); err != nil {
		return messages.ErrRefused.Errorf("%v", err)
	}
	return nil
}

func (c *Commands) cancelCopies(who flow.Caller, t *Task) {
	for _, id := range t.Copies.IDs {
		if copied := c.tasks.get(id); copied != nil && copied.Goal.Aim == flow.Work {
			c.record(copied, messages.Event{Type: messages.TaskCancelled, Worker: copied.worker(), By: who.Name})
		}
	}
}

// liftHold accepts a clone that a task put on hold. The hold outlives that task.
func (c *Commands) liftHold(who flow.Caller, id string) {
	number, _ := Number(id)
	t := c.tasks.get(id)
	if number > 0 && number <= c.tasks.lastID && (t == nil || t.State().Final()) && !slices.Contains(c.projects.Kept, id) {
		c.emit(messages.Event{Type: messages.HoldLifted, About: id, By: who.Name})
	}
}

// Review carries out a decision that a bridge passes on. For a task that is not
// in memory it returns messages.ErrNotFound, as Do does.
func (c *Commands) Review(source string, r *messages.Review) error {
	switch t := c.tasks.get(r.Task); {
	case r.Sender == "":
		return messages.ErrInvalid.Errorf("a review needs the user_id of who decided")
	case t == nil || t.Source != source:
		return NoTask(r.Task)
	case r.Action == messages.Approve && r.Tree == "":
		return messages.ErrInvalid.Errorf("an approval needs the tree that the person was shown")
	case !slices.Contains(bridgeVerbs, r.Action):
		return messages.ErrInvalid.Errorf("action must be approve, reject, rework, pick or cancel, not %.40q", r.Action)
	}
	return c.decide(c.Reviewer(source, r), CommandOf(r))
}

// CommandOf returns the command that a bridge's review stands for.
func CommandOf(r *messages.Review) *messages.Command {
	return &messages.Command{
		Verb: r.Action, Task: r.Task, Tree: r.Tree, Feedback: r.Feedback, Key: r.Key, Publish: r.Action == messages.Approve,
		Attachments: r.Attachments, ReplyTo: r.ReplyTo, Run: r.Run,
	}
}

// bridgeVerbs are the actions of a messages.Review.
var bridgeVerbs = []messages.Verb{messages.Approve, messages.Reject, messages.Rework, messages.Pick, messages.Cancel}

// outcomes gives the final states in which each verb has had its effect.
var outcomes = map[messages.Verb][]messages.State{
	messages.Cancel:  {messages.Cancelled},
	messages.Discard: {messages.Discarded},
	messages.Reject:  {messages.Rejected},
	messages.Approve: {messages.Shipped, messages.Merged},
	messages.Publish: {messages.Shipped, messages.Merged},
}

// CommandOnFinal answers a command about a task in a final state.
func CommandOnFinal(c *messages.Command, t *messages.Task) error {
	if c.Verb == messages.Reject && c.Keep || slices.Contains(outcomes[c.Verb], t.State) && strings.HasPrefix(string(t.Tree), c.Tree) {
		return nil
	}
	return messages.ErrRefused.Errorf("task %s is already %s, which is final; `muster show %[1]s` says more", t.ID, t.State)
}
