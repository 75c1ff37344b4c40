package bridge

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// seeFiles stands for the text of a reply that has only files or a forwarded message.
const seeFiles = "See what comes with this message."

// reply passes a mention on to its thread's task, in whatever state that is. One that is final is followed up.
func (b *Bridge) reply(ctx context.Context, m *Mention, task record) error {
	if task = b.awaitID(ctx, task); task.Task == "" {
		const early = "The lead has yet to take this thread's task, so this was not passed on. Mention me again when it has"
		return b.answer(m, &Card{Title: early})
	}
	key, title := b.key(m.Channel, m.ID), "This was not passed on to task "+task.Task
	if err := b.store.change(key, m.Place, func(r *record) { r.Reworks = task.Key }); err != nil {
		return err
	}
	l, refusal, err := b.gather(ctx, m)
	if err != nil {
		return err
	} else if refusal != nil {
		return b.answer(m, notice(title, refusal))
	}
	review := messages.Review{
		Task: task.Task, Action: messages.Rework, Key: key, Sender: m.Sender, ReplyTo: messages.Encode(m.Place),
		Feedback: b.withContext(m.Text, l.thread, messages.MaxFeedback), Attachments: l.files,
	}
	if task.State == messages.Ready || task.State == messages.Approved { // it is about the change that was shown
		review.Tree = task.Shown
	}
	now, refusal, err := b.review(ctx, review)
	switch {
	case err != nil:
		return err
	case errors.Is(refusal, messages.ErrNotFound): // the fleet keeps it no longer
		if err := b.store.change(task.Key, task.Place, func(r *record) { r.Open, r.Task = false, "" }); err != nil {
			return err
		}
		return b.start(ctx, m, l)
	case refusal != nil:
		return b.answer(m, notice(title, refusal))
	}
	return b.store.change(key, m.Place, func(r *record) {
		r.Handled, r.Reached = true, true
		switch {
		case r.Task != "": // the lead's reply about the follow-up came first
		case now.ID != task.Task:
			r.Open, r.Task = true, now.ID
		case task.State.Active(): // its own card may soon look as it did
			r.Due = &Card{Title: "Task " + task.Task + " has your message"}
		}
	})
}

// awaitID waits a moment for the lead to say which task a request has become.
func (b *Bridge) awaitID(ctx context.Context, task record) record {
	ctx, cancel := context.WithTimeout(ctx, leadPatience)
	defer cancel()
	for task.Task == "" && ctx.Err() == nil {
		time.Sleep(leadPatience / 100)
		task = b.store.get(task.Key)
	}
	return task
}

var errLeadAway = errors.New("the lead does not answer; try again later")

// review passes on a decision, and returns its task. A refusal is for the person, and an error stops the bridge.
func (b *Bridge) review(ctx context.Context, r messages.Review) (task *messages.Task, refusal, err error) {
	r.Tier = b.tier(r.Sender)
	effect, err := b.Fleet.Review(ctx, r)
	if client.Temporary(err) {
		return nil, errLeadAway, ctx.Err()
	} else if errors.As(err, new(*messages.Error)) {
		return nil, err, nil
	}
	return effect.Task, nil, err
}
