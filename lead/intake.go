package lead

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// intakeBatch is how many submissions of one message go into one input.
const intakeBatch = 256

// takeInbox turns inbox messages into inputs, each of which moves the inbox
// position that is committed with its events.
func (t *term) takeInbox(ctx context.Context, from store.Position) error {
	var rates policy.Rates
	return t.store.Inbox.Follow(ctx, from.Seq, func(letter store.Letter) error {
		if t.ConfigError != nil && letter.Waited { // it was sent to a lead that could have admitted it
			t.halted.Store(true)
			<-ctx.Done()
			return ctx.Err()
		}
		seq, source, parsed := letter.Seq, letter.Source, messages.ParseSubmissions(letter.Data)
		current, _ := t.config.get()
		taken := 0
		if seq == from.Seq {
			taken = min(from.Taken, len(parsed))
		}
		for {
			batch := parsed[taken:min(taken+intakeBatch, len(parsed))]
			requests := make([]*messages.Request, len(batch))
			for i := range batch {
				requests[i] = &messages.Request{Submission: batch[i].Submission}
				if err := t.setTextAside(ctx, source, requests[i], fmt.Sprintf("text.%d.%d", seq, taken+i)); err != nil {
					return err
				}
				if batch[i].Err == nil && batch[i].Own == nil {
					// By when it was stored: a backlog from the lead's absence is no flood.
					batch[i].Err = cmp.Or(t.ConfigError, rates.Take(current.Settings, source, batch[i].Sender, letter.Stored))
				}
			}
			taken += len(batch)
			next := store.Position{Seq: seq, Taken: taken}
			if taken == len(parsed) {
				next = store.Position{Seq: seq + 1}
			}
			err := t.send(ctx, input{apply: func(m *state.Machine) {
				for i, request := range requests {
					m.Submit(source, request, batch[i].Err)
				}
				t.header.Inbox = next
			}})
			if err != nil || taken == len(parsed) {
				return err
			}
		}
	})
}

// setTextAside moves a long text to a blob, so that events and memory hold only its head.
func (t *term) setTextAside(ctx context.Context, source string, request *messages.Request, blob string) error {
	text := request.Text
	if len(text) <= messages.MaxInlineText {
		return nil
	}
	request.Text = messages.Head(text, messages.MaxReason)
	if len(text) > messages.MaxText {
		return nil // it is refused
	}
	repeat, err := read(ctx, t, func(m *state.Machine) bool {
		_, known := m.TaskOfKey(source, request.Key)
		return known
	})
	if repeat || err != nil { // no task would own the blob
		request.Text = text
		return err
	}
	request.TextBlob, request.Revision = blob, policy.TextDigest(text)
	return t.store.Blobs.Write(ctx, blob, strings.NewReader(text))
}
