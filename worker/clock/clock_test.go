package clock

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"testing/synctest"
)

func TestLimitEndsWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := WithTimeout(t.Context(), time.Minute+time.Millisecond, os.ErrDeadlineExceeded)
		defer cancel()
		<-ctx.Done()
		if took := time.Since(began); took != time.Minute+time.Millisecond || !errors.Is(context.Cause(ctx), os.ErrDeadlineExceeded) {
			t.Errorf("it ended after %s with %v", took, context.Cause(ctx))
		}
	})
}

func TestSuspensionDoesNotCount(t *testing.T) {
	if testing.Short() {
		t.Skip("suspends itself")
	}
	const limit = time.Second
	ctx, cancel := WithTimeout(t.Context(), limit, os.ErrDeadlineExceeded)
	defer cancel()
	if err := exec.Command("sh", "-c", "kill -STOP $PPID; sleep 1.5; kill -CONT $PPID").Run(); err != nil {
		t.Fatal(err)
	}
	resumed := time.Now()
	<-ctx.Done()
	if left := time.Since(resumed); left < limit/5 {
		t.Errorf("only %s were left of the limit", left)
	}
}
