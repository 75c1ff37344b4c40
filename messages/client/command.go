package client

import (
	"context"
	"crypto/rand"

	"github.com/muster/muster/messages"
)

// Do carries out a command and returns once its effect is on disk. A refusal is
// a *messages.Error.
func (c *Client) Do(ctx context.Context, command messages.Command) (effect messages.Effect, err error) {
	if command.Verb == messages.Rework && command.Key == "" { // else a retry would say it twice
		command.Key = rand.Text()
	}
	subject := messages.SubjectCommand
	switch c.id.Role {
	case messages.RoleOperator:
		subject = messages.SubjectAdmin
	case messages.RoleWorker:
		subject = messages.SubjectHandOn
	}
	err = c.Ask(ctx, subject, command, &effect)
	return effect, err
}

// Review passes on a person's decision about one of a bridge's tasks.
func (c *Client) Review(ctx context.Context, review messages.Review) (effect messages.Effect, err error) {
	if review.Action == messages.Rework && review.Key == "" {
		review.Key = rand.Text()
	}
	err = c.Ask(ctx, messages.SubjectReview, review, &effect)
	return effect, err
}

// Read has a worker read a project, and returns the result. own is as in messages.Command.
func (c *Client) Read(ctx context.Context, request messages.ReadRequest, own string) (*messages.ReadResult, error) {
	request.ID = rand.Text()
	for { // the lead holds each answer back for a while
		effect, err := c.Do(ctx, messages.Command{Verb: messages.Read, Own: own, Read: &request})
		if err != nil || effect.Read != nil {
			return effect.Read, err
		}
	}
}
