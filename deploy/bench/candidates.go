package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
)

// candidateScript takes a minute. Each run writes a test of its own, so all are compared with each other.
const candidateScript = `sleep 60; echo 2 >value; read -r own </proc/sys/kernel/random/uuid
echo 'read -r v <value; test $v = 2' >test/$own.sh`

// candidates compares a task with three candidates, on one worker with free slots, with a task that has one agent.
func (b *bench) candidates(ctx context.Context) error {
	repo, _, err := b.newRepo(ctx, func(add func(path, content string)) error {
		add("test.sh", "sleep 5; for t in test/*.sh; do sh $t || exit; done\n")
		add("test/value.sh", "test -s value\n")
		add("value", "1\n")
		return nil
	})
	if err != nil {
		return err
	}
	s, err := b.newSite(project(repo, "verify: sh test.sh"))
	if err != nil {
		return err
	}
	lead, err := s.lead(ctx)
	if err != nil {
		return err
	}
	defer lead.stop()
	worker, _, err := s.start(ctx, "worker", "--name", "w1", "--slots", "3")
	if err != nil {
		return err
	}
	defer worker.stop()
	if err := s.does(ctx, echoTask...)(); err != nil {
		return err
	}
	few := *b
	few.rounds = min(b.rounds, 3) // a round takes over two minutes, and is mostly sleep
	medians, err := few.alternate(
		timed(func() error { return s.shellTask(ctx, candidateScript, 2, messages.Passed) }),
		timed(func() error { return s.raceOfThree(ctx) }))
	if err == nil {
		b.rows = append(b.rows, row{what: "a task with three candidates", unit: "s", ours: medians[1] / 1e3,
			against: "one agent", theirs: medians[0] / 1e3, limit: 1.5})
	}
	return err
}

// raceOfThree makes sure that each candidate has run the tests of both others.
func (s *site) raceOfThree(ctx context.Context) error {
	out, err := output(s.cli(ctx, "submit", candidateScript, "--candidates", "shell,shell,shell", "--wait", "--json"))
	if err != nil {
		return err
	}
	var task messages.Task
	if err := json.Unmarshal([]byte(out), &task); err != nil {
		return err
	}
	uncompared := func(c messages.Candidate) bool { return c.Votes == nil || *c.Votes != 2 }
	if len(task.Candidates) != 3 || slices.ContainsFunc(task.Candidates, uncompared) {
		return fmt.Errorf("the candidates were not all compared: %s", out)
	}
	return nil
}
