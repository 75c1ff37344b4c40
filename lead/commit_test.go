package lead_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

func TestNobodyHearsOfATurnBeforeItsCommitIsStored(t *testing.T) {
	f := newFleet(slow(t))
	l := f.newLink()
	f.leadOn(f.connectAt(l.address, "operator.op"))
	events := must(f.operator.Conn().SubscribeSync("muster.event.task.>"))(t)
	commit := l.holdNext("muster.log.commit", false)
	f.submit(1, "held")
	<-commit.caught
	f.submit(2, "decided meanwhile")

	soon, cancel := context.WithTimeout(f.ctx, 500*time.Millisecond)
	defer cancel()
	task, err := f.operator.Show(soon, "1")
	heard, _, _ := events.Pending()
	commit.release()
	if !errors.Is(err, context.DeadlineExceeded) || heard > 0 {
		t.Fatalf("heard %d events, and was shown %v: %v", heard, task, err)
	}
	f.work(3)
	if last := must(f.operator.Show(f.ctx, "3"))(t); last.State != messages.Done {
		t.Fatalf("the last task is %s", last.State)
	}
	f.history()
}
