package api

import (
	"context"
	"errors"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
)

// maxRefusal keeps the answer about messages.MaxDecided tasks within MaxAnswer.
const maxRefusal = 320

// several carries out a command about several tasks. If any needs a worker that the
// caller can bring, that is the answer, and the whole command is safe to repeat with one.
func (s *commands) several(ctx context.Context, who caller, c *messages.Command) (messages.Effect, error) {
	var outcomes []state.Outcome
	err := decide(ctx, s.loop, func(m *state.Machine) (refusal error) {
		outcomes, refusal = m.Commands.DoSeveral(who(m.Views), c)
		return refusal
	})
	if err != nil {
		return messages.Effect{}, err
	}
	var effect messages.Effect
	for _, o := range outcomes {
		if errors.Is(o.Err, messages.ErrNotFound) {
			var task *messages.Task
			if task, o.Err = s.tasks.show(ctx, who, o.Task); o.Err == nil {
				o.Err = state.CommandOnFinal(c, task)
			}
		}
		decided := messages.Decided{Task: messages.Head(o.Task, 40), Skipped: messages.Head(o.Skipped, maxRefusal)}
		if errors.Is(o.Err, messages.ErrNoWorker) {
			return messages.Effect{}, o.Err
		} else if o.Err != nil {
			decided.Refusal = messages.Head(o.Err.Error(), maxRefusal)
		}
		effect.Decided = append(effect.Decided, decided)
	}
	return effect, nil
}
