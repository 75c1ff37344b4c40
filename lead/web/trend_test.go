package web

import (
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

func TestTheChartCountsEndsAndWaits(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 10, 30, 0, time.UTC)
	tr := trend{stopwatch: messages.Stopwatch{}, minutes: map[int64]sum{}}
	at := func(minutesAgo time.Duration, kind messages.EventType, task string) {
		tr.see(&messages.Event{Type: kind, Task: task, Time: now.Add(-minutesAgo * time.Minute)})
	}
	at(200, messages.TaskAccepted, "1")
	at(199, messages.RunAssigned, "1")
	at(190, messages.TaskReady, "1")
	at(9, messages.ReviewRework, "1")
	at(7, messages.TaskAccepted, "2")
	at(6, messages.TaskRequeued, "2") // it moves, and its wait goes on
	at(5, messages.RunAssigned, "1")
	at(5, messages.RunAssigned, "2")
	at(5, messages.RunAssigned, "3") // its wait began before the log's day
	at(0, messages.TaskDone, "1")
	at(0, messages.TaskFailed, "2")
	at(0, messages.TaskDone, "3")

	hour, whole := tr.draw(now, false), tr.draw(now, true)
	want := sum{2, 1, 2, 6 * time.Minute}
	if hour.Total != want || hour.MostWait != 3*time.Minute || hour.MostTasks != 3 {
		t.Errorf("the hour has %+v, and peaks of %v and %d", hour.Total, hour.MostWait, hour.MostTasks)
	}
	if last := hour.Columns[59]; last.TasksBar != 100 || last.FailedBar != 33 || hour.Columns[54].Lag != 100 {
		t.Errorf("the hour's columns are %+v", hour.Columns[54:])
	}
	if want := (sum{3, 1, 3, 7 * time.Minute}); whole.Total != want {
		t.Errorf("the day has %+v", whole.Total)
	}
	if len(tr.stopwatch) != 0 {
		t.Errorf("the stopwatch keeps %v", tr.stopwatch)
	}
}
