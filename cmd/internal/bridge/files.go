package bridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// filePatience is for one file, with the pauses that the chat asks for.
const filePatience = 75 * time.Second

var (
	errTooLarge = fmt.Errorf("it is larger than %d MiB", messages.MaxAttachment>>20)
	errTooMany  = fmt.Errorf("a message takes at most %d files", messages.MaxAttachments)
	// Only the lead knows whether a guest is admitted, and it would by then have had to store the files.
	errGuest = errors.New("files are taken only from the team and its owners")
)

// A letter is all that goes to the agent with a mention's text.
type letter struct {
	room   string
	thread []Line
	files  []messages.Attachment
}

// gather reads a mention's thread, and uploads its files and those that the thread has gained since it last
// reached a task. It refuses if one of the mention's own is missing. Of the others, the person and the agent are told.
func (b *Bridge) gather(ctx context.Context, m *Mention) (l letter, refusal, err error) {
	l.room, l.thread = b.surroundings(ctx, m)
	own := slices.Clone(m.Files)
	for _, line := range m.Forwarded {
		own = append(own, line.Files...)
	}
	for _, f := range own {
		if err := b.attach(ctx, m, &l, f); err != nil {
			return l, fmt.Errorf("%s could not be attached: %w", fileName(f), err), ctx.Err()
		}
	}
	var missing []string
	for _, line := range slices.Backward(l.thread) {
		if r := b.store.get(b.key(m.Channel, line.ID)); r.Reached {
			break
		}
		for _, f := range line.Files {
			if err := b.attach(ctx, m, &l, f); err != nil {
				missing = append(missing, fmt.Sprintf("%s is not attached: %v.", fileName(f), err))
			}
		}
	}
	l.thread = append(l.thread, m.Forwarded...)
	if ctx.Err() != nil || missing == nil {
		return l, nil, ctx.Err()
	}
	why := strings.Join(missing, "\n")
	l.thread = append(l.thread, Line{Author: "muster", Bot: true, Text: why})
	card := &Card{Title: "The agent does not get all of this thread's files", Facts: Clip(why, maxDetail)}
	return l, nil, b.post(b.key(m.Channel, m.ID)+"/files", m.Place, card)
}

func (b *Bridge) attach(ctx context.Context, m *Mention, l *letter, f File) error {
	switch {
	case b.tier(m.Sender) == messages.Guest:
		return errGuest
	case len(l.files) == messages.MaxAttachments:
		return errTooMany
	case f.Size > messages.MaxAttachment:
		return errTooLarge
	}
	ctx, cancel := context.WithTimeout(ctx, filePatience)
	defer cancel()
	var content download
	var last error
	err := b.Retry(ctx, "fetch a file", func() error {
		content.data = content.data[:0]
		last = f.Fetch(ctx, &content)
		return last
	})
	if err != nil {
		return last
	}
	attached, err := b.Fleet.Attach(ctx, fileName(f), bytes.NewReader(content.data))
	if client.Temporary(err) {
		return errLeadAway
	} else if err == nil {
		l.files = append(l.files, attached)
	}
	return err
}

// A download holds a file, up to the limit.
type download struct{ data []byte }

func (d *download) Write(p []byte) (int, error) {
	if len(d.data)+len(p) > messages.MaxAttachment {
		return 0, fmt.Errorf("%w: %w", ErrRefused, errTooLarge)
	}
	d.data = append(d.data, p...)
	return len(p), nil
}

// fileName makes one element of a path from whatever the chat calls a file. A long name keeps its end.
func fileName(f File) string {
	const longest = 60 // characters, of up to four bytes
	name := []rune(strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || !unicode.IsPrint(r) {
			return '_'
		}
		return r
	}, f.Name))
	return cmp.Or(strings.TrimLeft(string(name[max(0, len(name)-longest):]), ". "), "file")
}
