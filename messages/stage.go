package messages

import "time"

// A Stage is a part of a task's life that takes time.
type Stage string

// The stages.
const (
	StageWait    Stage = "wait"    // from entering the queue until a worker is given the run
	StageRun     Stage = "run"     // fetch, setup, the agent and capture
	StageCheck   Stage = "check"   // of the captured tree
	StageReview  Stage = "review"  // from ready until a decision
	StagePublish Stage = "publish" // of an approved change
)

// Stages lists the stages in order.
var Stages = []Stage{StageWait, StageRun, StageCheck, StageReview, StagePublish}

// A Stopwatch times stages from events. It holds only the tasks that are in one.
type Stopwatch map[string]lap

type lap struct {
	stage Stage
	began int64 // in Unix milliseconds
}

// See takes the next event, and returns the stage that it completes. That is
// empty if it completes none, cuts one short, or ends one whose start was not seen.
func (s Stopwatch) See(e *Event) (Stage, time.Duration) {
	var ends, begins Stage
	switch e.Type {
	case TaskAccepted, TaskRequeued, TaskDelegated, TaskEscalated, TaskMending, TaskSwitched, PullRework:
		begins = StageWait
	case RunAssigned:
		ends, begins = StageWait, StageRun
	case RunFinished:
		ends = StageRun
	case VerifyStarted:
		begins = StageCheck
	case VerifyFinished:
		ends = StageCheck
	case VerifyRequested:
		begins = StageCheck
	case TaskReady:
		begins = StageReview
	case ReviewRework:
		ends, begins = StageReview, StageWait
	case ReviewApproved, ReviewRejected, ReviewDiscarded:
		ends = StageReview
	case PublishStarted:
		begins = StagePublish
	case PublishFinished, PublishFailed:
		ends = StagePublish
	case TaskAsked, TaskDone, TaskFailed, TaskCancelled, TaskRefused, TaskFanned, RunResumed:
	default:
		return "", 0
	}
	last, now := s[e.Task], e.Time.UnixMilli()
	switch {
	case last.stage == StageWait && (begins == StageWait || ends == StageRun || ends == StageCheck):
		return "", 0 // it moves while it waits, or a superseded run reports
	case begins == "":
		delete(s, e.Task)
	default:
		s[e.Task] = lap{begins, now}
	}
	if ends == "" || ends != last.stage {
		return "", 0
	}
	return ends, time.Duration(max(0, now-last.began)) * time.Millisecond
}
