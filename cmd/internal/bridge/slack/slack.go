// Package slack is the bridge's transport to Slack: Socket Mode in, the Web API out.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/muster/muster/cmd/internal/bridge"
)

// API is the address of Slack's own Web API.
const API = slack.APIURL

const (
	callTimeout = 15 * time.Second
	// room keeps a card well under the 13,000 or so characters of blocks at which Slack says msg_blocks_too_long.
	room = 8000
)

// A Chat is one Slack app in one workspace.
type Chat struct {
	api       *slack.Client
	downloads *slack.Client // whose calls may take longer
	user      string        // the bot's
}

// New returns the transport of the app with this bot token and app-level token.
func New(api, botToken, appToken string) *Chat {
	at := slack.OptionAPIURL(strings.TrimSuffix(api, "/") + "/")
	quick := slack.OptionHTTPClient(&http.Client{Timeout: callTimeout})
	return &Chat{
		api: slack.New(botToken, at, quick, slack.OptionAppLevelToken(appToken)), downloads: slack.New(botToken, at),
	}
}

// Login implements bridge.Chat.
func (c *Chat) Login(ctx context.Context) (string, error) {
	self, err := c.api.AuthTestContext(ctx)
	if err != nil {
		return "", classify(err)
	}
	c.user = self.UserID
	return c.user, nil
}

// Room implements bridge.Chat.
func (*Chat) Room() int { return room }

// Show implements bridge.Chat.
func (c *Chat) Show(ctx context.Context, at bridge.Place, message string, card *bridge.Card) (_ string, err error) {
	if message == "" {
		_, message, err = c.api.PostMessageContext(ctx, at.Channel, content(card), slack.MsgOptionTS(at.Root))
	} else {
		_, _, _, err = c.api.UpdateMessageContext(ctx, at.Channel, message, content(card))
	}
	return message, classify(err)
}

// content writes a card as rich text, in which a mention, a link or a style is
// an element of its own, so that no characters can make one.
func content(card *bridge.Card) slack.MsgOption {
	text := func(s string) []slack.RichTextSectionElement {
		return []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(s, nil)}
	}
	title := slack.NewRichTextSectionTextElement(card.Title, &slack.RichTextSectionTextStyle{Bold: true})
	parts := []slack.RichTextElement{slack.NewRichTextSection(title)}
	if card.Answer != "" {
		parts = append(parts, &slack.RichTextQuote{Type: slack.RTEQuote, Elements: text(card.Answer)})
	}
	if card.Facts != "" {
		parts = append(parts, &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: text(card.Facts)})
	}
	if card.Link != "" {
		parts = append(parts, slack.NewRichTextSection(slack.NewRichTextSectionLinkElement(card.Link, card.Link, nil)))
	}
	blocks := []slack.Block{slack.NewRichTextBlock("", parts...)}
	var buttons []slack.BlockElement
	for _, button := range card.Buttons {
		label := slack.NewTextBlockObject(slack.PlainTextType, bridge.Clip(button.Label, 75), false, false)
		buttons = append(buttons, slack.NewButtonBlockElement(button.Data, button.Data, label))
	}
	if buttons != nil {
		blocks = append(blocks, slack.NewActionBlock("", buttons...))
	}
	return slack.MsgOptionCompose(
		slack.MsgOptionBlocks(blocks...),
		slack.MsgOptionText(card.Title, true), // for notifications
		slack.MsgOptionParse(false), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	)
}

// classify sorts the errors that Slack's methods document.
func classify(err error) error {
	if limit, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return &bridge.Throttled{Wait: limit.RetryAfter, Everywhere: true} // limits are for each method in a workspace
	}
	answer, ok := errors.AsType[slack.SlackErrorResponse](err)
	if !ok {
		return err
	}
	switch answer.Err {
	case "internal_error", "fatal_error", "service_unavailable", "request_timeout",
		"ratelimited", "rate_limited", "org_login_required", "team_added_to_org":
		return err
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type":
		return fmt.Errorf("%w: %w; copy both tokens again from the app's settings", bridge.ErrBarred, err)
	case "missing_scope":
		return fmt.Errorf("%w: %w; add %s to the app, and install it again",
			bridge.ErrBarred, err, cmp.Or(answer.Needed, "the manifest's scopes"))
	default:
		return fmt.Errorf("%w: %w", bridge.ErrRefused, err)
	}
}
