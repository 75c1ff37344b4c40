package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cmd/internal/bridge"
)

// slackbot posts reminders and the like with no bot id.
const slackbot = "USLACKBOT"

// Listen implements bridge.Chat. The library reconnects by itself.
func (c *Chat) Listen(ctx context.Context, b *bridge.Bridge) error {
	socket := socketmode.New(c.api)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return classify(socket.RunContext(ctx)) })
	group.Go(func() error {
		for {
			select {
			case event := <-socket.Events:
				if err := c.handle(ctx, b, socket, event); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	return group.Wait()
}

func (c *Chat) handle(ctx context.Context, b *bridge.Bridge, socket *socketmode.Client, event socketmode.Event) error {
	switch data := event.Data.(type) {
	case *socketmode.ConnectedEvent:
		b.Log.Info().Msg("connected to Slack")
	case *slack.ConnectionErrorEvent:
		if err := classify(data.ErrorObj); errors.Is(err, bridge.ErrBarred) {
			return err
		}
		b.Log.Warn().Err(data.ErrorObj).Msg("will connect to Slack again")
	case *socketmode.ErrorBadMessage:
		b.Log.Warn().Err(data.Cause).Msg("could not read a message from Slack")
	case slackevents.EventsAPIEvent:
		if m := c.mention(data.InnerEvent.Data); m != nil {
			if err := b.Mentioned(ctx, m); err != nil {
				return err
			}
		}
		return socket.AckCtx(ctx, event.Request.EnvelopeID, nil)
	case slack.InteractionCallback:
		// Slack never sends a press again, and shows an error if this takes over 3 s.
		if err := socket.AckCtx(ctx, event.Request.EnvelopeID, nil); err != nil {
			return err
		}
		return c.press(ctx, b, &data)
	}
	return nil
}

// mention returns nil for an event that is not a person's word to the bot.
func (c *Chat) mention(event any) *bridge.Mention {
	var e slackevents.AppMentionEvent
	switch event := event.(type) {
	case *slackevents.AppMentionEvent:
		e = *event
	case *slackevents.MessageEvent: // a direct message needs no name, and one to a group does
		addressed := event.IsIM() || event.IsMpIM() && c.named(event.Text)
		if !addressed || !slices.Contains([]string{"", "file_share", "thread_broadcast"}, event.SubType) {
			return nil
		}
		e = slackevents.AppMentionEvent{
			User: event.User, BotID: event.BotID, Text: event.Text,
			Channel: event.Channel, TimeStamp: event.TimeStamp, ThreadTimeStamp: event.ThreadTimeStamp,
			Files: event.Message.Files, Attachments: event.Message.Attachments,
		}
	}
	if e.BotID != "" || e.User == "" || e.User == c.user || e.User == slackbot {
		return nil
	}
	m := &bridge.Mention{
		Place: bridge.Place{Channel: e.Channel, ID: e.TimeStamp}, Sender: e.User, Text: c.plain(e.Text),
		Files: c.files(e.Files), Forwarded: c.attached(e.Attachments),
	}
	if e.ThreadTimeStamp != "" && e.ThreadTimeStamp != e.TimeStamp {
		m.Above = []string{e.ThreadTimeStamp}
	}
	return m
}

func (c *Chat) named(text string) bool {
	return strings.Contains(text, "<@"+c.user+">") || strings.Contains(text, "<@"+c.user+"|")
}

func (c *Chat) press(ctx context.Context, b *bridge.Bridge, use *slack.InteractionCallback) error {
	for _, action := range use.ActionCallback.BlockActions {
		note, err := b.Pressed(ctx, bridge.Press{Channel: use.Channel.ID, Sender: use.User.ID, Data: action.Value})
		if err != nil || note == "" {
			return err
		}
		thread := slack.MsgOptionTS(cmp.Or(use.Message.ThreadTimestamp, use.Container.ThreadTs))
		card := &bridge.Card{Title: "Nothing has changed", Facts: note}
		if _, err := c.api.PostEphemeralContext(ctx, use.Channel.ID, use.User.ID, content(card), thread); err != nil {
			b.Log.Warn().Err(err).Str("note", note).Msg("could not answer a button")
		}
	}
	return nil
}
