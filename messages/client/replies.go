package client

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/messages"
)

// pullExpiry is how long the server keeps a request for a reply. It so bounds the
// delay after a server has lost one, as it does when it restarts.
const pullExpiry = 2 * time.Second

// Replies calls deliver for each reply to a bridge, in order, until ctx ends,
// deliver fails or the bridge is revoked. A reply is kept until deliver has
// returned nil for it, so it may come twice; its Seq tells.
func (c *Client) Replies(ctx context.Context, deliver func(*messages.Reply) error) error {
	if !messages.Grants[c.id.Role].Replies && c.id.Role != messages.RoleOperator {
		return messages.ErrRefused.Errorf("%s %s gets no replies; use the URL of a bridge", c.id.Role, c.id.Name)
	}
	inbox, err := c.nc.SubscribeSync(c.nc.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }() // fails only on a closed connection
	puller := puller{Client: c, inbox: inbox}
	for ctx.Err() == nil {
		var msg *nats.Msg
		err := retry(ctx, func() (err error) {
			msg, err = puller.next(ctx)
			return err
		})
		if err != nil && !Temporary(err) {
			return fmt.Errorf("read the replies of %s: %w", c.id.Source(), err)
		} else if msg == nil {
			continue
		}
		var reply messages.Reply
		if err := messages.Decode(msg.Data, &reply); err != nil {
			return err
		}
		if err := deliver(&reply); err != nil {
			_ = msg.Nak() // if this is lost, the reply returns after its deadline
			return err
		}
		_ = msg.Ack() // if this is lost, the reply comes twice
	}
	return ctx.Err()
}

// A puller asks for one reply at a time, so that none sits in a buffer while its
// deadline passes. jetstream.Consumer would not do for that: Messages stalls if
// a message is handled before it has noted that its request was sent, and Next
// drops one that comes late.
type puller struct {
	*Client
	inbox *nats.Subscription
	found bool // the consumer is known to exist
}

// next returns nil if there was no reply before the request expired.
func (p *puller) next(ctx context.Context) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, pullExpiry+time.Second)
	defer cancel()
	if !p.found {
		if _, err := p.js.Consumer(ctx, messages.RepliesStream, p.id.Source()); err != nil {
			return nil, err
		}
	}
	msg, err := p.pull(ctx)
	if p.found = err == nil; err != nil { // looking for it again tells whether the cause lasts
		return nil, messages.ErrUnavailable.Errorf("%v", err)
	}
	return msg, nil
}

func (p *puller) pull(ctx context.Context) (*nats.Msg, error) {
	if late, _, _ := p.inbox.Pending(); late <= 0 { // its error comes again below
		subject := p.api() + ".CONSUMER.MSG.NEXT." + messages.RepliesStream + "." + p.id.Source()
		request := fmt.Appendf(nil, `{"batch":1,"expires":%d}`, pullExpiry)
		if err := p.nc.PublishRequest(subject, p.inbox.Subject, request); err != nil {
			return nil, err
		}
	}
	msg, err := p.inbox.NextMsgWithContext(ctx)
	if err != nil {
		return nil, err
	}
	switch status := msg.Header.Get("Status"); status {
	case "":
		return msg, nil
	case "408": // the request has expired
		return nil, nil
	default:
		return nil, fmt.Errorf("%s %s", status, msg.Header.Get("Description"))
	}
}
