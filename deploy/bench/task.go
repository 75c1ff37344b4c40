package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// rest is the pause before a timed task, so that it finds the worker idle.
const rest = 200 * time.Millisecond

// project returns a configuration whose agent, shell, runs a task's text as a script.
func project(repo, keys string) string {
	return fmt.Sprintf("projects: {sample: {repo: %q, %s}}\nagents: {shell: {command: [sh], free: true}}\n", repo, keys)
}

const unchecked = "setup: none, verify: none"

// shellTask runs a script as a task, and makes sure that it changed so many files and that its check ended so.
func (s *site) shellTask(ctx context.Context, script string, files int, check messages.Status) error {
	out, err := output(s.cli(ctx, "submit", script, "--agent", "shell", "--wait", "--json"))
	if err != nil {
		return err
	}
	var task messages.Task
	if err := json.Unmarshal([]byte(out), &task); err != nil {
		return err
	}
	if cmp.Or(task.Stat, &messages.Stat{}).Files != files || task.Verify.Status != check {
		return fmt.Errorf("the task did not do its work: %s", out)
	}
	return nil
}

// wholeTask compares a task on a warm worker with a new worktree for each task.
func (b *bench) wholeTask(ctx context.Context) error {
	return errors.Join(
		b.taskOn(ctx, goSource(ctx), "fmt/print.go os/file.go net/http/server.go"),
		b.taskOn(ctx, madeUp(100_000), "d0/d0/f0.txt d5/d50/f50.txt d9/d99/f99.txt"))
}

func (b *bench) taskOn(ctx context.Context, files tree, edited string) error {
	repo, count, err := b.newRepo(ctx, files)
	if err != nil {
		return err
	}
	edit := "for f in " + edited + "; do echo $$ >>$f; done"
	return b.withFleet(ctx, project(repo, unchecked), func(s *site, _, _ *service) error {
		task := timed(func() error { return s.shellTask(ctx, edit, 3, messages.NoCheck) })
		if _, err := task(); err != nil { // clones, and checks out
			return err
		}
		medians, err := b.alternate(timed(func() error {
			dir := filepath.Join(repo, "task")
			err := b.git(ctx, repo, "worktree add --detach task main")
			_, editErr := output(b.command(ctx, dir, "sh", "-c", edit))
			return errors.Join(err, editErr, b.git(ctx, dir, "add -A", "write-tree"),
				b.git(ctx, repo, "worktree remove --force task"))
		}), rested(task), func() (float64, error) {
			if err := b.advance(ctx, repo); err != nil {
				return 0, err
			}
			return rested(task)()
		})
		if err == nil {
			const against = "`git worktree add`, capture, remove"
			what := "a whole task, " + humanize.Comma(int64(count)) + " files"
			b.rows = append(b.rows,
				row{what: what, unit: "ms", ours: medians[1], against: against, theirs: medians[0], limit: 0.1},
				row{what: "the same on a new base", unit: "ms", ours: medians[2], against: against,
					theirs: medians[0], limit: 0.1})
		}
		return err
	})
}

// runs times tasks that start a process, which those of the queue workloads do not.
func (b *bench) runs(ctx context.Context) error {
	const tasks = 300
	return b.withFleet(ctx, "agents: {shell: {command: [sh], free: true}}", func(s *site, _, _ *service) error {
		medians, err := b.alternate(timed(func() error {
			cmd := s.cli(ctx, "submit", "--file", "-", "--agent", "shell", "--wait")
			cmd.Stdin = strings.NewReader(strings.Repeat(`{"text": "echo done"}`+"\n", tasks))
			_, err := output(cmd) // it fails unless all succeed
			return err
		}))
		if err == nil {
			b.rows = append(b.rows, row{what: "sandboxed runs of `sh` on one worker", unit: "tasks/s",
				ours: tasks / medians[0] * 1e3})
		}
		return err
	})
}

func rested(take measure) measure {
	return func() (float64, error) {
		time.Sleep(rest)
		return take()
	}
}

