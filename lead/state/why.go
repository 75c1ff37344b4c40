package state

import (
	"cmp"

	"github.com/muster/muster/messages"
)

// whyWaiting says what a task waits for just now. It is empty if it waits for nothing, or only for a person.
func (s *state) whyWaiting(t *Task) string {
	if open := t.LastOpen(); open != nil {
		switch {
		case s.fleet.Workers[open.Worker].suspended(s.now):
			return "its command is suspended or out of reach; it goes on when that does"
		case t.Withdrawn(open) && t.Goal.Aim != "":
			return "waiting for worker " + open.Worker + " to stop its last step"
		case open.Kind == messages.StepComments:
			return "reading the comments on its pull request"
		default:
			return t.Trouble()
		}
	}
	why, trouble := s.whyNotAssigned(t), t.next.Due.Trouble
	if why == "" || trouble == "" || t.Place.Nobody { // routing names the rests that keep it waiting
		return why
	}
	return messages.Head(why+"; its last try met a fault: "+trouble, messages.MaxReason)
}

func (s *state) whyNotAssigned(t *Task) string {
	_, configured := s.settingsOf(t).Projects[t.Choice.Project]
	switch due := t.next.Due.Kind; {
	case t.Goal.With != "":
		return s.whyOnTrack(t)
	case due == "":
		return t.Awaits()
	case due == messages.StepPush && !configured:
		return "its push may have landed, and the configuration no longer has its project"
	case t.Pushing() && t.attended() && s.fleet.own(t.Goal.Own) == nil:
		return "its push may have landed; `muster publish " + t.ID + "` finishes it"
	case s.passing && !t.attended():
		return "no lead is running; `muster up` starts one"
	case t.entry.queue == s.queues.paused:
		return "it is tried again shortly"
	case t.entry.track != nil && t.entry.track.busy.Len() > 0 && t.next.Due.Train:
		return s.whyOnTrack(t)
	case t.next.Due.Train && t.Awaits() != "":
		return t.Awaits()
	case t.attended():
		return "waiting for worker " + t.Goal.Own
	case !due.TakesSlot():
		return "waiting for a worker that may publish it"
	case t.Place.Worker != "":
		return "waiting for a free slot on " + t.Place.Worker
	case t.Place.Gate != "":
		return gates{s}.why(t.Place.Gate, t)
	case t.Place.Nobody:
		return cmp.Or(t.entry.class.blocked, "waiting for a worker")
	default:
		return ""
	}
}
