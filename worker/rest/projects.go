package rest

import (
	"context"
	"sync"
	"time"

	"github.com/muster/muster/messages"
)

// A wait is a share of how long the trouble has lasted, within bounds. So a short
// outage is over at once, and a long one is not asked about all the time.
const (
	soonestProbe = 250 * time.Millisecond
	soonestRetry = time.Second
	longestWait  = 30 * time.Second
	// longestUnsure is short, since the tasks fail only once they have had their tries.
	longestUnsure = 3 * time.Second
	// probeLimit ends a probe that hangs, and longestProbing the rest for a project that nobody may want any more.
	probeLimit     = 15 * time.Second
	longestProbing = 5 * time.Minute
	// forgetAfter is how long after a rest a fault counts as a new trouble.
	forgetAfter = 2 * longestWait
)

// A Trouble is why a worker cannot use a project.
type Trouble struct {
	Why   string
	Fault messages.Fault
	// Probe, if set, succeeds once the trouble is over. Without one, only another step can tell.
	Probe func(context.Context) error
}

// Projects holds each project's trouble since it last worked. It is safe for concurrent use.
type Projects struct {
	lifted  func()
	waiting sync.WaitGroup

	mu     sync.Mutex
	byName map[string]*projectRest
}

type projectRest struct {
	settings string // their Digest
	since    time.Time
	ended    time.Time          // of the last rest
	why      string             // empty between rests
	cancel   context.CancelFunc // ends the wait of the current rest
}

// NewProjects calls lifted whenever a rest has ended.
func NewProjects(lifted func()) *Projects {
	return &Projects{lifted: lifted, byName: map[string]*projectRest{}}
}

// Begin rests for a project, and reports whether the worker was not resting for
// it yet. The rest ends by itself, at the latest with ctx.
func (p *Projects) Begin(ctx context.Context, project *messages.Project, t Trouble) (began bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r, settings := p.byName[project.Name], project.Digest()
	if r != nil && (r.settings != settings || r.why == "" && time.Since(r.ended) > forgetAfter) {
		r.cancel()
		r = nil
	}
	if r == nil {
		r = &projectRest{settings: settings, since: time.Now()}
		p.byName[project.Name] = r
	}
	began, r.why = r.why == "", messages.Head(t.Why, maxWhy)
	if !began {
		return false
	}
	ctx, cancel := context.WithCancel(ctx)
	r.cancel = cancel
	p.waiting.Go(func() {
		defer cancel()
		t.outlast(ctx, r.since)
		p.mu.Lock()
		r.why, r.ended = "", time.Now()
		p.mu.Unlock()
		p.lifted()
	})
	return true
}

// outlast returns when the project is worth another step.
func (t Trouble) outlast(ctx context.Context, since time.Time) {
	if t.Probe == nil {
		longest := longestWait
		if t.Fault == messages.FaultUnsure {
			longest = longestUnsure
		}
		sleep(ctx, min(max(time.Since(since)/4, soonestRetry), longest))
		return
	}
	for began := time.Now(); time.Since(began) < longestProbing; {
		if !sleep(ctx, min(max(time.Since(since)/10, soonestProbe), longestWait)) {
			return
		}
		probing, cancel := context.WithTimeout(ctx, probeLimit)
		err := t.Probe(probing)
		cancel()
		if err == nil {
			return
		}
	}
}

// sleep reports whether ctx has lasted.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Worked ends a project's trouble, since a step has got through what had failed.
func (p *Projects) Worked(project *messages.Project) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.byName[project.Name]; r != nil {
		r.cancel()
		delete(p.byName, project.Name)
	}
}

// Resting says, by project, why it cannot be used now, and under which settings that was found.
func (p *Projects) Resting() (why, settings map[string]string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	why, settings = map[string]string{}, map[string]string{}
	for name, r := range p.byName {
		if r.why != "" {
			why[name], settings[name] = r.why, r.settings
		}
	}
	return why, settings
}

// Wait returns when all rests have ended.
func (p *Projects) Wait() { p.waiting.Wait() }
