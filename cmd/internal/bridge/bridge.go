// Package bridge joins a chat to a fleet. All but the transport is here.
//
// A mention is acknowledged to the chat once the inbox has it, or a question
// about it is on disk. A reply is acknowledged to the fleet once its card is on
// disk, from where the painter takes the newest card of each message to the chat.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A Bridge is an ordinary client with bridge credentials.
type Bridge struct {
	Fleet        *client.Client
	Chat         Chat
	Dir          string   // for its state
	Owners, Team []string // user ids; anyone else is a guest
	Log          zerolog.Logger

	bot      string
	store    *store
	projects messages.Projects // the lead's last answer, for while it is away
}

// Run serves the chat until ctx ends, and then returns nil.
func (b *Bridge) Run(ctx context.Context) error {
	if err := b.run(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func (b *Bridge) run(ctx context.Context) error {
	err := b.Retry(ctx, "log in", func() (err error) {
		b.bot, err = b.Chat.Login(ctx)
		return err
	})
	if err != nil {
		return err
	}
	// Another bot has other messages under the same ids.
	if b.store, err = openStore(filepath.Join(b.Dir, b.bot), maxRecords); err != nil {
		return err
	}
	defer b.store.close()
	if err := b.store.load(projectsFile, &b.projects); err != nil {
		return err
	}
	if _, _, err := b.choices(ctx, &messages.Submission{Tier: messages.Guest}); err != nil {
		return err
	}
	b.Log.Info().Str("bot", b.bot).Msg("bridge started")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.Chat.Listen(ctx, b) })
	group.Go(func() error { return b.follow(ctx) })
	group.Go(func() error { return b.paint(ctx) })
	return group.Wait()
}

// key names a mention, to the lead and in the store.
func (b *Bridge) key(channel, id string) string { return b.bot + ":" + channel + ":" + id }

func (b *Bridge) tier(user string) messages.Tier {
	switch {
	case slices.Contains(b.Owners, user):
		return messages.Owner
	case slices.Contains(b.Team, user):
		return messages.Team
	default:
		return messages.Guest
	}
}

// follow takes the fleet's replies, through any absence of the server.
func (b *Bridge) follow(ctx context.Context) error {
	return b.Retry(ctx, "read replies", func() error {
		err := b.Fleet.Replies(ctx, b.take)
		if b.Fleet.Conn().IsClosed() || errors.Is(err, jetstream.ErrConsumerNotFound) {
			return backoff.Permanent(fmt.Errorf("%w\nGet a new URL from `muster creds bridge %s`",
				err, b.Fleet.Identity().Name))
		}
		return err
	})
}

func (b *Bridge) take(reply *messages.Reply) error {
	var at Place
	_ = messages.Decode(reply.ReplyTo, &at) // what is not a Place leaves it without a channel
	if at.Channel == "" {
		b.Log.Warn().Str("task_id", reply.ID).Msg("dropped the reply to a task that this bridge did not submit")
		return nil
	}
	key := b.key(at.Channel, at.ID)
	if reply.Parent != "" { // each copy of a fan-out has a change of its own
		key += "/" + reply.ID
	}
	err := b.store.change(key, at, func(r *record) {
		if reply.Seq > r.Seq { // else it is a repeat, or has been overtaken
			r.Handled, r.Open, r.Pending = true, !reply.State.Final(), nil
			r.Task, r.State, r.Tree, r.Seq = reply.ID, reply.State, string(reply.Tree), reply.Seq
			r.Due = taskCard(reply, b.Chat.Room())
		}
	})
	switch {
	case err != nil:
		return err
	case reply.Stuck != "" && b.store.get(key).Seq == reply.Seq:
		card := &Card{Title: "The pull request of task " + reply.ID + " needs a person", Facts: Clip(reply.Stuck, maxDetail)}
		return b.post(fmt.Sprint(key, "/stuck/", reply.Runs, "/", card.Facts), at, card)
	case reply.State == messages.PROpen:
		link := reply.Published.URL // a task has another if its first is merged during a rework
		return b.post(key+"/pull/"+link, at, &Card{Title: "Task " + reply.ID + " has a pull request", Link: link})
	case reply.State == messages.Asked && b.store.get(key).Seq == reply.Seq:
		return b.post(fmt.Sprint(key, "/question/", reply.Runs), at, questionCard(&reply.Task, b.Chat.Room()))
	default:
		return nil
	}
}
