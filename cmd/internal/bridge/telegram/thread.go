package telegram

import (
	"context"
	"slices"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/muster/muster/cmd/internal/bridge"
)

const (
	remembered = 2000
	maxChain   = 100
)

// A memory holds the latest messages, since a bot cannot ask for any: a thread
// is a chain of replies, and each comes with only the one that it answers.
type memory struct {
	said  map[address]said
	order []address
}

type address struct{ chat, message int64 }

type said struct {
	bridge.Line
	room    string
	answers int64
	album   string // the same for the messages that were sent as one
}

func (h *memory) note(m *gotgbot.Message, filesOf func(*gotgbot.Message) []bridge.File) {
	at := address{m.Chat.Id, m.MessageId}
	s, known := h.said[at]
	s.Line = bridge.Line{ID: id(m.MessageId), Author: "someone", Text: m.GetText(), Files: filesOf(m)}
	s.room, s.album = m.Chat.Title, m.MediaGroupId
	if m.From != nil && m.ForwardOrigin == nil {
		s.Author, s.Bot = id(m.From.Id), m.From.IsBot
	}
	// In a forum, a message that answers nothing comes as a reply to its topic's start.
	if parent := m.ReplyToMessage; parent != nil && parent.ForumTopicCreated == nil {
		h.note(parent, filesOf)
		s.answers = parent.MessageId
	}
	h.said[at] = s
	if !known {
		h.order = append(h.order, at)
	}
	if len(h.order) > remembered {
		delete(h.said, h.order[0])
		h.order = h.order[1:]
	}
}

// album returns the messages that were sent as one with this, in order. Each has one file, and one may have a text.
func (h *memory) album(at address) (all []address) {
	album := h.said[at].album
	if album == "" {
		return []address{at}
	}
	for _, other := range h.order {
		if other.chat == at.chat && h.said[other].album == album {
			all = append(all, other)
		}
	}
	return all
}

// whole returns a message with the text and the files of its album, and the message that speaks for that.
func (h *memory) whole(at address) (line bridge.Line, speaker address) {
	album := h.album(at)
	speaker = album[max(0, slices.IndexFunc(album, func(a address) bool { return h.said[a].Text != "" }))]
	line = h.said[speaker].Line
	line.Files = nil
	for _, part := range album {
		line.Files = append(line.Files, h.said[part].Files...)
	}
	return line, speaker
}

// above returns the messages that one answers, nearest first.
func (h *memory) above(at address) (chain []int64) {
	for at.message = h.said[at].answers; at.message != 0 && len(chain) < maxChain; at.message = h.said[at].answers {
		chain = append(chain, at.message)
	}
	return chain
}

// Surroundings implements bridge.Chat.
func (c *Chat) Surroundings(_ context.Context, m *bridge.Mention) (room string, thread []bridge.Line, err error) {
	chat := number(m.Channel)
	for _, earlier := range slices.Backward(m.Above) {
		if line, _ := c.heard.whole(address{chat, number(earlier)}); line.Text != "" || line.Files != nil {
			thread = append(thread, line)
		}
	}
	return c.heard.said[address{chat, number(m.ID)}].room, thread, nil
}
