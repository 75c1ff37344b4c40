package watch

import (
	"context"
	"crypto/rand"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// takeAnswer puts an agent's question to the person at the terminal, and sends their
// answer, for the worker own. It returns the task that goes on, or nil if there is no answer.
func (w *Watcher) takeAnswer(
	ctx context.Context, c *client.Client, task *messages.Task, own string,
) (*messages.Task, error) {
	keys, ok := w.streams.Keyboard(ctx)
	stopped := func() bool { return ctx.Err() != nil } // the question then stays open
	if !ok || w.streams.JSON || stopped() {
		return nil, nil
	}
	w.streams.Out.Printf("\n%s\n", display.Bold.Of(string(task.Agent)+" asks"))
	w.streams.Out.Block("  ", task.Question)
	answer, err := keys.Line("Your answer? With none, the task waits for `" + w.fleet.Hint("reply "+task.ID) + "`.")
	if stopped() {
		return nil, nil
	}
	if err != nil || answer == "" {
		return nil, err
	}
	reply := messages.Command{Verb: messages.Rework, Task: task.ID, Feedback: answer, Key: rand.Text(), Own: own}
	effect, err := c.Do(w.streams.Hurry, reply) // a run that may have begun must be attended, to be cancelled
	return effect.Task, err
}
