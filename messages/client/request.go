package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// Ask sends a request to the lead, again and again while none answers, and
// decodes the answer into result.
func (c *Client) Ask(ctx context.Context, subject messages.Subject, request, result any) error {
	answer, err := c.request(ctx, &nats.Msg{Subject: subject.Of(c.id.Name), Data: messages.Encode(request)})
	if err != nil {
		return err
	}
	return messages.Decode(answer.Data, result)
}

func (c *Client) request(ctx context.Context, msg *nats.Msg) (answer *nats.Msg, err error) {
	var done func()
	err = retry(ctx, func() error {
		answer, err = c.requestOnce(ctx, msg)
		if done == nil && c.Waiting != nil && Temporary(err) {
			done = c.Waiting()
		}
		return err
	})
	if done != nil {
		done()
	}
	if Temporary(err) && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: %w", ErrNoLead, err)
	}
	return answer, err
}

func (c *Client) requestOnce(ctx context.Context, msg *nats.Msg) (*nats.Msg, error) {
	answer, err := c.exchange(ctx, msg)
	if err != nil {
		return nil, err
	}
	if code := answer.Header.Get(messages.HeaderError); code != "" {
		return nil, messages.Code(code).Errorf("%s", answer.Data)
	}
	return answer, nil
}

// exchange sends one request and waits for its answer.
func (c *Client) exchange(ctx context.Context, msg *nats.Msg) (*nats.Msg, error) {
	if err := c.may(messages.Subject(msg.Subject[:strings.LastIndexByte(msg.Subject, '.')])); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	began := time.Now()
	answer, err := c.nc.RequestMsgWithContext(ctx, msg)
	c.node.note(c.nc, began, err)
	if errors.Is(err, nats.ErrConnectionClosed) && errors.Is(c.nc.LastError(), nats.ErrAuthorization) {
		err = fmt.Errorf("the credential of %s %s has been revoked: %w", c.id.Role, c.id.Name, err)
	}
	return answer, err
}

// may refuses at once what the server would drop, leaving the request unanswered.
func (c *Client) may(family messages.Subject) error {
	if c.id.Role == messages.RoleOperator || slices.Contains(messages.Grants[c.id.Role].Sends, family) {
		return nil
	}
	const refusal = "%s %s has no permission for %s; use the URL of another role"
	return messages.ErrRefused.Errorf(refusal, c.id.Role, c.id.Name, family)
}

// Temporary reports whether err means that the lead or the server is away, so
// that the same call may work later.
func Temporary(err error) bool {
	return err != nil && isAny(err, ErrNoLead, messages.ErrUnavailable, context.DeadlineExceeded, nats.ErrNoResponders,
		nats.ErrReconnectBufExceeded, nats.ErrTimeout, jetstream.ErrNoStreamResponse)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// retry repeats try while its error is temporary, for as long as a change of lead may take.
func retry(ctx context.Context, try func() error) error {
	return backoff.Retry(func() error {
		err := try()
		if err != nil && !Temporary(err) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(5*time.Millisecond),
		backoff.WithMaxInterval(250*time.Millisecond),
		backoff.WithMaxElapsedTime(patience),
	), ctx))
}
