package workertest

import (
	"context"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/link"
	"github.com/muster/muster/worker/rest"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
	"github.com/muster/muster/worker/side"
	"github.com/muster/muster/worker/slot"
	"github.com/muster/muster/worker/step"
)

// Settings are what a test may choose of a Rig.
type Settings struct {
	Dir     string
	Env     []string
	Sandbox sandbox.Mode
	Own     bool
	Pace    step.Pace
	// Confirm, if set, answers when a step asks whether it is still the worker's.
	Confirm func(context.Context) error
}

// Unconfined gives a rig's commands no sandbox.
func Unconfined(s *Settings) { s.Sandbox = sandbox.Off }

// WithEnv adds to a rig's environment.
func WithEnv(env ...string) func(*Settings) {
	return func(s *Settings) { s.Env = append(s.Env, env...) }
}

// A Rig is a worker's steps, with a lead in memory.
type Rig struct {
	*Lead
	Settings Settings
	Config   step.Config
	// Full says that the disk is short of room.
	Full atomic.Bool
	// Close interrupts the steps, waits for them and frees the folder.
	Close func()

	runner  *step.Runner
	life    context.Context
	work    context.Context // ends first
	running sync.WaitGroup
	stops   sync.Map // context.CancelCauseFunc, by StepID
}

// NewRig returns a worker with a lead of its own.
func NewRig(tb testing.TB, options ...func(*Settings)) *Rig {
	tb.Helper()
	return newLead(tb).NewRig(options...)
}

// NewRig returns another worker of this lead.
func (l *Lead) NewRig(options ...func(*Settings)) *Rig {
	l.Helper()
	s := Settings{
		Dir: WorkerDir(l), Env: append([]string{"HOME=" + l.TempDir()}, Env...),
		Sandbox: sandboxtest.Best(), Pace: step.UsualPace,
	}
	for _, option := range options {
		option(&s)
	}
	host := side.Config{Worker: "w1", Dir: s.Dir, Env: s.Env}
	host.Kernel = sandbox.Namespaces() // Best has tried them
	if s.Sandbox != sandbox.Full {
		host.Kernel = Must(side.Detect(s.Sandbox, s.Dir, s.Env))(l)
	}
	r := &Rig{Lead: l, Settings: s}
	r.Config = step.Config{
		Name: "w1", Env: s.Env, Own: s.Own, Log: zerolog.Nop(), Pace: s.Pace,
		Folder: Must(slot.Open(s.Dir, s.Env))(l), Disk: r, Host: side.NewHost(host),
		Agents: &rest.Agents{}, Projects: rest.NewProjects(func() {}),
	}
	r.runner = step.NewRunner(r.Config)
	life, end := context.WithCancel(context.Background())
	work, interrupt := context.WithCancelCause(life)
	r.life, r.work = life, work
	r.Close = sync.OnceFunc(func() {
		interrupt(link.ErrInterrupted)
		r.running.Wait()
		end()
		r.Config.Projects.Wait()
		r.Config.Folder.Close()
	})
	l.Cleanup(r.Close)
	return r
}

// Restart closes the rig, and returns another on the same folder.
func (r *Rig) Restart() *Rig {
	r.Close()
	return r.NewRig(func(s *Settings) { *s = r.Settings })
}

// Short implements step.Disk.
func (r *Rig) Short() string {
	if r.Full.Load() {
		return "the disk is full"
	}
	return ""
}

// Assign starts steps.
func (r *Rig) Assign(assignments ...messages.Assignment) {
	for _, a := range assignments {
		// As over the wire, so that the step shares nothing with the test.
		var sent messages.Assignment
		NoError(r, messages.Decode(messages.Encode(a), &sent))
		ctx, stop := context.WithCancelCause(r.work)
		r.stops.Store(a.StepID, stop)
		r.running.Go(func() {
			defer stop(nil)
			r.runner.Do(ctx, &sent, lease{r, a.StepID})
		})
	}
}

// Stop stops a step as the lead's order does.
func (r *Rig) Stop(a messages.Assignment) {
	stop, _ := r.stops.Load(a.StepID)
	stop.(context.CancelCauseFunc)(link.ErrStopped)
}

// Run does a step under a new id, and returns its ending.
func (r *Rig) Run(a messages.Assignment) Ending {
	r.Helper()
	a.Step = int(steps.Add(1))
	r.Assign(a)
	return r.Ending(a)
}

// A lease hands the lead at once what a step gives it.
type lease struct {
	rig *Rig
	id  messages.StepID
}

func (l lease) Life() context.Context { return l.rig.life }

func (l lease) Put(blob string, file *os.File, offset int64) (int64, error) {
	data, err := io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	l.rig.With(func() { l.rig.write(blob, offset, data) })
	return offset + int64(len(data)), err
}

func (l lease) Post(updates ...messages.Update) {
	l.rig.With(func() {
		for _, u := range updates {
			l.rig.take(u)
		}
	})
}

func (l lease) Announce(ctx context.Context, u messages.Update) error {
	l.Post(u)
	return context.Cause(ctx)
}

func (l lease) Confirm(ctx context.Context) error {
	if confirm := l.rig.Settings.Confirm; confirm != nil {
		return confirm(ctx)
	}
	return context.Cause(ctx)
}

func (l lease) Get(_ context.Context, blob string, sum messages.Sum, out io.Writer) (err error) {
	l.rig.With(func() {
		data := l.rig.Blobs[blob]
		if len(data) == 0 || sum != "" && messages.SumOf(data) != sum {
			err = messages.Damaged("%s is not whole", blob)
			return
		}
		_, err = out.Write(data)
	})
	return err
}

func (l lease) Base(_ context.Context, q messages.BaseQuery) (answer messages.BaseAnswer, _ error) {
	q.StepID = l.id
	l.rig.With(func() { answer = l.rig.answerBase(q) })
	return answer, nil
}
