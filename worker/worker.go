// Package worker wires a worker's parts together, and drains it. Package link is
// its session with the lead, and package step does what that assigns.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/worker/link"
	"github.com/muster/muster/worker/rest"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/side"
	"github.com/muster/muster/worker/slot"
	"github.com/muster/muster/worker/step"
)

// ErrFolderHeld is returned by New if a live worker has Options.Dir.
var ErrFolderHeld = slot.ErrInUse

// Options configure a Worker.
type Options struct {
	Name   string
	Dir    string // the worker's own folder, which one process holds at a time
	Slots  int
	Home   bool
	Own    bool
	Labels map[string]string
	Grace  time.Duration   // how long running work may go on after Run's context ends
	Hurry  <-chan struct{} // closed to cut the grace short
	Env    []string        // the worker's environment
	Log    zerolog.Logger

	Unconfined bool     // runs get no sandbox
	FilesOnly  bool     // they get Landlock alone, and no namespaces
	Private    []string // muster's data and credentials, beside Dir, which no opened folder includes

	// DiskAllowance is how many bytes idle worktrees, caches and clones are kept within.
	DiskAllowance int64
	// Taken, if set, sees each report that the lead has taken, for the worker's metrics
	// and readiness. It must be quick, and may not keep the report.
	Taken func(*messages.Report)
}

// Sandbox returns what would confine the runs of a worker with these options.
// It fails if the host lacks that.
func (o Options) Sandbox() (sandbox.Kernel, error) {
	if o.Unconfined {
		return sandbox.Kernel{}, nil
	}
	if o.FilesOnly {
		return side.Detect(sandbox.Files, o.Dir, o.Env)
	}
	return side.Detect(sandbox.Full, o.Dir, o.Env)
}

// A Worker is one session of a worker in a fleet.
type Worker struct {
	opts     Options
	folder   *slot.Folder
	disk     *disk
	projects *rest.Projects
	session  *link.Session
	closed   chan []string // tasks, to forget
}

// New takes the worker's folder, which it holds until Run returns.
func New(c *client.Client, o Options) (*Worker, error) {
	if err := messages.CheckName(o.Name); err != nil {
		return nil, fmt.Errorf("name the worker: %w", err)
	}
	if o.Slots < 1 {
		return nil, fmt.Errorf("a worker needs at least 1 slot, not %d", o.Slots)
	}
	kernel, err := o.Sandbox()
	if err != nil {
		return nil, err
	}
	folder, err := slot.Open(o.Dir, o.Env)
	if err != nil {
		return nil, err
	}
	o.Log = o.Log.With().Str("worker", o.Name).Logger()
	w := &Worker{opts: o, folder: folder, closed: make(chan []string, 1)}
	changed := func() { w.session.Beat() }
	w.projects = rest.NewProjects(changed)
	w.disk = &disk{
		folder: folder, allowance: cmp.Or(o.DiskAllowance, DefaultDiskAllowance), measure: slot.ShortageAt,
		stopsWork: !o.Own, changed: changed, log: o.Log,
	}
	agents := &rest.Agents{}
	host := side.NewHost(side.Config{
		Worker: o.Name, Dir: o.Dir, Env: o.Env, Private: o.Private, Servers: c.Conn().Opts.Servers, Kernel: kernel,
	})
	steps := step.NewRunner(step.Config{
		Name: o.Name, Env: o.Env, Own: o.Own, Log: o.Log, Pace: step.UsualPace,
		Folder: folder, Disk: w.disk, Host: host, Agents: agents, Projects: w.projects,
	})
	self := &member{
		hello: messages.Hello{
			Install: folder.Install(), Sandbox: kernel.String(),
			Slots: o.Slots, Home: o.Home, Own: o.Own, Labels: o.Labels,
		},
		env: o.Env, disk: w.disk, agents: agents, projects: w.projects, steps: steps, closed: w.closed,
	}
	w.session = link.New(c, self, link.Options{Name: o.Name, Outbox: folder.Outbox(), Log: o.Log, Taken: o.Taken})
	return w, nil
}

// Joined is closed once the lead has taken the worker into the fleet.
func (w *Worker) Joined() <-chan struct{} { return w.session.Joined() }

// Run works until ctx ends or the lead orders a drain, then drains and leaves
// the fleet. It outlasts any absence of the lead or the server, and returns an
// error if the lead refuses the worker or the connection is closed. It may be
// called once.
func (w *Worker) Run(ctx context.Context) error {
	defer w.folder.Close()
	// life outlasts ctx, so that stopped steps can deliver their work.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	w.disk.Short()
	var running sync.WaitGroup
	running.Go(func() { w.disk.watch(life) })
	running.Go(func() { forget(life, w.folder, w.closed, w.opts.Log) })
	running.Go(func() {
		w.drainAfter(ctx, life)
		end()
	})
	err := w.session.Run(life)
	end()
	running.Wait()
	w.projects.Wait()
	return err
}
