package lead_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

func TestASearchGoesOnPastPagesThatFindNothing(t *testing.T) {
	f := newFleet(slow(t))
	stop, _ := f.startLead()
	rare := []messages.Submission{{Text: "rare", Agent: "echo"}}
	must(f.operator.SubmitAll(f.ctx, rare))(t)
	f.submit(5500, "a")
	must(f.operator.SubmitAll(f.ctx, rare))(t)
	f.work(5502)
	stop() // archives
	f.startLead()

	var ids []string
	for task, err := range f.operator.List(f.ctx, messages.ListQuery{All: true, Search: "rare"}) {
		f.check(err)
		ids = append(ids, task.ID)
	}
	if !slices.Equal(ids, []string{"5502", "1"}) {
		t.Errorf("found %s", strings.Join(ids, ", "))
	}
}
