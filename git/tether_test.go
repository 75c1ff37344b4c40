package git

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// slowPush pushes a folder's repository to its remote, whose hook holds the FIFO open while it runs.
func slowPush(ctx context.Context, dir string, tether Tether) error {
	git := command{dir: dir, env: userEnv, tether: &tether}
	_, err := git.run(ctx, "push", "remote", "main")
	return err
}

func newSlowRemote(t *testing.T, seconds string) (dir string) {
	if testing.Short() {
		t.Skip("waits for a hook")
	}
	dir = newRepo(t)
	sh(t, dir, `git init -q --bare remote; mkfifo remote/fifo; mkdir -p remote/hooks
		printf '#!/bin/sh\nexec sleep `+seconds+` >fifo\n' >remote/hooks/pre-receive; chmod +x remote/hooks/pre-receive`)
	return dir
}

// duringHook calls act once the hook runs, and returns when that has ended.
func duringHook(t *testing.T, dir string, act func()) {
	fifo := must(os.Open(filepath.Join(dir, "remote/fifo")))(t)
	defer fifo.Close()
	act()
	must(io.ReadAll(fifo))(t)
}

func confirmed(context.Context) error { return nil }

func TestPushEndsWithAKilledOrFrozenCaller(t *testing.T) {
	const variable = "MUSTER_TEST_PUSH_FROM"
	if dir := os.Getenv(variable); dir != "" {
		noError(t, slowPush(t.Context(), dir, Tether{confirmed, 3 * time.Second}))
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		dir := newSlowRemote(t, "60")
		caller := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
		caller.Env = []string{"PATH=" + os.Getenv("PATH"), variable + "=" + dir}
		noError(t, caller.Start())
		began := time.Now()
		duringHook(t, dir, func() { noError(t, caller.Process.Signal(signal)) })
		_ = caller.Process.Kill()
		_ = caller.Wait()
		equal(t, time.Since(began) < time.Minute, true)
		equal(t, sh(t, dir, "git -C remote for-each-ref"), "")
	}
}

func TestPushLastsOnlyWhileItIsConfirmed(t *testing.T) {
	dir := newSlowRemote(t, "4")
	unanswered := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	equal(t, errors.Is(slowPush(t.Context(), dir, Tether{unanswered, time.Second}), errUntethered), true)

	pushed := make(chan error)
	go func() { pushed <- slowPush(t.Context(), dir, Tether{confirmed, 3 * time.Second}) }()
	duringHook(t, dir, func() {})
	noError(t, <-pushed)
	equal(t, sh(t, dir, "git -C remote rev-parse main"), sh(t, dir, "git rev-parse main"))
}
