package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

const (
	// leadPatience is short: the inbox takes a task whether or not a lead runs.
	leadPatience = 5 * time.Second
	// threadPatience outlasts the pause that a limit of calls a minute asks for.
	threadPatience = 75 * time.Second
)

// Mentioned acts on a mention, once however often it comes. After an error it
// may not have, and the bridge must stop.
func (b *Bridge) Mentioned(ctx context.Context, m *Mention) error {
	key := b.key(m.Channel, m.ID)
	earlier := b.store.get(key)
	if earlier.Handled {
		return nil
	}
	b.Log.Info().Str("channel_id", m.Channel).Str("user_id", m.Sender).
		Str("tier", string(b.tier(m.Sender))).Msg("mentioned")
	m.Root = b.store.root(m)
	if m.Text == "" {
		return b.answer(m, helpCard)
	}
	task := b.store.openTask(m.Place)
	if earlier.Reworks != "" { // the bridge stopped halfway, and that task may have ended since
		task = b.store.get(earlier.Reworks)
	}
	if task.Key != "" {
		return b.rework(ctx, m, task)
	}
	return b.start(ctx, m)
}

// answer ends the work on a mention, with a card or none.
func (b *Bridge) answer(m *Mention, card *Card) error {
	return b.store.change(b.key(m.Channel, m.ID), m.Place, func(r *record) { r.Handled, r.Due = true, card })
}

func (b *Bridge) start(ctx context.Context, m *Mention) error {
	room, thread := b.surroundings(ctx, m)
	s := messages.Submission{
		Key: b.key(m.Channel, m.ID), Tier: b.tier(m.Sender), Channel: m.Channel, Sender: m.Sender,
		RoomName: messages.Head(room, messages.MaxField-len("…")), ReplyTo: messages.Encode(m.Place),
	}
	choices, away, err := b.choices(ctx, &s)
	if err != nil {
		return err
	}
	project, request := namedProject(m.Text, b.projects.Names)
	s.Project, s.Text = project, b.withContext(request, thread, messages.MaxText)
	if err := s.Check(); err != nil {
		return b.answer(m, notice("No task was started", err))
	}
	if project != "" || len(choices) == 0 {
		return b.submit(ctx, m.Place, s, away)
	}
	choices = append(slices.Clone(choices[:min(len(choices), maxChoices)]), messages.NoProject)
	return b.store.change(s.Key, m.Place, func(r *record) {
		if !r.Handled {
			r.Handled, r.Pending, r.Due = true, &pending{s, choices}, pickerCard(m.ID, choices)
		}
	})
}

// surroundings does without what the chat will not give, and says so in the thread's place.
func (b *Bridge) surroundings(ctx context.Context, m *Mention) (room string, thread []Line) {
	ctx, cancel := context.WithTimeout(ctx, threadPatience)
	defer cancel()
	err := b.Retry(ctx, "read the thread", func() (err error) {
		room, thread, err = b.Chat.Surroundings(ctx, m)
		return err
	})
	if err != nil {
		b.Log.Warn().Err(err).Str("channel_id", m.Channel).Msg("could not read all of a mention's channel and thread")
		thread = append(thread, Line{Author: "muster", Bot: true, Text: "Some of the thread could not be read."})
	}
	return room, thread
}

// choices returns the projects among which the sender must pick. While the lead
// is away its rules are unknown, so the sender picks unless there is a default.
func (b *Bridge) choices(ctx context.Context, s *messages.Submission) (names []string, away bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, leadPatience)
	defer cancel()
	projects, err := b.Fleet.ProjectsFor(ctx, s)
	if client.Temporary(err) {
		if b.projects.Default == "" && s.Tier != messages.Guest {
			names = b.projects.Names
		}
		return names, true, nil
	} else if err != nil {
		return nil, false, err
	}
	if projects.Default != b.projects.Default || !slices.Equal(projects.Names, b.projects.Names) {
		b.projects = messages.Projects{Names: projects.Names, Default: projects.Default}
		err = b.store.save(projectsFile, b.projects)
	}
	return projects.Choices, false, err
}

// submit returns once the inbox has the task. With tell, the thread hears so before the lead replies.
func (b *Bridge) submit(ctx context.Context, at Place, s messages.Submission, tell bool) error {
	err := b.Retry(ctx, "submit", func() error {
		_, err := b.Fleet.Submit(ctx, s)
		if err != nil && !client.Temporary(err) {
			return backoff.Permanent(err)
		}
		return err
	})
	if err != nil {
		return err
	}
	return b.store.change(s.Key, at, func(r *record) {
		if r.Task != "" { // the lead's reply came first
			return
		}
		r.Handled, r.Open, r.Pending = true, true, nil
		if tell {
			r.Due = &Card{Title: "Your request is stored, and waits for the lead"}
		}
	})
}

func (b *Bridge) rework(ctx context.Context, m *Mention, task record) error {
	const again = ", so this was not passed on. Mention me again when it has ended"
	if task.Task == "" {
		return b.answer(m, &Card{Title: "This thread's task has not started yet" + again})
	}
	key := b.key(m.Channel, m.ID)
	if err := b.store.change(key, m.Place, func(r *record) { r.Reworks = task.Key }); err != nil {
		return err
	}
	_, thread := b.surroundings(ctx, m)
	refusal, err := b.review(ctx, messages.Review{
		Task: task.Task, Action: messages.Rework, Tree: task.Shown, Key: key, Sender: m.Sender,
		Feedback: b.withContext(m.Text, thread, messages.MaxFeedback),
	})
	switch {
	case err != nil:
		return err
	case refusal == nil:
		return b.answer(m, nil)
	case errors.Is(refusal, messages.ErrNotFound): // the fleet keeps it no longer
		if err := b.store.change(task.Key, task.Place, func(r *record) { r.Open = false }); err != nil {
			return err
		}
		return b.start(ctx, m)
	case errors.Is(refusal, messages.ErrRefused) && task.State.Active():
		return b.answer(m, &Card{Title: fmt.Sprintf("Task %s is still %s%s", task.Task, task.State, again)})
	default:
		return b.answer(m, notice("Task "+task.Task+" was not sent for rework", refusal))
	}
}

// review passes on a decision. A refusal is for the person, and an error stops the bridge.
func (b *Bridge) review(ctx context.Context, r messages.Review) (refusal, err error) {
	r.Tier = b.tier(r.Sender)
	_, err = b.Fleet.Review(ctx, r)
	if client.Temporary(err) {
		return errors.New("the lead does not answer; try again later"), ctx.Err()
	} else if errors.As(err, new(*messages.Error)) {
		return err, nil
	}
	return nil, err
}
