package bridge

import (
	"context"
	"errors"
	"maps"
	"time"
)

const (
	// gap is the pace that both Slack and Telegram ask for within one channel.
	gap         = time.Second
	showTimeout = 15 * time.Second
)

// A scope is what a pause applies to: one message, one channel, or with neither, all.
type scope struct{ channel, key string }

// paint takes each due card to the chat. One that must wait holds up no other,
// beyond what a rate limit demands.
func (b *Bridge) paint(ctx context.Context) error {
	pauses, pacers := map[scope]time.Time{}, map[string]*pacer{}
	for ctx.Err() == nil {
		maps.DeleteFunc(pauses, func(_ scope, until time.Time) bool { return time.Now().After(until) })
		r := b.store.due(func(r *record) bool {
			return pauses[scope{}].IsZero() && pauses[scope{channel: r.Channel}].IsZero() &&
				pauses[scope{key: r.Key}].IsZero()
		})
		if r.Due == nil {
			b.idle(ctx, pauses)
			continue
		}
		message, err := b.show(ctx, r)
		pauses[scope{channel: r.Channel}] = time.Now().Add(gap)
		log := b.Log.With().Err(err).Str("task_id", r.Task).Str("channel_id", r.Channel).Logger()
		switch limit, throttled := errors.AsType[*Throttled](err); {
		case errors.Is(err, ErrBarred):
			return err
		case throttled:
			log.Warn().Msg("over the chat's rate limit")
			where := scope{channel: r.Channel}
			if limit.Everywhere {
				where = scope{}
			}
			pauses[where] = time.Now().Add(max(limit.Wait, gap))
		case err != nil && !errors.Is(err, ErrRefused):
			log.Warn().Msg("will send a message again")
			if pacers[r.Key] == nil {
				pacers[r.Key] = newPacer()
			}
			pauses[scope{key: r.Key}] = time.Now().Add(pacers[r.Key].NextBackOff())
		default:
			delete(pacers, r.Key)
			if err != nil {
				log.Error().Msg("the chat refused a message")
			}
			if err := b.shown(r, message, err == nil); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// idle waits for a new card, or the end of a pause.
func (b *Bridge) idle(ctx context.Context, pauses map[scope]time.Time) {
	wait := time.Hour
	for _, until := range pauses {
		wait = min(wait, time.Until(until))
	}
	select {
	case <-b.store.changed:
	case <-time.After(wait):
	case <-ctx.Done():
	}
}

// show outlives ctx: a post that is cut short may have worked, and would be made twice.
func (b *Bridge) show(ctx context.Context, r record) (string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), showTimeout)
	defer cancel()
	return b.Chat.Show(ctx, r.Place, r.Message, r.Due)
}

// shown records that the chat took or refused a card. If it refused an edit, as
// it does once the message is deleted, the card stays due as a new message.
func (b *Bridge) shown(sent record, message string, taken bool) error {
	return b.store.change(sent.Key, sent.Place, func(r *record) {
		r.Message = ""
		if taken {
			r.Message, r.Shown = message, sent.Tree
		}
		if r.Due == sent.Due && (taken || sent.Message == "") {
			r.Due = nil
		}
	})
}
