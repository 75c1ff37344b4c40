package slack

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync"

	"github.com/slack-go/slack"

	"github.com/muster/muster/cmd/internal/bridge"
)

const (
	pageSize = 200 // the most that Slack recommends
	maxPages = 10
)

// Surroundings implements bridge.Chat.
func (c *Chat) Surroundings(ctx context.Context, m *bridge.Mention) (room string, thread []bridge.Line, err error) {
	room, roomErr := c.roomName(ctx, m.Channel)
	query := slack.GetConversationRepliesParameters{
		ChannelID: m.Channel, Timestamp: m.Root, Latest: m.ID, Limit: pageSize,
	}
	seen := map[string]bool{m.ID: true} // a page may repeat the first message
	for page := 0; m.Root != m.ID && page < maxPages && (page == 0 || query.Cursor != ""); page++ {
		var messages []slack.Message
		if messages, _, query.Cursor, err = c.api.GetConversationRepliesContext(ctx, &query); err != nil {
			break
		}
		for _, earlier := range messages {
			if !seen[earlier.Timestamp] {
				seen[earlier.Timestamp] = true
				thread = append(thread, c.line(&earlier.Msg))
			}
		}
	}
	return room, thread, classify(cmp.Or(err, roomErr))
}

func (c *Chat) roomName(ctx context.Context, channel string) (string, error) {
	if strings.HasPrefix(channel, "D") { // a direct message
		return "", nil
	}
	info, err := c.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: channel})
	if err != nil {
		return "", err
	}
	return info.Name, nil
}

// quoted returns the answer on one of the bot's own cards.
func quoted(block *slack.RichTextBlock) (texts []string) {
	for _, part := range block.Elements {
		if quote, ok := part.(*slack.RichTextQuote); ok {
			for _, element := range quote.Elements {
				if text, ok := element.(*slack.RichTextSectionTextElement); ok {
					texts = append(texts, text.Text)
				}
			}
		}
	}
	return texts
}

var markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([^<>|]*)(?:\|([^<>]*))?>`) })

// plain turns Slack's text into what was typed, without the bot's name. Slack escapes only &, < and >.
func (c *Chat) plain(text string) string {
	text = markup().ReplaceAllStringFunc(text, func(tag string) string {
		parts := markup().FindStringSubmatch(tag)
		switch target, label := parts[1], parts[2]; {
		case target == "@"+c.user:
			return ""
		case label == "":
			return target
		case strings.HasPrefix(target, "#"):
			return "#" + label
		case strings.HasSuffix(target, label), strings.HasPrefix(target, "!"): // Slack makes a link of main.py
			return label
		default:
			return label + " (" + target + ")"
		}
	})
	return bridge.Request(strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text))
}
