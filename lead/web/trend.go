package web

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

const (
	day = 24 * time.Hour
	// readFor is how long one page reads the log. The next goes on from there.
	readFor = 300 * time.Millisecond
)

// A trend sums up the last day of the log by the minute. It reads the log only
// while someone looks, and each part of it once.
type trend struct {
	mu        sync.Mutex
	query     messages.HistoryQuery
	looked    time.Time
	stopwatch messages.Stopwatch
	minutes   map[int64]sum // by Unix minute
}

// A sum is what happened in a span of time.
type sum struct {
	Finished, Failed, Started int
	waited                    time.Duration // by those that started
}

func (s *sum) add(more sum) {
	s.Finished += more.Finished
	s.Failed += more.Failed
	s.Started += more.Started
	s.waited += more.waited
}

// Wait returns the mean wait for a slot, to a precision that suits its size.
func (s sum) Wait() time.Duration {
	mean := s.waited / time.Duration(max(1, s.Started))
	if mean < time.Second {
		return mean.Round(time.Millisecond)
	}
	return mean.Round(time.Second)
}

// A chart is a row of columns, oldest first.
type chart struct {
	Day       bool // else it covers an hour
	Behind    bool // part of the log is still to be read
	Columns   []column
	Total     sum
	MostTasks int
	MostWait  time.Duration
}

// A column has its heights in hundredths of the tallest.
type column struct {
	sum
	From                     time.Time
	TasksBar, FailedBar, Lag float64
}

func (t *trend) chart(ctx context.Context, c *client.Client, now time.Time, wholeDay bool) (chart, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.looked) > day {
		t.query = messages.HistoryQuery{Since: now.Add(-day)}
		t.stopwatch, t.minutes = messages.Stopwatch{}, map[int64]sum{}
	}
	t.looked = now
	maps.DeleteFunc(t.minutes, func(minute int64, _ sum) bool { return minute < minuteOf(now.Add(-day)) })
	behind := true
	for began := time.Now(); behind && time.Since(began) < readFor; {
		page, err := c.HistoryPage(ctx, t.query)
		if err != nil {
			return chart{}, err
		}
		for i := range page.Events {
			t.see(&page.Events[i])
		}
		t.query.Cursor, behind = page.Cursor, page.More
	}
	drawn := t.draw(now, wholeDay)
	drawn.Behind = behind
	return drawn, nil
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func (t *trend) see(e *messages.Event) {
	s := t.minutes[minuteOf(e.Time)]
	switch stage, took := t.stopwatch.See(e); {
	case stage == messages.StageWait:
		s.add(sum{Started: 1, waited: took})
	case e.Type == messages.TaskReady && !e.Again, e.Type == messages.TaskDone:
		s.Finished++
	case e.Type == messages.TaskFailed:
		s.Failed++
	}
	t.minutes[minuteOf(e.Time)] = s
}

func (t *trend) draw(now time.Time, wholeDay bool) chart {
	count, width := int64(60), int64(1) // in minutes
	if wholeDay {
		count, width = 48, 30
	}
	c := chart{Day: wholeDay, Columns: make([]column, count)}
	for i := range c.Columns {
		col, first := &c.Columns[i], (minuteOf(now)/width-count+1+int64(i))*width
		col.From = time.Unix(first*60, 0)
		for minute := range width {
			col.add(t.minutes[first+minute])
		}
		c.Total.add(col.sum)
		c.MostTasks, c.MostWait = max(c.MostTasks, col.Finished+col.Failed), max(c.MostWait, col.Wait())
	}
	for i := range c.Columns {
		col := &c.Columns[i]
		col.TasksBar = height(col.Finished+col.Failed, c.MostTasks)
		col.FailedBar, col.Lag = height(col.Failed, c.MostTasks), height(col.Wait(), c.MostWait)
	}
	return c
}

// height keeps the least that is more than nothing in sight.
func height[N int | time.Duration](value, most N) float64 {
	if value == 0 {
		return 0
	}
	return max(2, float64(100*value/most))
}
