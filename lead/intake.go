package lead

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// The intake weighs a submission as one, and one more for each KiB.
const (
	// turnWeight ends a source's turn.
	turnWeight = 256
	// intakeWeight bounds what is on its way to the log, and so what another source's task waits behind.
	intakeWeight = 4096
)

// The intake turns the inbox's messages into inputs. Sources take turns, so that one
// source's flood delays only itself.
type intake struct {
	store   *store.Store
	config  *configuration
	loop    inputs
	replies *replies
	trimmer *trimmer
	backlog *backlog
	room    *semaphore.Weighted

	// These are feed's own.
	begun map[uint64]messages.Submissions // the messages that are taken in part
	rates policy.Rates
}

func newIntake(s *store.Store, from store.Position, c *configuration, loop inputs, r *replies, t *trimmer) *intake {
	return &intake{
		store: s, config: c, loop: loop, replies: r, trimmer: t,
		backlog: newBacklog(from), room: semaphore.NewWeighted(intakeWeight), begun: map[uint64]messages.Submissions{},
	}
}

// read fills the backlog.
func (in *intake) read(ctx context.Context) error {
	return in.store.Inbox.Follow(ctx, in.backlog.from, func(letter store.Letter) error {
		in.backlog.add(letter)
		return nil
	})
}

// feed empties it.
func (in *intake) feed(ctx context.Context) error {
	for {
		letter, taken, ok := in.backlog.next(in.replies.backedUp)
		switch {
		case !ok:
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-in.backlog.added:
			case <-in.replies.eased:
			}
		case in.config.unread != nil && letter.Waited: // it was sent to a lead that could have admitted it
			return in.loop.change(ctx, func(l *loop) { l.halted = true })
		default:
			if err := in.takeTurn(ctx, &letter, taken); err != nil {
				return err
			}
		}
	}
}

// takeTurn sends the loop the next submissions of a message.
func (in *intake) takeTurn(ctx context.Context, letter *letter, taken int) error {
	all, err := in.open(ctx, letter)
	if err != nil {
		return err
	}
	batch := &submissions{intake: in, source: letter.Source}
	batch.items = make([]submission, 0, max(0, min(all.Len()-taken, turnWeight)))
	current, _ := in.config.get()
	for ; taken < all.Len() && batch.weight < turnWeight; taken++ {
		parsed := all.Parse(taken)
		item := submission{&messages.Request{Submission: parsed.Submission}, parsed.Err}
		if item.refusal == nil && parsed.Own == nil {
			// By when it was stored: a backlog from the lead's absence is no flood.
			item.refusal = cmp.Or(in.config.unread, in.rates.Take(current.Settings, letter.Source, parsed.Sender, letter.Stored))
		}
		if len(parsed.Text) > messages.MaxInlineText {
			if err := in.setTextAside(ctx, letter.Source, &item, fmt.Sprintf("text.%d.%d", letter.Seq, taken)); err != nil {
				return err
			}
		}
		batch.items = append(batch.items, item)
		batch.weight += 1 + all.Size(taken)>>10
	}

	next := store.Place{Seq: letter.Seq, Taken: taken}
	if taken < all.Len() {
		in.begun[letter.Seq] = all
	} else {
		delete(in.begun, letter.Seq)
		next, batch.finished = store.Place{Seq: letter.Seq + 1}, true
	}
	batch.position = in.backlog.advance(letter.Source, next)
	if err := in.room.Acquire(ctx, batch.share()); err != nil {
		return err
	}
	return in.loop.send(ctx, batch)
}

func (in *intake) open(ctx context.Context, letter *letter) (all messages.Submissions, err error) {
	if begun, ok := in.begun[letter.Seq]; ok {
		return begun, nil
	}
	data := letter.Data
	if letter.dropped {
		if data, err = in.store.Inbox.Get(ctx, letter.Seq); err != nil {
			return all, err
		}
	}
	limit := messages.MaxTasks
	if letter.Seq < in.backlog.from.Limited { // it was acknowledged when there was none
		limit = math.MaxInt
	}
	return messages.SplitSubmissions(data, limit), nil
}

// setTextAside moves a long text to a blob, so that events and memory hold only its head.
func (in *intake) setTextAside(ctx context.Context, source string, item *submission, blob string) error {
	request, text := item.request, item.request.Text
	request.Text = messages.Head(text, messages.MaxReason)
	if item.refusal != nil {
		return nil
	}
	var repeat bool
	err := in.loop.Read(ctx, func(m *state.Machine) { _, repeat = m.TaskOfKey(source, request.Key) })
	if err != nil {
		return err
	} else if repeat { // no task would own the blob
		request.Text = text
		return nil
	}
	request.TextBlob, request.Revision = blob, policy.Fold(text)
	_, err = in.store.Blobs.Write(ctx, blob, strings.NewReader(text))
	return err
}

// submissions are one turn of a source. They move the inbox's position, which is committed with their events.
type submissions struct {
	intake   *intake
	source   string
	items    []submission
	weight   int
	finished bool // they are the last of their message
	position store.Position
	unowned  []string // the blobs of texts that no task has taken
}

type submission struct {
	request *messages.Request
	refusal error
}

func (s *submissions) share() int64 { return int64(min(max(s.weight, 1), intakeWeight)) }

func (s *submissions) decide(l *loop) {
	for _, item := range s.items {
		blob := item.request.TextBlob
		if !l.machine.Submit(s.source, item.request, item.refusal) && blob != "" {
			s.unowned = append(s.unowned, blob)
		}
	}
	l.header.Inbox, l.moved = s.position, true
}

func (s *submissions) look(*loop) bool { return true }

func (s *submissions) stored() {
	s.intake.trimmer.note(s)
	s.intake.room.Release(s.share())
}
