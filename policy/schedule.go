package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/netresearch/go-cron"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
)

// A Schedule makes tasks at set times.
type Schedule struct {
	Times Times
	// Submission is the task or, with Dispatch, what its tasks have in common.
	Submission messages.Submission
	Dispatch   []todo.Target
}

// Times are those of a cron expression in a time zone.
type Times struct {
	text string
	spec cron.SpecSchedule
}

// crontab reads what Vixie cron reads.
var crontab = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
	cron.DowOrDom | cron.StepWildcard | cron.LenientSteps | cron.StrictDays).WithMaxSearchYears(8)

// ParseTimes reads five fields, or a word such as @daily.
func ParseTimes(expression string, zone *time.Location) (Times, error) {
	expression = strings.Join(strings.Fields(expression), " ")
	if strings.Contains(expression, "TZ=") {
		return Times{}, errors.New("give the time zone as `timezone`")
	}
	parsed, err := crontab.Parse(expression)
	if err != nil {
		const want = `five fields, as in "0 3 * * 1-5", or a word such as "@daily"`
		return Times{}, fmt.Errorf("%.80q must be %s: %w", expression, want, err)
	}
	spec, fixed := parsed.(*cron.SpecSchedule)
	if !fixed {
		return Times{}, errors.New(`an interval names no times; write "*/15 * * * *" for each quarter of an hour`)
	}
	spec.Location = zone
	return Times{expression + " " + zone.String(), *spec}, nil
}

func (t Times) String() string { return t.text }

// After returns the next time, or zero if there is none. A time that summer time
// skips comes right after the gap. One that winter time repeats comes once.
func (t Times) After(last time.Time) time.Time {
	const allHours = 1<<24 - 1
	next := t.spec.Next(last)
	for t.spec.Hour&allHours != allHours && repeated(next.In(t.spec.Location)) {
		next = t.spec.Next(next)
	}
	return next
}

// repeated reports whether the clocks have just been set back, and have shown this time before.
func repeated(at time.Time) bool {
	changed, _ := at.ZoneBounds()
	_, before := changed.Add(-time.Second).In(at.Location()).Zone()
	_, after := at.Zone()
	return !changed.IsZero() && at.Sub(changed) < time.Duration(before-after)*time.Second
}

// BatchOfTheTime, as a schedule's batch, stands for a new one at each time.
const BatchOfTheTime = "each-time"

// Complete returns one of the tasks that the schedule of that name makes for a time, counted from 0.
func (s *Schedule) Complete(name string, task messages.Submission, due time.Time, n int) messages.Submission {
	whole, stamp := s.Submission, due.UTC().Format("20060102-1504")
	if len(s.Dispatch) > 0 {
		whole.Text, whole.Project, whole.Item, whole.Signal = task.Text, task.Project, task.Item, task.Signal
	}
	whole.Key = fmt.Sprintf("%s:%s:%s:%d", cmp.Or(whole.Key, "schedule"), name, stamp, n)
	if whole.Batch == BatchOfTheTime {
		whole.Batch = fmt.Sprintf("%.50s-%s", strings.ReplaceAll(name, ".", "-"), stamp)
	}
	return whole
}
