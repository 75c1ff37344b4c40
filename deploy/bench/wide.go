package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/muster/muster/messages"
)

// A feature is timed on an input of so many units, and on the usual tenth of that.
type feature struct {
	what  string
	usual int
	units string
	once  bool // it takes too long for rounds
	take  func(*sized, context.Context) (float64, error)
}

// features are taken in order: later ones use the tasks that earlier ones leave.
var features = []feature{
	{"`route explain` of 1,000 tasks", usualRules, "rules", false, (*sized).routing},
	{"the same by a custom policy", usualWorkers, "workers", false, (*sized).customPolicy},
	{"`submit --file --wait`", usualTasks, "tasks", true, (*sized).submitFile},
	{"`route replay`", usualTasks, "tasks", false, (*sized).replay},
	{"`ls --all --search`", usualTasks, "tasks", false, (*sized).search},
	{"`backup`", usualTasks, "tasks", false, (*sized).backup},
	{"`logs`", usualLines, "lines", false, (*sized).logs},
	{"review: `approve`", usualFiles, "files", false, (*sized).approve},
	{"`diff`", usualFiles, "files", false, (*sized).diff},
	{"the dashboard's page of a change", usualFiles, "files", false, (*sized).page},
	{"`publish`", usualFiles, "files", false, (*sized).publish},
	{"`dispatch` of a whole TODO.md", usualItems, "items", false, (*sized).dispatch},
}

// wide times each feature on a usual input, and on one of ten times the size.
func (b *bench) wide(ctx context.Context) error {
	usual, err := b.newSized(ctx, 1)
	if err != nil {
		return err
	}
	defer usual.stop()
	large, err := b.newSized(ctx, 10)
	if err != nil {
		return err
	}
	defer large.stop()
	for _, f := range features {
		on := func(z *sized) measure { return func() (float64, error) { return f.take(z, ctx) } }
		size := func(z *sized) string { return humanize.Comma(int64(f.usual*z.times)) + " " + f.units }
		timer := b
		if f.once {
			timer = &bench{rounds: 1}
		}
		medians, err := timer.alternate(on(usual), on(large))
		if err != nil {
			return fmt.Errorf("%s: %w", f.what, err)
		}
		b.rows = append(b.rows, row{what: f.what + ", " + size(large), unit: "ms", ours: medians[1],
			against: size(usual), theirs: medians[0]})
	}
	return nil
}

// prints times a command, and makes sure that its output has the mark n times.
func (z *sized) prints(ctx context.Context, n int, mark, command string) (float64, error) {
	input, err := os.Open(filepath.Join(z.path, "explained.jsonl")) // which only `route explain` reads
	if err != nil {
		return 0, err
	}
	defer input.Close()
	cmd := z.cli(ctx, strings.Fields(command)...)
	cmd.Stdin = input
	var out string
	took, err := timed(func() (err error) { out, err = output(cmd); return err })()
	if got := strings.Count(out, mark); err == nil && got != n {
		err = fmt.Errorf("%s printed %q %d times, not %d:\n%.500s", cmd, mark, got, n, out)
	}
	return took, err
}

func (z *sized) explain(ctx context.Context, file string, basis messages.Basis) (float64, error) {
	workers := repeat(usualWorkers*z.times, func(i int) string {
		return fmt.Sprintf(" --workers w%d:team=t%d", i, i%5)
	})
	return z.prints(ctx, explained, fmt.Sprintf(`"basis":%q`, basis), "route explain --routing "+file+workers)
}

func (z *sized) routing(ctx context.Context) (float64, error) {
	return z.explain(ctx, "rules.yaml", messages.ByRule)
}

func (z *sized) customPolicy(ctx context.Context) (float64, error) {
	return z.explain(ctx, "custom.yaml", messages.ByCustom)
}

func (z *sized) submitFile(ctx context.Context) (float64, error) {
	return z.prints(ctx, usualTasks*z.times, " done ", "submit --file tasks.jsonl --wait")
}

// replay finds that one room's tasks would have waited.
func (z *sized) replay(ctx context.Context) (float64, error) {
	return z.prints(ctx, usualTasks/usualRules, `"would":[]`, "route replay away.yaml --json")
}

// search reads every task, and finds none.
func (z *sized) search(ctx context.Context) (float64, error) {
	return z.prints(ctx, 1, "[]", "ls --all --search nowhere --json")
}

func (z *sized) backup(ctx context.Context) (float64, error) {
	took, err := z.prints(ctx, 1, "fleet.backup", "backup fleet.backup")
	if err != nil || z.restored {
		return took, err
	}
	z.restored = true
	other, err := z.newSite("{}")
	if err == nil {
		err = other.does(ctx, "restore", filepath.Join(z.path, "fleet.backup"))()
	}
	if err == nil {
		err = other.does(ctx, "show", fmt.Sprint(usualTasks*z.times))()
	}
	return took, err
}

// shell runs a script as a task that changes so many files, which becomes z.task.
func (z *sized) shell(ctx context.Context, script string, files int) error {
	if err := z.shellTask(ctx, script, files, messages.NoCheck); err != nil {
		return err
	}
	id, err := z.newest(ctx)
	z.task = id
	return err
}

func (z *sized) logs(ctx context.Context) (float64, error) {
	const line = "a line of output, as a build prints them by the million"
	if err := z.shell(ctx, fmt.Sprintf("yes %s | head -n %d", line, usualLines*z.times), 0); err != nil {
		return 0, err
	}
	return z.prints(ctx, usualLines*z.times, line, "logs "+z.task)
}

func (z *sized) approve(ctx context.Context) (float64, error) {
	files := usualFiles * z.times
	script := fmt.Sprintf(`i=0; while [ $((i += 1)) -le %d ];`+
		` do printf "line %%s of $$ $i\n" a b c d e f g h i j >f$i.txt; done`, files)
	if err := z.shell(ctx, script, files); err != nil {
		return 0, err
	}
	return z.prints(ctx, 1, `"state":"approved"`, "approve --json "+z.task)
}

func (z *sized) diff(ctx context.Context) (float64, error) {
	return z.prints(ctx, usualFiles*z.times, "diff --git ", "diff "+z.task)
}

func (z *sized) page(ctx context.Context) (float64, error) {
	return timed(func() error {
		page, _, err := z.get(ctx, z.dashboard+"tasks/"+z.task)
		if err == nil && !strings.Contains(page, "line j of") {
			err = fmt.Errorf("the page of task %s shows no diff", z.task)
		}
		return err
	})()
}

func (z *sized) publish(ctx context.Context) (float64, error) {
	if _, err := z.approve(ctx); err != nil {
		return 0, err
	}
	took, err := z.prints(ctx, 1, "muster/", "publish "+z.task)
	if err != nil {
		return 0, err
	}
	files, err := output(z.command(ctx, z.repo, "git", "log", "--branches=muster", "--name-only", "--grep",
		"^Muster-Task: "+z.task+"$"))
	if n := strings.Count(files+"\n", ".txt\n"); err == nil && n != usualFiles*z.times {
		err = fmt.Errorf("the commit of task %s has %d files", z.task, n)
	}
	return took, err
}

// dispatch names an agent that the worker lacks, so the tasks wait.
func (z *sized) dispatch(ctx context.Context) (float64, error) {
	z.dispatched++
	return z.prints(ctx, usualItems*z.times, `"state":"queued"`,
		fmt.Sprintf("dispatch p%d:high --agent claude --json", z.dispatched))
}