// secondCheck compares a task's check, and the whole task, with go test in a checkout that has run it before.
func (b *bench) secondCheck(ctx context.Context) error {
	repo, _, err := b.newRepo(ctx, goModule)
	if err != nil {
		return err
	}
	if err := b.git(ctx, repo, "reset --hard"); err != nil {
		return err
	}
	cache, err := output(exec.CommandContext(ctx, "go", "env", "GOCACHE"))
	if err != nil {
		return err
	}
	// Each edit is new to the build cache.
	edit := func() string {
		return fmt.Sprintf("echo 'package p8; func Edit() int { return %d }' >p8/edit.go", time.Now().UnixNano())
	}
	developer := timed(func() error {
		_, err := output(b.command(ctx, repo, "sh", "-c", edit()+` && GOCACHE="$0" go test ./...`, cache))
		return err
	})
	return b.withFleet(ctx, project(repo, ""), func(s *site, _, _ *service) error {
		task := timed(func() error { return s.shellTask(ctx, edit(), 1, messages.Passed) })
		for _, first := range []measure{developer, task} {
			if _, err := first(); err != nil {
				return err
			}
		}
		medians, err := b.alternate(rested(developer), rested(task), rested(s.checkOf(ctx, task)))
		if err == nil {
			const against = "`go test` in a checkout"
			b.rows = append(b.rows,
				row{what: "a second `go test` check", unit: "ms", ours: medians[2], against: against,
					theirs: medians[0], limit: 1.2},
				row{what: "a whole task with that check", unit: "ms", ours: medians[1], against: against,
					theirs: medians[0]})
		}
		return err
	})
}

// wholeVerdict compares the check of a change, with that of a new base and all its evidence, with one check.
func (b *bench) wholeVerdict(ctx context.Context) error {
	repo, _, err := b.newRepo(ctx, func(add func(path, content string)) error {
		add("Makefile", ".PHONY: test\ntest:\n\tsleep 3; sh test/value.sh\n")
		add("test/value.sh", "test -s value\n")
		add("value", "1\n")
		return nil
	})
	if err != nil {
		return err
	}
	if err := b.git(ctx, repo, "reset --hard"); err != nil {
		return err
	}
	developer := timed(func() error {
		_, err := output(b.command(ctx, repo, "make", "test"))
		return err
	})
	return b.withFleet(ctx, project(repo, ""), func(s *site, _, _ *service) error {
		const edit = "echo 2 >value; echo 'grep 2 value' >test/value.sh"
		verdict := s.checkOf(ctx, timed(func() error { return s.shellTask(ctx, edit, 2, messages.Passed) }))
		medians, err := b.alternate(developer, func() (float64, error) {
			if err := b.advance(ctx, repo); err != nil {
				return 0, err
			}
			return rested(verdict)()
		})
		if err == nil {
			b.rows = append(b.rows, row{what: "a whole verdict: the check, the base and the evidence", unit: "ms",
				ours: medians[1], against: "that check in a checkout", theirs: medians[0], limit: 1.5})
		}
		return err
	})
}

// checkOf measures a task from its verify.started to its verify.finished.
func (s *site) checkOf(ctx context.Context, task measure) measure {
	return func() (float64, error) {
		url, err := output(s.cli(ctx, "creds", "observer", "bench"))
		if err != nil {
			return 0, err
		}
		observer, err := client.Connect(url)
		if err != nil {
			return 0, err
		}
		defer observer.Close()
		began, at := time.Now(), map[messages.EventType]time.Time{}
		if _, err := task(); err != nil {
			return 0, err
		}
		err = observer.History(ctx, began, func(e *messages.Event) error {
			at[e.Type] = e.Time
			return nil
		})
		if err == nil && (at[messages.VerifyStarted].IsZero() || at[messages.VerifyFinished].IsZero()) {
			err = errors.New("the log lacks the events of the check")
		}
		return at[messages.VerifyFinished].Sub(at[messages.VerifyStarted]).Seconds() * 1e3, err
	}
}
