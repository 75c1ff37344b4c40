package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// cold times eight tasks at once on a worker that has never seen their project, beside an earlier muster.
func (b *bench) cold(ctx context.Context) error {
	if b.npmProject == "" || b.released == "" {
		fmt.Fprintln(os.Stderr, "cold is left out: it needs -npm-project and -released")
		return nil
	}
	repo, err := filepath.Abs(b.npmProject)
	if err != nil {
		return err
	}
	with := func(program string) measure {
		other := *b
		// npm needs the person's tools, and their way to the registry.
		other.muster, other.env = program, slices.Concat(b.env, []string{"PATH=/usr/local/bin:/usr/bin:/bin"})
		for _, name := range []string{"HTTPS_PROXY", "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_REGISTRY"} {
			if value := os.Getenv(name); value != "" {
				other.env = append(other.env, name+"="+value)
			}
		}
		return func() (float64, error) { return other.eightTasks(ctx, repo) }
	}
	medians, err := b.alternate(with(b.muster), with(b.released))
	if err == nil {
		b.rows = append(b.rows, row{
			what: "eight tasks on a cold worker, npm", unit: "ms", ours: medians[0],
			against: "the last release", theirs: medians[1], limit: 0.25,
		})
	}
	return err
}

func (b *bench) eightTasks(ctx context.Context, repo string) (float64, error) {
	s, err := b.newSite(project(repo, `verify: "npm ls --depth=0"`))
	if err != nil {
		return 0, err
	}
	lead, err := s.lead(ctx)
	if err != nil {
		return 0, err
	}
	defer lead.stop()
	worker, _, err := s.start(ctx, "worker", "--name", "w1", "--slots", "8")
	if err != nil {
		return 0, err
	}
	defer worker.stop()
	err = s.does(ctx, echoTask...)()
	began := time.Now()
	cmd := s.cli(ctx, "submit", "--file", "-", "--agent", "shell", "--wait")
	// The shell must not read on: a project with a changelog adds a sentence to the prompt.
	cmd.Stdin = strings.NewReader(strings.Repeat(`{"text": "echo $MUSTER_TASK >note.txt; exit"}`+"\n", 8))
	_, failed := output(cmd) // it fails unless all pass
	return ms(time.Since(began)), cmp.Or(err, failed)
}
