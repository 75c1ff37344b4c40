package lead

import (
	"bytes"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
)

// An announcer tells subscribers, the observer and the lead's own output what has been stored.
type announcer struct {
	nc       *nats.Conn
	observer Observer // may be nil
	log      zerolog.Logger
}

func (a *announcer) began(seq uint64) {
	a.log.Info().Uint64("seq", seq).Msg("leading")
	if a.observer != nil {
		a.observer.Leading(true)
	}
}

func (a *announcer) ended() {
	if a.observer != nil {
		a.observer.Leading(false)
	}
}

// events announces events, each of which is also a line.
func (a *announcer) events(events []messages.Event, lines []byte) {
	for i := range events {
		var line []byte
		line, lines, _ = bytes.Cut(lines, []byte("\n"))
		a.publish(events[i].Subject(), line)
		a.logEvent(&events[i])
		if a.observer != nil {
			a.observer.Stored(&events[i])
		}
	}
}

// publish sends what its reader can do without: heartbeats repair orders, and
// the log has every event.
func (a *announcer) publish(subject string, data []byte) {
	if err := a.nc.Publish(subject, data); err != nil {
		a.log.Debug().Err(err).Str("subject", subject).Msg("message not sent")
	}
}

// logEvent logs what an operator would look for in the lead's output. `muster tail` has the rest.
func (a *announcer) logEvent(e *messages.Event) {
	switch e.Type {
	case messages.WorkerJoined, messages.WorkerLeft:
		a.log.Info().Str("worker", e.Worker).Msg(string(e.Type))
	case messages.WorkerLost:
		a.log.Warn().Str("worker", e.Worker).Str("reason", e.Reason).Msg(string(e.Type))
	case messages.TaskRefused, messages.TaskFailed:
		a.log.Info().Str("task_id", e.Task).Str("source", e.Source).Str("reason", e.Reason).Msg(string(e.Type))
	case messages.ConfigLoaded:
		a.log.Info().Msg(string(e.Type))
	case messages.ConfigRejected:
		a.log.Error().Str("reason", e.Reason).Msg("the edit is not in force; the last good configuration is")
	}
}
