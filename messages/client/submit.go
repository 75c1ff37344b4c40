package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// keysPerQuery keeps a query for ids inside a stock server's limit of 1 MiB.
const keysPerQuery = 500

// A Ticket is proof that a submission is on disk.
type Ticket struct {
	Key string
	Seq uint64 // of the inbox message that holds it
}

// Submit stores a task in the inbox, whether or not a lead runs. Concurrent
// calls share a message and its fsync. A submission with no key gets a random
// one, so that a retry cannot make two tasks. If ctx ends first, the task may
// still be stored.
func (c *Client) Submit(ctx context.Context, submission messages.Submission) (Ticket, error) {
	tickets, err := c.SubmitAll(ctx, []messages.Submission{submission})
	if err != nil {
		return Ticket{}, err
	}
	return tickets[0], nil
}

// SubmitAll stores several tasks in order. It sends none if any is invalid.
func (c *Client) SubmitAll(ctx context.Context, submissions []messages.Submission) ([]Ticket, error) {
	if err := c.may(messages.SubjectSubmit); err != nil {
		return nil, err
	}
	tickets := make([]Ticket, len(submissions))
	bodies := make([][]byte, len(submissions))
	for i, s := range submissions {
		if err := s.Check(); err != nil {
			return nil, messages.ErrInvalid.Errorf("%v", err)
		}
		if s.Key == "" {
			s.Key = rand.Text()
		}
		tickets[i].Key, bodies[i] = s.Key, messages.Encode(&s)
	}
	var err error
	for i, p := range c.packer.add(bodies, c.publish) {
		if err == nil {
			tickets[i].Seq, err = p.wait(ctx)
		}
		p.awaited.Done()
	}
	if err != nil {
		return nil, err
	}
	return tickets, nil
}

// IDs returns the id of each ticket's task, once the lead has taken them.
func (c *Client) IDs(ctx context.Context, tickets []Ticket) ([]string, error) {
	var ids []string
	for part := range slices.Chunk(tickets, keysPerQuery) {
		query := messages.KeysQuery{Source: c.id.Source()}
		for _, ticket := range part {
			query.Keys, query.After = append(query.Keys, ticket.Key), max(query.After, ticket.Seq)
		}
		var found []string
		if err := c.Ask(ctx, messages.SubjectQuery, messages.Query{Keys: &query}, &found); err != nil {
			return nil, err
		}
		ids = append(ids, found...)
	}
	return ids, nil
}

// inboxFull reports whether the server refused a message for its source's limit. That has no code of its own.
func inboxFull(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && strings.Contains(refusal.Description, "maximum messages per subject")
}

// publish stores one inbox message and returns its sequence.
func (c *Client) publish(body []byte) (uint64, error) {
	subject := messages.SubjectSubmit.Of(c.id.Source())
	var ack *jetstream.PubAck
	var full bool
	err := retry(context.Background(), func() (err error) {
		ctx, cancel := context.WithTimeout(context.Background(), attemptTimeout)
		defer cancel()
		began := time.Now()
		ack, err = c.js.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: body}, jetstream.WithRetryAttempts(0))
		c.node.note(c.nc, began, err)
		full = inboxFull(err)
		if full { // a lead that runs soon makes room
			const tooMany = "source %s has %d messages in the inbox, which is the limit; is a lead running?"
			return messages.ErrUnavailable.Errorf(tooMany, c.id.Source(), messages.MaxWaiting)
		}
		return err
	})
	if Temporary(err) && !full && c.nc.ConnectedClusterName() != "" {
		err = fmt.Errorf("%w; a majority of the cluster's nodes must be up", err)
	}
	if err != nil {
		return 0, fmt.Errorf("store %d bytes in the inbox: %w", len(body), err)
	}
	return ack.Sequence, nil
}
