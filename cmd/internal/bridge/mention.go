package bridge

import (
	"cmp"
	"context"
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
	task := b.store.threadTask(m.Place)
	if earlier.Reworks != "" { // the bridge stopped halfway, and that task may have been followed up since
		task = b.store.get(earlier.Reworks)
	} else if named := b.parse(m.Text); named.After != nil ||
		!task.Open && (named.Project != "" || named.Candidates != nil) {
		task = record{}
	}
	switch {
	case task.Key != "" && (m.Text != "" || m.Files != nil || m.Forwarded != nil):
		m.Text = cmp.Or(m.Text, seeFiles)
		return b.reply(ctx, m, task)
	case m.Text == "":
		return b.answer(m, helpCard)
	}
	l, refusal, err := b.gather(ctx, m)
	if err != nil {
		return err
	} else if refusal != nil {
		return b.answer(m, notice("No task was started", refusal))
	}
	return b.start(ctx, m, l)
}

// answer ends the work on a mention, with a card or none.
func (b *Bridge) answer(m *Mention, card *Card) error {
	return b.store.change(b.key(m.Channel, m.ID), m.Place, func(r *record) { r.Handled, r.Due = true, card })
}

// post gives a card a message of its own, once. Unlike an edit, that notifies the person who asked.
func (b *Bridge) post(key string, at Place, card *Card) error {
	return b.store.change(key, at, func(r *record) {
		if !r.Handled {
			r.Handled, r.Due = true, card
		}
	})
}

func (b *Bridge) start(ctx context.Context, m *Mention, l letter) error {
	s := messages.Submission{
		Key: b.key(m.Channel, m.ID), Tier: b.tier(m.Sender), Channel: m.Channel, Sender: m.Sender,
		RoomName: messages.Head(l.room, messages.MaxField-len("…")), ReplyTo: messages.Encode(m.Place),
	}
	choices, away, err := b.choices(ctx, &s)
	if err != nil {
		return err
	}
	named := b.parse(m.Text)
	s.Project, s.Candidates, s.After, s.Attachments = named.Project, named.Candidates, named.After, l.files
	s.Text = b.withContext(named.Text, l.thread, messages.MaxText)
	if err := s.Check(); err != nil {
		return b.answer(m, notice("No task was started", err))
	}
	if s.Project != "" || len(choices) == 0 {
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
		r.Reached = true
		if r.Task != "" { // the lead's reply came first
			return
		}
		r.Handled, r.Open, r.Pending = true, true, nil
		if tell {
			r.Due = &Card{Title: "Your request is stored, and waits for the lead"}
		}
	})
}
