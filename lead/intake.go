package lead

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/lead/upload"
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
	archive *store.Archive
	config  *configuration
	loop    inputs
	replies *replies
	trimmer *trimmer
	uploads *upload.Keeper
	backlog *backlog
	room    *semaphore.Weighted

	begun map[uint64]messages.Submissions // the messages that are taken in part; feed's own
}

func newIntake(
	from *recovered, c *configuration, loop inputs, r *replies, t *trimmer, u *upload.Keeper,
) *intake {
	return &intake{
		store: from.store, archive: from.archive, config: c, loop: loop, replies: r, trimmer: t, uploads: u,
		backlog: newBacklog(from.header.Inbox), room: semaphore.NewWeighted(intakeWeight), begun: map[uint64]messages.Submissions{},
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
	batch := &submissions{intake: in, source: letter.Source, sent: letter.Stored}
	batch.items = make([]submission, 0, max(0, min(all.Len()-taken, turnWeight)))
	for ; taken < all.Len() && batch.weight < turnWeight; taken++ {
		parsed := all.Parse(taken)
		item := submission{request: &messages.Request{Submission: parsed.Submission}, refusal: parsed.Err}
		if parsed.Own == nil {
			item.refusal = cmp.Or(item.refusal, in.config.unread)
		}
		if item.refusal == nil && len(parsed.Attachments) > 0 {
			item.claim, item.refusal = in.uploads.Claim(ctx, letter.Source, parsed.Attachments, nil)
			if _, refused := errors.AsType[*messages.Error](item.refusal); item.refusal != nil && !refused {
				return item.refusal
			}
		}
		long := len(parsed.Text) > messages.MaxInlineText
		if long && item.refusal != nil {
			item.request.Text = messages.Head(parsed.Text, messages.MaxReason)
		} else if long {
			blob := fmt.Sprintf("text.%d.%d", letter.Seq, taken)
			if err := in.setTextAside(ctx, letter.Source, &item, blob); err != nil {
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

// errRepeat is seen only if the first task with the key expires at that very moment.
var errRepeat = errors.New("its key has been used before")

// setTextAside moves a long text to a blob, so that events and memory hold only its head.
func (in *intake) setTextAside(ctx context.Context, source string, item *submission, blob string) error {
	request, text := item.request, item.request.Text
	request.Text = messages.Head(text, messages.MaxReason)
	request.Revision = policy.TextDigest(text)
	err := in.loop.Read(ctx, func(m *state.Machine) {
		item.refusal = m.Intake.WouldRefuse(source, *request)
		if _, repeat := m.Intake.TaskOfKey(source, request.Key); repeat {
			item.refusal = errRepeat
		}
	})
	if err != nil || item.refusal != nil { // no task would own the blob
		return err
	}
	request.TextBlob = blob
	request.TextSum, err = in.store.Blobs.Write(ctx, blob, strings.NewReader(text))
	return err
}

// submissions are one turn of a source. They move the inbox's position, which is committed with their events.
type submissions struct {
	intake   *intake
	source   string
	sent     time.Time
	items    []submission
	weight   int
	finished bool // they are the last of their message
	position store.Position
	unowned  []string // the blobs of texts that no task has taken
}

type submission struct {
	request *messages.Request
	refusal error
	claim   upload.Claim
}

func (s *submissions) share() int64 { return int64(min(max(s.weight, 1), intakeWeight)) }

func (s *submissions) decide(l *loop) {
	defer l.machine.Intake.Forget()
	for _, item := range s.items {
		item.refusal = cmp.Or(item.refusal, l.machine.Intake.Recall(s.source, item.request.After, s.intake.archive.Recall))
		blob := item.request.TextBlob
		accepted := l.machine.Intake.Submit(s.source, item.request, s.sent, item.refusal)
		item.claim.End(accepted)
		if !accepted && blob != "" {
			s.unowned = append(s.unowned, blob)
		}
	}
	l.header.Inbox, l.mustCommit = s.position, true
}

func (s *submissions) look(*loop) bool { return true }

func (s *submissions) stored() {
	s.intake.trimmer.note(s)
	s.intake.room.Release(s.share())
}
