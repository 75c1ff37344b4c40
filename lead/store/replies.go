package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// Replies holds what bridges should tell their people, until each bridge acknowledges it.
type Replies struct{ stream stream }

// AddBridge makes the source's consumer, unless it has one.
func (r *Replies) AddBridge(ctx context.Context, source string) error {
	_, err := r.stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: source, FilterSubject: messages.SubjectReply.Of(source), AckPolicy: jetstream.AckExplicitPolicy,
	})
	if err != nil {
		return fmt.Errorf("make the reply consumer of %s: %w", source, err)
	}
	return nil
}

// RemoveBridge drops the source's consumer, if it has one, and the replies that wait for it.
func (r *Replies) RemoveBridge(ctx context.Context, source string) error {
	if err := r.stream.DeleteConsumer(ctx, source); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return fmt.Errorf("drop the reply consumer of %s: %w", source, err)
	}
	return r.stream.Purge(ctx, jetstream.WithPurgeSubject(messages.SubjectReply.Of(source)))
}

// Trim drops the replies that were stored before the given time.
func (r *Replies) Trim(ctx context.Context, before time.Time) error {
	var keep uint64
	for {
		msg, err := r.stream.next(ctx, ">", keep)
		if err != nil {
			return err
		} else if msg == nil || !msg.Time.Before(before) {
			break
		}
		keep = msg.Sequence + 1
	}
	if keep == 0 { // to the server, 0 means all
		return nil
	}
	return r.stream.Purge(ctx, jetstream.WithPurgeSequence(keep))
}

// Send stores replies in order.
func (r *Replies) Send(ctx context.Context, replies []messages.Reply) error {
	for i := range replies {
		reply := &replies[i]
		// The id drops most repeats after a change of lead.
		id := jetstream.WithMsgID(strconv.FormatUint(reply.Seq, 10))
		msg := &nats.Msg{Subject: messages.SubjectReply.Of(reply.Source), Data: messages.Encode(reply)}
		if len(msg.Data) > maxReply {
			msg.Data = messages.Encode(shortened(*reply))
		}
		if _, err := r.stream.publish(ctx, msg, id); err != nil {
			return fmt.Errorf("store a reply to %s: %w", reply.Source, err)
		}
	}
	return nil
}

// maxReply keeps a reply inside a stock server's limit of 1 MiB. JSON can make six bytes of one.
const maxReply = 900 << 10

// shortened leaves out the longest parts of a reply. One that the server refused would hold up all others.
func shortened(r messages.Reply) *messages.Reply {
	r.Text = messages.Head(r.Text, messages.MaxInlineText)
	r.Answer = messages.Nullable(messages.Head(string(r.Answer), messages.MaxInlineText))
	r.History, r.Conversation, r.Review, r.Verify.Tests = nil, nil, nil, nil
	return &r
}
