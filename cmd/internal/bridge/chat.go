package bridge

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// A Chat is one bot's transport to a chat service. Listen and Show run at the same time.
type Chat interface {
	// Login checks the token, and returns the bot's own id. It is called first.
	Login(ctx context.Context) (bot string, err error)
	// Listen passes on what people address to the bot, one thing at a time, until
	// ctx ends or the bridge fails. It passes on nothing from a bot, and
	// acknowledges nothing to the service before the bridge has taken it.
	Listen(ctx context.Context, b *Bridge) error
	// Surroundings returns the name of a mention's channel, and the thread before
	// it, oldest first. With an error it returns what it has.
	Surroundings(ctx context.Context, m *Mention) (room string, thread []Line, err error)
	// Show edits a message, or posts one if message is empty, and returns its id. If the
	// channel has moved, that id starts with the new channel's and a colon.
	Show(ctx context.Context, at Place, message string, card *Card) (string, error)
	// Room returns how many UTF-16 code units of a card's text fit one message.
	Room() int
}

// The errors of a Chat. Any other may pass, so the call is made again.
var (
	ErrRefused = errors.New("the chat refuses it")              // this call will never work
	ErrBarred  = errors.New("the chat does not let the bot in") // no call will, until an operator acts
)

// Throttled is the error of a call that went over a rate limit.
type Throttled struct {
	Wait       time.Duration
	Everywhere bool // the limit is not that of one channel
}

func (t *Throttled) Error() string { return "the chat asks for a pause of " + t.Wait.String() }

// A Place says where a mention was made, in the chat's own ids.
type Place struct {
	Channel string `json:"channel"`
	ID      string `json:"id"`
	Topic   string `json:"topic,omitempty"` // a part of the channel
	Root    string `json:"root"`            // the first message of the thread; the bridge fills it in
}

// A Mention is a person's message to the bot.
type Mention struct {
	Place
	Above     []string // the messages that it answers, nearest first
	Sender    string
	Text      string // plain, without the bot's name
	Files     []File
	Forwarded []Line // others' messages that it carries
}

// A Line is an earlier message of a thread.
type Line struct {
	ID, Author, Text string
	Bot              bool
	Files            []File
}

// A File is one that a message has. Fetch returns the errors of a Chat.
type File struct {
	Name  string
	Size  int64 // 0 if unknown
	Fetch func(context.Context, io.Writer) error
}

// A Press is a person's use of a button.
type Press struct{ Channel, Sender, Data string }

// A Card is one message of the bot. Its Answer and Facts hold anybody's words,
// so a Chat shows them as they are, with no markup or mention.
type Card struct {
	Title   string   `json:"title"`
	Answer  string   `json:"answer,omitempty"`
	Facts   string   `json:"facts,omitempty"`
	Link    string   `json:"link,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
}

// A Button's Data has at most 64 bytes.
type Button struct {
	Label string `json:"label"`
	Data  string `json:"data"`
}

// A pacer backs off for ever, and for no less than its last error asks.
type pacer struct {
	backoff.BackOff
	last error
}

func newPacer() *pacer {
	return &pacer{
		BackOff: backoff.NewExponentialBackOff(backoff.WithMaxInterval(30*time.Second), backoff.WithMaxElapsedTime(0)),
	}
}

func (p *pacer) NextBackOff() time.Duration {
	if limit, ok := errors.AsType[*Throttled](p.last); ok {
		return max(limit.Wait, p.BackOff.NextBackOff())
	}
	return p.BackOff.NextBackOff()
}

// Retry repeats a call until it works, ctx ends, or its error is ErrRefused,
// ErrBarred or a backoff.Permanent.
func (b *Bridge) Retry(ctx context.Context, what string, call func() error) error {
	p := newPacer()
	return backoff.RetryNotify(func() error {
		p.last = call()
		if errors.Is(p.last, ErrRefused) || errors.Is(p.last, ErrBarred) {
			return backoff.Permanent(p.last)
		}
		return p.last
	}, backoff.WithContext(p, ctx), func(err error, wait time.Duration) {
		b.Log.Warn().Err(err).Str("call", what).Dur("wait_ms", wait).Msg("will try again")
	})
}
