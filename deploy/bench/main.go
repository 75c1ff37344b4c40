// Command bench times muster beside two other durable job queues and plain git,
// and prints Markdown tables. Run it on a quiet Linux machine that has
// PostgreSQL, redis-server and bubblewrap 0.11, with TMPDIR on a disk:
//
//	go run ./deploy/bench
//
// docs/performance.md describes each workload.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A bench is one run of the command.
type bench struct {
	dir, muster, peers   string
	env                  []string // of muster and git: nothing of the user's
	npmProject, released string   // for the workload cold
	rounds               int
	queues               results
	rows                 []row
}

type workload struct {
	name string
	run  func(*bench, context.Context) error
}

var workloads = []workload{
	queueWorkload("drain"), queueWorkload("stream"), queueWorkload("stock"), queueWorkload("latency"),
	{"cluster", (*bench).cluster},
	{"runs", (*bench).runs},
	{"start", (*bench).start},
	{"cold", (*bench).cold},
	{"task", (*bench).wholeTask},
	{"check", (*bench).secondCheck},
	{"verdict", (*bench).wholeVerdict},
	{"candidates", (*bench).candidates},
	{"landing", landing(20, 3, 9)},
	{"landing200", landing(200, 0, 0)},
	{"after", (*bench).dependents},
	{"fleet", (*bench).largeFleet},
	{"alone", (*bench).noServer},
	{"memory", (*bench).memory},
	{"wide", (*bench).wide},
	{"browser", (*bench).browser},
}

func main() {
	var all []string
	for _, w := range workloads {
		all = append(all, w.name)
	}
	rounds := flag.Int("rounds", 5, "how often to time each")
	names := flag.String("workload", strings.Join(all, ","), "the workloads to run")
	npmProject := flag.String("npm-project", "", "for cold: a repository with a package-lock.json")
	released := flag.String("released", "", "for cold: the program of the last release")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	chosen := strings.Split(*names, ",")
	if i := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(all, name) }); i >= 0 {
		err = fmt.Errorf("there is no workload %q; choose among %s", chosen[i], strings.Join(all, ", "))
	} else {
		b := &bench{rounds: max(*rounds, 1), npmProject: *npmProject, released: *released, queues: results{}}
		err = b.run(ctx, chosen)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run prints what it could measure, even if a workload fails.
func (b *bench) run(ctx context.Context, chosen []string) (err error) {
	if b.dir, err = os.MkdirTemp("", "muster-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.install(ctx); err != nil {
		return err
	}
	var failures []error
	for _, w := range workloads {
		if !slices.Contains(chosen, w.name) || ctx.Err() != nil {
			continue
		}
		began := time.Now()
		syscall.Sync() // so that no workload pays for the writes of the last
		if err := w.run(b, ctx); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
		}
		fmt.Fprintf(os.Stderr, "%s took %.0f s\n", w.name, time.Since(began).Seconds())
	}
	fmt.Print(b.queues.table(), table(b.rows))
	return errors.Join(failures...)
}

// install builds muster, and gives it a home and a PATH with no coding agent.
func (b *bench) install(ctx context.Context) error {
	bin, home := filepath.Join(b.dir, "bin"), filepath.Join(b.dir, "home")
	if err := errors.Join(os.Mkdir(bin, 0o700), os.Mkdir(home, 0o700)); err != nil {
		return err
	}
	for _, program := range []string{"git", "go", "sh", "head", "yes", "sleep", "make", "grep"} {
		path, err := exec.LookPath(program)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, filepath.Join(bin, program)); err != nil {
			return err
		}
	}
	b.muster, b.env = filepath.Join(bin, "muster"), []string{"PATH=" + bin, "HOME=" + home, "TMPDIR=" + b.dir}
	b.peers = filepath.Join(b.dir, "peers")
	buildPeers := exec.CommandContext(ctx, "go", "build", "-C", "deploy/bench/peers", "-o", b.peers, ".")
	if _, err := output(buildPeers); err != nil {
		return fmt.Errorf("run this from the top of the repository: %w", err)
	}
	_, err := output(exec.CommandContext(ctx, "go", "build", "-o", b.muster, "./cmd/muster"))
	return err
}
