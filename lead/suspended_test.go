package lead_test

import (
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

func TestASilentCommandKeepsItsRunUntilItsConnectionEnds(t *testing.T) {
	f := newFleet(slow(t))
	f.startLead()
	w := f.worker("operator.op", "run-1", true)
	must(w.Orders(w.name, func(*messages.Orders) {}, func() {}))(t)
	own := &messages.OwnRun{Worker: w.name, Plan: *must(f.config.Settings.Plan(messages.Choice{Agent: "echo"}))(t)}
	must(f.operator.Submit(f.ctx, messages.Submission{Text: "x", Own: own}))(t)
	w.begin()

	time.Sleep(messages.LostAfter + 3*time.Second)
	task := must(f.operator.Show(f.ctx, "1"))(t)
	if task.State != messages.Running || !strings.Contains(string(task.Reason), "suspended") {
		t.Fatalf("the task is %s: %s", task.State, task.Reason)
	}
	w.Close()
	f.eventually("the task has failed", func() bool {
		return must(f.operator.Show(f.ctx, "1"))(t).State == messages.Failed
	})
}
