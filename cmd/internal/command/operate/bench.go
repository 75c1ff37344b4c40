package operate

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/bench"
	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
)

type benchOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	workloads []string
	bench     bench.Options
}

// Bench returns `muster bench`.
func Bench(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &benchOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Time a private fleet with the shipped defaults",
		Long: `Time a private fleet: a server that syncs every write, a lead, and 4 workers of 25 slots
that connect over TCP and run the echo agent on texts of 300 bytes.

  drain    workers start on 20,000 tasks that were queued beforehand
  stream   32 submitters on the Go client, each awaiting its acknowledgement
  stock    the same with a stock NATS client, one message for each task
  latency  200 single tasks on an idle fleet, from submit to start

The fleet's data goes in a temporary folder under --data, or else $TMPDIR. That must
be on a disk for the figures to mean anything.`,
		Example: `  muster bench
  muster bench --workload drain --tasks 200000 --json`,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	cmd.Flags().StringSliceVar(&o.workloads, "workload", []string{"drain", "stream", "latency"}, "the workloads to run")
	cmd.Flags().IntVar(&o.bench.Tasks, "tasks", 0, "run `N` tasks in each (default 20000; 200 for latency)")
	cmd.Flags().BoolVar(&o.bench.Cluster, "cluster", false,
		"use a cluster of three NATS servers, all in this process, in place of the embedded one")
	o.JSONFlag(cmd)
	return cmd
}

func (o *benchOptions) run(cmd *cobra.Command, _ []string) error {
	if o.bench.Tasks < 0 {
		return cli.Usagef("--tasks must not be negative")
	}
	var workloads []bench.Workload
	for _, name := range o.workloads {
		i := slices.IndexFunc(bench.Workloads, func(w bench.Workload) bool { return w.Name == name })
		if i < 0 {
			return cli.Usagef("there is no workload %q; use drain, stream, stock or latency", name)
		}
		workloads = append(workloads, bench.Workloads[i])
	}
	o.bench.Dir = o.fleet.Data
	for _, workload := range workloads {
		r, err := workload.Run(cmd.Context(), o.bench)
		if err != nil {
			return err
		}
		o.Print(r, func() {
			if r.TasksPerS > 0 {
				o.Out.Printf("%-8s %6.0f tasks/s (%d tasks in %.2f s)\n", r.Workload, r.TasksPerS, r.Tasks, r.Seconds)
			} else {
				o.Out.Printf("%-8s p50 %.2f ms, p99 %.2f ms (%d tasks)\n", r.Workload, r.P50, r.P99, r.Tasks)
			}
		})
	}
	return nil
}
