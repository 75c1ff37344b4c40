// Package telegram is the bridge's transport to Telegram's Bot API, by long polling.
package telegram

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/muster/muster/cmd/internal/bridge"
)

// API is the address of Telegram's own Bot API.
const API = gotgbot.DefaultAPIURL

const (
	callTimeout = 15 * time.Second
	// room leaves space, in a message's 4096 characters, for the line ends between a card's parts.
	room = 4080
)

// A Chat is one Telegram bot.
type Chat struct {
	bot   *gotgbot.Bot
	heard memory
}

// New returns the transport of the bot with this token.
func New(api, token string) *Chat {
	client := &gotgbot.BaseBotClient{DefaultRequestOpts: &gotgbot.RequestOpts{APIURL: api, Timeout: callTimeout}}
	return &Chat{bot: &gotgbot.Bot{Token: token, BotClient: client}, heard: memory{said: map[address]said{}}}
}

// Login implements bridge.Chat.
func (c *Chat) Login(ctx context.Context) (string, error) {
	self, err := c.bot.GetMeWithContext(ctx, nil)
	if err != nil {
		return "", classify(err)
	}
	c.bot.User = *self
	return id(self.Id), nil
}

// Room implements bridge.Chat.
func (*Chat) Room() int { return room }

// Show implements bridge.Chat. A group that becomes a supergroup gets a new id, and so do its messages.
func (c *Chat) Show(ctx context.Context, at bridge.Place, message string, card *bridge.Card) (string, error) {
	to := at
	if channel, there, moved := strings.Cut(message, ":"); moved {
		to, message = bridge.Place{Channel: channel}, there
	}
	message, err := c.show(ctx, to, message, card)
	if answer, ok := errors.AsType[*gotgbot.TelegramError](err); ok && answer.ResponseParams != nil {
		if moved := answer.ResponseParams.MigrateToChatId; moved != 0 {
			to = bridge.Place{Channel: id(moved)}
			message, err = c.show(ctx, to, "", card)
		}
	}
	if to.Channel != at.Channel {
		message = to.Channel + ":" + message
	}
	return message, classify(err)
}

func (c *Chat) show(ctx context.Context, at bridge.Place, message string, card *bridge.Card) (string, error) {
	text, entities := write(card)
	noPreview := &gotgbot.LinkPreviewOptions{IsDisabled: true}
	if message != "" {
		_, _, err := c.bot.EditMessageTextWithContext(ctx, &gotgbot.EditMessageTextOpts{
			ChatId: number(at.Channel), MessageId: number(message),
			Text: text, Entities: entities, LinkPreviewOptions: noPreview, ReplyMarkup: keyboard(card),
		})
		if err != nil && strings.Contains(err.Error(), "message is not modified") {
			err = nil
		}
		return message, err
	}
	options := &gotgbot.SendMessageOpts{
		MessageThreadId: number(at.Topic), Entities: entities, LinkPreviewOptions: noPreview, ReplyMarkup: keyboard(card),
	}
	if at.ID != "" {
		options.ReplyParameters = &gotgbot.ReplyParameters{MessageId: number(at.ID), AllowSendingWithoutReply: true}
	}
	sent, err := c.bot.SendMessageWithContext(ctx, number(at.Channel), text, options)
	if err != nil {
		return "", err
	}
	return id(sent.MessageId), nil
}

// write sets others' words as code. With no parse mode nothing is markup, but
// anywhere else Telegram would still find mentions, commands and links.
func write(card *bridge.Card) (text string, entities []gotgbot.MessageEntity) {
	for _, part := range [][2]string{{"bold", card.Title}, {"pre", card.Answer}, {"pre", card.Facts}} {
		if style, words := part[0], part[1]; words != "" {
			entities = append(entities, gotgbot.MessageEntity{
				Type: style, Offset: int64(bridge.Units(text)), Length: int64(bridge.Units(words)),
			})
			text += words + "\n\n"
		}
	}
	return strings.TrimSuffix(text+card.Link, "\n\n"), entities
}

// keyboard is empty, not nil, for a card with no buttons, which takes away those of the last.
func keyboard(card *bridge.Card) gotgbot.InlineKeyboardMarkup {
	rows := [][]gotgbot.InlineKeyboardButton{}
	for buttons := range slices.Chunk(card.Buttons, 2) {
		var row []gotgbot.InlineKeyboardButton
		for _, button := range buttons {
			row = append(row, gotgbot.InlineKeyboardButton{Text: button.Label, CallbackData: button.Data})
		}
		rows = append(rows, row)
	}
	return gotgbot.InlineKeyboardMarkup{InlineKeyboard: rows}
}

func classify(err error) error {
	answer, ok := errors.AsType[*gotgbot.TelegramError](err)
	switch {
	case !ok:
		return err
	case answer.ResponseParams != nil && answer.ResponseParams.RetryAfter > 0:
		return &bridge.Throttled{Wait: time.Duration(answer.ResponseParams.RetryAfter) * time.Second}
	case answer.Code == http.StatusUnauthorized, answer.Code == http.StatusNotFound:
		return fmt.Errorf("%w: %w; get the token again from @BotFather", bridge.ErrBarred, err)
	case answer.Code == http.StatusConflict:
		return fmt.Errorf("%w: %w; stop the other program that uses this bot, or delete its webhook",
			bridge.ErrBarred, err)
	case answer.Code == http.StatusBadRequest, answer.Code == http.StatusForbidden:
		return fmt.Errorf("%w: %w", bridge.ErrRefused, err)
	default:
		return err
	}
}

func id(n int64) string { return strconv.FormatInt(n, 10) }

// number undoes id, and gives 0 for none.
func number(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64)
	return n
}
