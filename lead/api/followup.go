package api

import (
	"context"
	"strings"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
)

// followUp answers a reply to a final task with the task that it starts.
func (s *commands) followUp(
	ctx context.Context, who caller, old *messages.Task, c *messages.Command,
) (messages.Effect, error) {
	if old.TextBlob != "" {
		var text strings.Builder
		if err := s.blobs.Read(ctx, old.TextBlob, old.TextSum, &text); err != nil {
			return messages.Effect{}, err
		}
		old.Text = text.String()
	}
	var id string
	err := decide(ctx, s.loop, func(m *state.Machine) (refusal error) {
		// If it has expired since it was read, so have its blobs.
		if number, _ := state.Number(old.ID); !m.Archive.Holds(old.ID) && !s.tasks.archive.Has(number) {
			return state.NoTask(old.ID)
		}
		defer m.Intake.Forget()
		if err := m.Intake.Recall(old.Source, state.BuildsOn(old), s.tasks.archive.Recall); err != nil {
			return messages.ErrUnavailable.Errorf("%v", err)
		}
		id, refusal = m.Intake.FollowUp(who(m.Views), old, c)
		return refusal
	})
	if err != nil {
		return messages.Effect{}, err
	}
	return s.effect(ctx, who, id)
}
