package operate

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker"
)

type workerOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers

	worker worker.Options
	http   string
}

// Worker returns `muster worker`.
func Worker(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers) *cobra.Command {
	o := &workerOptions{Streams: streams, fleet: fleet, workers: workers}
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Join a fleet and run its tasks on this machine",
		Long: `Join a fleet and run its tasks on this machine. A worker needs a URL from muster creds, and no
configuration file. It waits for a server or a lead that is away, and stops as muster up does.`,
		Example: `  muster worker --name w1 --slots 4
  muster worker --url-file w1.url --label gpu=yes`,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	cmd.Flags().StringVar(&o.worker.Name, "name", "",
		"the worker's `NAME` (default: the one in its URL, else this machine's; a join URL puts its own name in front)")
	cmd.Flags().BoolVar(&o.worker.Home, "home", false, "be the home worker of routing policies")
	cmd.Flags().StringVar(&o.http, "http", "", "serve /healthz, /readyz and /metrics on `HOST:PORT`")
	o.addFlags(cmd)
	o.fleet.Flags(cmd)
	o.workers.NeedsSandbox(cmd)
	return cmd
}

func (o *workerOptions) run(cmd *cobra.Command, _ []string) error {
	if err := o.checkFlags(); err != nil {
		return err
	}
	server, err := listenHTTP(o.Streams, o.http)
	if err != nil {
		return err
	} else if server != nil {
		defer server.Close()
		metrics := server.Worker(o.worker.Slots)
		o.worker.Taken = metrics.Taken
		server.ReadyWhen(metrics.Ready)
		o.Err.Printf("Health and metrics are at %s\n", httpURL(server))
	}
	return o.work(cmd.Context(), func() {})
}

// addFlags adds the flags that `up` and `worker` share.
func (o *workerOptions) addFlags(cmd *cobra.Command) {
	o.worker.Labels = map[string]string{}
	cmd.Flags().IntVar(&o.worker.Slots, "slots", 2, "run up to `N` tasks at once")
	cmd.Flags().DurationVar(&o.worker.Grace, "grace", 20*time.Second,
		"how long runs may go on after Ctrl-C; a second Ctrl-C cuts it short")
	disk := "keep worktrees, caches and clones within `SIZE`, such as 50GB"
	disk += " (default " + humanize.IBytes(worker.DefaultDiskAllowance) + ")"
	cmd.Flags().Func("disk", disk, func(text string) error {
		size, err := humanize.ParseBytes(text)
		o.worker.DiskAllowance = int64(size)
		if err != nil || o.worker.DiskAllowance < 1e6 {
			return errors.New("write a size of at least 1MB with its unit, such as 50GB")
		}
		return nil
	})
	cmd.Flags().Func("label", "a `KEY=VALUE` that routing rules can select; may be repeated", func(label string) error {
		key, value, _ := strings.Cut(label, "=")
		if key == "" || value == "" {
			return errors.New("write it as KEY=VALUE, such as gpu=yes")
		}
		o.worker.Labels[key] = value
		return nil
	})
}

func (o *workerOptions) checkFlags() error {
	if o.worker.Slots < 1 {
		return cli.Usagef("--slots must be at least 1; `muster lead` runs a fleet with no worker of its own")
	}
	if err := messages.CheckName(o.worker.Name); o.worker.Name != "" && err != nil {
		return cli.Usagef("--name: %w", err)
	}
	return nil
}

// work runs a worker of the fleet until ctx ends, and calls joined once it has joined.
func (o *workerOptions) work(ctx context.Context, joined func()) error {
	dir, err := o.fleet.Dir()
	if err != nil {
		return err
	}
	o.worker.Log, o.worker.Hurry = o.Logger(zerolog.InfoLevel), o.Hurry.Done()
	c, name, err := o.awaitFleet(ctx, dir, o.worker.Name, o.worker.Log)
	if ctx.Err() != nil && err != nil {
		return nil
	} else if err != nil {
		return err
	}
	defer c.Close()
	o.worker.Name = name
	o.worker.Dir = dir.WorkerDir(o.worker.Name)
	if err := o.workers.Contain(&o.worker, dir); err != nil {
		return err
	}
	err = host.WorkBeside(ctx, c, o.worker, func(working context.Context) error {
		joined()
		<-working.Done()
		if ctx.Err() != nil {
			o.worker.Log.Info().Stringer("grace", o.worker.Grace).
				Msg("stopping; a second Ctrl-C interrupts the runs that are left")
		}
		return nil
	})
	if errors.Is(err, context.Canceled) { // before it joined
		return nil
	}
	return err
}
