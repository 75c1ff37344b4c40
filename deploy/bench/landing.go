package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// checkSeconds is how long the check takes. It fails if it finds the files of two changes, each of which passes alone.
const checkSeconds = 2

var landingCheck = fmt.Sprintf("sleep %d; test ! -e left || test ! -e right", checkSeconds)

// A night is so many green changes to one branch, which await approval.
type night struct {
	changes int
	clash   bool // one of them breaks the check once an earlier one has landed
}

// landing returns a workload that compares trains with landing so many changes one at a time.
// The limits are in checks: with no bad change, and with one.
func landing(changes int, limit, limitWithBad float64) func(*bench, context.Context) error {
	return func(b *bench, ctx context.Context) error {
		together := func(s *site, _ []string) error {
			return s.does(ctx, "approve", "--batch", "night", "--publish")()
		}
		singly, err := b.land(ctx, night{changes, false}, func(s *site, ids []string) (err error) {
			for i := 0; i < len(ids) && err == nil; i++ {
				err = s.does(ctx, "approve", ids[i], "--publish")()
			}
			return err
		})() // once: it is mostly sleep
		if err != nil {
			return err
		}
		medians, err := b.alternate(b.land(ctx, night{changes, false}, together), b.land(ctx, night{changes, true}, together))
		if err != nil {
			return err
		}
		what := fmt.Sprintf("%d changes land", changes)
		b.rows = append(b.rows,
			row{what: what + " one at a time", unit: "checks", ours: singly},
			row{what: what + " in a train", unit: "checks", ours: medians[0], limit: limit},
			row{what: what + " in trains, but for a bad one", unit: "checks", ours: medians[1], limit: limitWithBad})
		return nil
	}
}

// land measures in how many checks' time approve lands a night's changes, on a new fleet of one usual worker.
func (b *bench) land(ctx context.Context, n night, approve func(s *site, ids []string) error) measure {
	return func() (float64, error) {
		repo, _, err := b.newRepo(ctx, madeUp(100))
		if err == nil {
			err = b.git(ctx, repo, "config user.name bench", "config user.email bench@localhost", "config core.bare true")
		}
		if err != nil {
			return 0, err
		}
		s, err := b.newSite(project(repo, fmt.Sprintf("publish: push, setup: none, verify: %q", landingCheck)))
		if err != nil {
			return 0, err
		}
		lead, err := s.lead(ctx)
		if err != nil {
			return 0, err
		}
		defer lead.stop()
		ids, err := s.workThrough(ctx, n)
		if err != nil {
			return 0, err
		}
		worker, _, err := s.start(ctx, "worker", "--name", "w1")
		if err != nil {
			return 0, err
		}
		defer worker.stop()
		if err := s.does(ctx, echoTask...)(); err != nil {
			return 0, err
		}
		began := time.Now()
		said := approve(s, ids) // an error, if one of them is bad
		checks := time.Since(began).Seconds() / checkSeconds
		want := n.changes
		if n.clash {
			want--
		}
		landed, err := output(b.command(ctx, repo, "git", "rev-list", "--count", "--min-parents=1", "main"))
		if err == nil && landed != strconv.Itoa(want) {
			err = fmt.Errorf("%s changes landed, and %d should have: %w", landed, want, said)
		}
		return checks, err
	}
}

// workThrough has the changes made and checked, on a worker with many slots that it then stops. It returns their ids.
func (s *site) workThrough(ctx context.Context, n night) (ids []string, err error) {
	worker, _, err := s.start(ctx, "worker", "--name", "w1", "--slots", "20")
	if err != nil {
		return nil, err
	}
	defer worker.stop()
	submit := s.cli(ctx, "submit", "--file", "-", "--agent", "shell", "--batch", "night", "--wait")
	submit.Stdin = strings.NewReader(repeat(n.changes, func(i int) string {
		file := fmt.Sprint("new", i)
		if i == n.changes*3/20 {
			file = "left"
		} else if n.clash && i == n.changes*11/20 {
			file = "right"
		}
		ids = append(ids, strconv.Itoa(i+1))
		return fmt.Sprintf(`{"text": "echo %d >%s"}`+"\n", i, file)
	}))
	_, err = output(submit)
	return ids, err
}
