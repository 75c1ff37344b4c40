package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/muster/muster/cmd/internal/bridge"
)

// line returns all that a message of a thread says and holds.
func (c *Chat) line(m *slack.Msg) bridge.Line {
	line := bridge.Line{ID: m.Timestamp, Author: cmp.Or(m.User, m.BotID), Bot: m.BotID != "", Files: c.files(m.Files)}
	words := []string{c.plain(m.Text)}
	for _, block := range m.Blocks.BlockSet {
		// A person's rich text is in Text too. A bot's Text may be no more than a notification.
		if rich, ok := block.(*slack.RichTextBlock); ok && m.User == c.user {
			words = append(words, quoted(rich)...)
		} else if !ok || line.Bot {
			words = append(words, c.blockText(block))
		}
	}
	for _, shared := range c.attached(m.Attachments) {
		words, line.Files = append(words, shared.Text), append(line.Files, shared.Files...)
	}
	line.Text = paragraphs(words)
	return line
}

func paragraphs(words []string) string {
	return strings.Join(slices.Compact(slices.DeleteFunc(words, func(s string) bool { return s == "" })), "\n")
}

// attached returns what Slack calls attachments: forwarded messages, previews of links, and the bodies of alerts.
// Whoever posts one can name any author, so none counts as the team's.
func (c *Chat) attached(attachments []slack.Attachment) (lines []bridge.Line) {
	for _, a := range attachments {
		words := []string{c.plain(a.Pretext), c.plain(a.Title), c.plain(a.Text)}
		for _, field := range a.Fields {
			words = append(words, c.plain(field.Title+": "+field.Value))
		}
		for _, block := range a.Blocks.BlockSet {
			words = append(words, c.blockText(block))
		}
		text := cmp.Or(paragraphs(words), c.plain(a.Fallback))
		if a.IsShare || a.IsMsgUnfurl {
			from := "Forwarded from " + cmp.Or(a.AuthorName, a.AuthorSubname, "someone") + ":"
			text = paragraphs([]string{from, text, a.FromURL})
		}
		lines = append(lines, bridge.Line{Author: "someone", Text: text, Files: c.files(a.Files)})
	}
	return lines
}

// blockText returns the words of a block of any type, which all keep them under the same few names.
func (c *Chat) blockText(block slack.Block) string {
	var tree any
	data, err := json.Marshal(block)
	if err != nil || block.BlockType() == slack.MBTAction || json.Unmarshal(data, &tree) != nil {
		return ""
	}
	return strings.TrimSpace(c.textOf(tree))
}

func (c *Chat) textOf(node any) (text string) {
	switch node := node.(type) {
	case string:
		return node
	case []any:
		for _, part := range node {
			text += c.textOf(part)
		}
	case map[string]any:
		for _, name := range []string{"title", "text", "fields", "elements", "rows", "alt_text"} {
			text += c.textOf(node[name])
		}
		switch node["type"] {
		case slack.MarkdownType:
			return c.plain(text) + "\n"
		case "link":
			return strings.TrimSpace(text + " " + c.textOf(node["url"]))
		case "text": // a run within a line
		default:
			if text != "" && !strings.HasSuffix(text, "\n") {
				text += "\n"
			}
		}
	}
	return text
}

// files returns a message's files. A snippet is one.
func (c *Chat) files(files []slack.File) (all []bridge.File) {
	for _, f := range files {
		all = append(all, bridge.File{
			Name: cmp.Or(f.Name, f.Title, f.ID), Size: int64(f.Size),
			Fetch: func(ctx context.Context, w io.Writer) error { return c.fetch(ctx, &f, w) },
		})
	}
	return all
}

func (c *Chat) fetch(ctx context.Context, f *slack.File, w io.Writer) (err error) {
	if f.URLPrivate == "" { // in a channel that is shared with another workspace, an event has only its id
		if f, _, _, err = c.api.GetFileInfoContext(ctx, f.ID, 0, 0); err != nil {
			return classify(err)
		}
	}
	if f.IsExternal {
		return fmt.Errorf("%w: it is kept outside Slack", bridge.ErrRefused)
	}
	// The library sends the token to Slack's own hosts alone, and tells the sign-in page from a file.
	err = c.downloads.GetFileContext(ctx, cmp.Or(f.URLPrivateDownload, f.URLPrivate), w)
	status, _ := errors.AsType[slack.StatusCodeError](err)
	passes := errors.As(err, new(*url.Error)) || errors.As(err, new(*slack.RateLimitedError)) ||
		errors.Is(err, io.ErrUnexpectedEOF) || status.Code >= http.StatusInternalServerError
	if err == nil || passes || errors.Is(err, bridge.ErrRefused) {
		return classify(err)
	}
	return fmt.Errorf("%w: %w; does the app have the scope files:read?", bridge.ErrRefused, err)
}
