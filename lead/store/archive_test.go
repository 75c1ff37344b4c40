package store

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

var dayOne = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// threeSegments archives tasks 1 to 6, two on each of three days. Tasks 2 and 3 share a text.
func (r *rig) threeSegments() *Archive {
	a := must(r.archived(r.Store))(r.T)
	for day := range 3 {
		var tasks []messages.Task
		for n := 2*day + 1; n <= 2*day+2; n++ {
			task := messages.Task{ID: strconv.Itoa(n), State: messages.Done, Updated: dayOne.AddDate(0, 0, day)}
			if n == 2 || n == 3 {
				task.State, task.Text, task.TextBlob = messages.Rejected, "A Shared Text", "text.1.0"
			}
			tasks = append(tasks, task)
		}
		r.check(a.Add(r.Context(), tasks, func(task *messages.Task) Entry {
			return Entry{Number: must(strconv.ParseUint(task.ID, 10, 64))(r.T), Text: task.TextBlob}
		}))
	}
	return a
}

func (r *rig) listed(a *Archive, q messages.ListQuery, before uint64, limit int) (ids string, err error) {
	q.All = true
	tasks, _, err := a.List(r.Context(), &q, before, limit)
	for _, task := range tasks {
		ids += task.ID
	}
	return ids, err
}

func TestTheArchiveListsNewestFirst(t *testing.T) {
	r := newRig(t)
	r.threeSegments()
	a := must(r.archived(r.open()))(t)
	for _, c := range []struct {
		query  messages.ListQuery
		before uint64
		want   string
	}{
		{want: "6543"},
		{before: 3, want: "21"},
		{query: messages.ListQuery{Search: "shared"}, want: "32"},
		{query: messages.ListQuery{States: []messages.State{messages.Done}}, want: "6541"},
	} {
		if got := must(r.listed(a, c.query, c.before, 4))(t); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
	if tasks := must(a.Get(t.Context(), []uint64{7, 5}))(t); tasks[0] != nil || tasks[1].ID != "5" {
		t.Errorf("got %+v", tasks)
	}
}

func TestASharedTextExpiresWithItsLastTask(t *testing.T) {
	r := newRig(t)
	a := r.threeSegments()
	var freedBy []uint64
	drop := func(entries []Entry) error {
		for _, entry := range entries {
			if entry.Text != "" {
				freedBy = append(freedBy, entry.Number)
			}
		}
		return nil
	}
	for more := true; more; {
		more = must(a.Expire(t.Context(), dayOne.AddDate(0, 0, 2), drop))(t)
	}
	left := must(r.listed(must(r.archived(r.open()))(t), messages.ListQuery{}, 0, 9))(t)
	if left != "65" || !slices.Equal(freedBy, []uint64{3}) {
		t.Errorf("tasks %s are left, and the text went with %v", left, freedBy)
	}
}

func TestAnInterruptedExpiryIsNoDamage(t *testing.T) {
	r := newRig(t)
	a := r.threeSegments()
	r.save("state")
	oldest, _ := a.bounds()
	killed := errors.New("killed")
	_, err := a.Expire(t.Context(), time.Now(), func([]Entry) error {
		r.check(r.Blobs.Delete(t.Context(), oldest))
		return killed
	})
	if !errors.Is(err, killed) {
		t.Fatal(err)
	}
	a = must(r.archived(r.open()))(t)
	if left := must(r.listed(a, messages.ListQuery{}, 0, 9))(t); left != "6543" {
		t.Errorf("tasks %s are left", left)
	}
	for more := true; more; {
		more = must(a.Expire(t.Context(), time.Now(), func([]Entry) error { return nil }))(t)
	}
	left := must(r.Blobs.Names(t.Context(), "archive."))(t)
	if must(r.archived(r.open()))(t).Has(6) || len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestALostManifestIsNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("fills three stores")
	}
	for lost := range uint64(3) {
		t.Run("", func(t *testing.T) {
			r := newRig(t)
			r.threeSegments()
			r.save("state")
			r.check(r.archive.DeleteMsg(t.Context(), lost+1))
			_, err := r.archived(r.open())
			r.damaged(err, "stream ARCHIVE")
		})
	}
}

func TestALostSegmentIsNamed(t *testing.T) {
	r := newRig(t)
	a := r.threeSegments()
	oldest, _ := a.bounds()
	r.check(r.Blobs.Delete(t.Context(), oldest))
	_, err := a.Get(t.Context(), []uint64{1})
	r.damaged(err, oldest+" is missing")
}
