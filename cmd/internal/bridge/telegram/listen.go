package telegram

import (
	"context"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/muster/muster/cmd/internal/bridge"
)

const (
	pollTime  = 30 * time.Second
	albumWait = time.Second // for the rest of an album, whose files come one by one
	maxNote   = 200         // of the answer to a button
)

// Listen implements bridge.Chat. Telegram keeps an update until a poll names a later offset.
func (c *Chat) Listen(ctx context.Context, b *bridge.Bridge) error {
	poll := gotgbot.GetUpdatesOpts{
		Timeout: int64(pollTime.Seconds()), AllowedUpdates: []string{"message", "callback_query"},
		RequestOpts: &gotgbot.RequestOpts{Timeout: pollTime + callTimeout},
	}
	for seen := 0; ; {
		var updates []gotgbot.Update
		err := b.Retry(ctx, "poll Telegram", func() (err error) {
			updates, err = c.bot.GetUpdatesWithContext(ctx, &poll)
			return classify(err)
		})
		if err != nil {
			return err
		}
		if n := len(updates); n > seen && updates[n-1].Message != nil && updates[n-1].Message.MediaGroupId != "" {
			seen = n
			time.Sleep(albumWait)
			continue // the same poll gives these again
		}
		for _, update := range updates {
			if update.Message != nil {
				c.heard.note(update.Message, c.filesOf)
			}
		}
		seen, poll.Offset = 0, 0 // after a quiet week, the next id is chosen at random
		for _, update := range updates {
			if err := c.handle(ctx, b, &update); err != nil {
				return err
			}
			poll.Offset = update.UpdateId + 1
		}
	}
}

func (c *Chat) handle(ctx context.Context, b *bridge.Bridge, update *gotgbot.Update) error {
	if q := update.CallbackQuery; q != nil && q.Message != nil && !q.From.IsBot {
		note, err := b.Pressed(ctx, bridge.Press{
			Channel: id(q.Message.GetChat().Id), Sender: id(q.From.Id), Data: q.Data,
		})
		if err != nil {
			return err
		}
		answer := &gotgbot.AnswerCallbackQueryOpts{Text: bridge.Clip(note, maxNote), ShowAlert: note != ""}
		if _, err := c.bot.AnswerCallbackQueryWithContext(ctx, q.Id, answer); err != nil {
			b.Log.Warn().Err(err).Str("note", note).Msg("could not answer a button")
		}
	}
	m := update.Message
	if m == nil {
		return nil
	}
	// A forwarded message has another's words, and one in a chat's name has no person behind it.
	if m.From == nil || m.From.IsBot || m.ViaBot != nil || m.SenderChat != nil || m.ForwardOrigin != nil {
		return nil
	}
	text, addressed := c.request(m)
	whole, speaker := c.heard.whole(address{m.Chat.Id, m.MessageId})
	if !addressed || speaker.message != m.MessageId || m.GetText() == "" && whole.Files == nil {
		return nil
	}
	mention := &bridge.Mention{
		Place: bridge.Place{Channel: id(m.Chat.Id), ID: id(m.MessageId)}, Sender: id(m.From.Id), Text: text,
		Files: whole.Files,
	}
	if m.IsTopicMessage {
		mention.Topic = id(m.MessageThreadId)
	}
	for _, earlier := range c.heard.above(address{m.Chat.Id, m.MessageId}) {
		mention.Above = append(mention.Above, id(earlier))
	}
	return b.Mentioned(ctx, mention)
}

// request returns a message's text without the bot's name, and whether it is for the bot.
func (c *Chat) request(m *gotgbot.Message) (text string, addressed bool) {
	private, name := m.Chat.Type == gotgbot.ChatTypePrivate, "@"+strings.ToLower(c.bot.Username)
	units := utf16.Encode([]rune(m.GetText()))
	for _, e := range m.GetEntities() {
		if e.Offset < 0 || e.Length < 0 || e.Offset+e.Length > int64(len(units)) {
			continue
		}
		word := strings.ToLower(string(utf16.Decode(units[e.Offset : e.Offset+e.Length])))
		command, named := strings.CutSuffix(word, name)
		isCommand := e.Type == "bot_command" && e.Offset == 0 && (named || private)
		switch {
		case isCommand && command != "/task": // such as /start or /help: an empty request gets help
			return "", true
		case isCommand, e.Type == "mention" && word == name:
			before, after := utf16.Decode(units[:e.Offset]), utf16.Decode(units[e.Offset+e.Length:])
			return bridge.Request(string(before) + string(after)), true
		}
	}
	return bridge.Request(m.GetText()), private
}
