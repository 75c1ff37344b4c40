package store

import (
	"bytes"
	"context"
	"slices"
	"sort"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// Bounds on one page of history, which is one message.
const (
	pageBytes    = 900 << 10
	pageMessages = 2000
	pageScan     = 8 << 20 // bytes looked through
)

// History returns the next events that a query asks for.
func (l *Log) History(ctx context.Context, query messages.HistoryQuery) (page messages.HistoryPage, err error) {
	page.Cursor = query.Cursor
	if page.Cursor == 0 {
		page.Cursor, err = l.search(ctx, func(msg *jetstream.RawStreamMsg, h Header) bool {
			// A record is stored after its events happen.
			return h.Seq > query.After && !msg.Time.Before(query.Since)
		})
		if err != nil {
			return page, err
		}
	}
	unwanted := func(e messages.Event) bool {
		return e.Seq <= query.After || e.Time.Before(query.Since.Truncate(time.Millisecond)) ||
			query.Task != "" && e.Task != query.Task
	}
	for size, scanned, n := 0, 0, 0; ; n++ {
		msg, err := l.stream.at(ctx, page.Cursor)
		if msg == nil {
			return page, err
		}
		header, lines, err := decodeMessage(msg.Data)
		if err != nil {
			return page, err
		}
		page.More = n == pageMessages || scanned > pageScan || len(page.Events) > 0 && size+len(lines) > pageBytes
		if page.More {
			return page, nil
		}
		scanned += len(lines)
		if msg.Subject == subjectPart {
			end, err := l.stream.next(ctx, subjectCommit, msg.Sequence)
			if end == nil { // still being written, or the last thing that a lead began
				return page, err
			} else if TermOf(end.Data) != header.Term {
				lines = nil
			}
		}
		if !query.Until.IsZero() {
			first, _, _ := bytes.Cut(lines, newline)
			began, err := appendEvents(nil, first)
			if err != nil || len(began) > 0 && began[0].Time.After(query.Until) {
				return page, err
			}
		}
		if query.Task != "" {
			lines = mentioning(lines, query.Task)
		}
		had := len(page.Events)
		if page.Events, err = appendEvents(slices.Grow(page.Events, bytes.Count(lines, newline)), lines); err != nil {
			return page, err
		}
		page.Events = page.Events[:had+len(slices.DeleteFunc(page.Events[had:], unwanted))]
		page.Cursor, size = msg.Sequence+1, size+len(lines)
		// A part has a successor, which would hardly fit: reading it to find that out doubles the work.
		if page.More = msg.Subject == subjectPart && size > pageBytes/2; page.More {
			return page, nil
		}
	}
}

// mentioning returns the lines that may be about a task, so that no other is decoded.
func mentioning(lines []byte, task string) []byte {
	field := append([]byte(`"task":`), messages.Encode(task)...)
	return linesWhere(lines, func(line []byte) bool { return bytes.Contains(line, field) })
}

// search returns the place of the first message for which reached holds, as it must for all later ones.
func (l *Log) search(ctx context.Context, reached func(*jetstream.RawStreamMsg, Header) bool) (uint64, error) {
	state, err := l.stream.whole(ctx)
	if err != nil {
		return 0, err
	}
	skip := sort.Search(int(state.Msgs), func(i int) bool {
		msg, getErr := l.stream.next(ctx, logSubjects, state.FirstSeq+uint64(i))
		if msg == nil {
			err = getErr
			return true
		}
		header, _, _ := decodeHeader(msg.Data)
		return reached(msg, header)
	})
	return max(state.FirstSeq+uint64(skip), 1), err
}

// Trim drops history that was stored before the given time, but nothing from
// the snapshot record at place on.
func (l *Log) Trim(ctx context.Context, place uint64, before time.Time) error {
	keep, err := l.search(ctx, func(msg *jetstream.RawStreamMsg, _ Header) bool {
		return msg.Sequence >= place || !msg.Time.Before(before)
	})
	if err != nil || keep <= 1 {
		return err
	}
	return l.stream.Purge(ctx, jetstream.WithPurgeSequence(min(keep, place)))
}
