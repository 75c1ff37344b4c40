// Package side makes the surroundings of a project's commands: their worktree and
// its setup, and their home, caches, variables, network and sandbox. A slot has two
// sides, the agent's and the check's, which share no file that either can write.
//
// With namespaces, each command gets a machine of its own. Its home is a layer that
// is thrown away, above what trusted commands left: setup and the check on a commit
// of the project's branch. Without them, homes and caches are plain folders that last.
package side

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/layer"
	"github.com/muster/muster/worker/mask"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/slot"
	"github.com/muster/muster/worker/wall"
)

// abiVariable caps the Landlock ABI, to try what an older kernel would do.
const abiVariable = "MUSTER_LANDLOCK_ABI"

// Detect returns the confinement of that mode for a worker with its folder in dir,
// which need not exist yet, and with this environment. It fails if the host lacks it.
func Detect(mode sandbox.Mode, dir string, env []string) (sandbox.Kernel, error) {
	switch mode {
	case sandbox.Off:
		return sandbox.Kernel{}, nil
	case sandbox.Full:
		return runner.Detect(dir)
	}
	text := runner.Getenv(env, abiVariable)
	limit, err := strconv.Atoi(text)
	if text != "" && (err != nil || limit < 1) {
		return sandbox.Kernel{}, fmt.Errorf("%s must be a number from 1 up, not %.40q", abiVariable, text)
	}
	return sandbox.Landlock(limit)
}

// A Config describes a worker to its Host.
type Config struct {
	Worker  string         // its name
	Dir     string         // its folder
	Env     []string       // its environment
	Private []string       // muster's data and credentials, beside Dir, which no opened folder includes
	Servers []string       // the URLs of its connection, whose passwords are secrets
	Kernel  sandbox.Kernel // zero: commands get no sandbox
}

// A Host opens sides on a worker's machine. It is safe for concurrent use.
type Host struct {
	config Config
	person person
	known  mask.Secrets
	policy func() sandbox.Policy // what all commands may reach

	worked sync.Map // each setupID that has succeeded here
	stores sync.Map // *layer.Store, by folder
	public sync.Map // *publicWords, by project
}

// NewHost touches no file until the first side is opened.
func NewHost(c Config) *Host {
	known := mask.Secrets{}.WithEnv(c.Env)
	for _, server := range c.Servers {
		known = known.WithURL(server)
	}
	return &Host{config: c, person: c.Env, known: known, policy: sync.OnceValue(c.policy)}
}

// policy looks at many files.
func (c Config) policy() sandbox.Policy {
	var hidden []string
	for _, path := range append([]string{c.Dir}, c.Private...) {
		if abs, err := filepath.Abs(path); err == nil && path != "" {
			hidden = append(hidden, abs)
		}
	}
	started, _ := os.Getwd() // one that is gone holds nothing
	p := person(c.Env)
	return sandbox.New(c.Kernel, sandbox.Host{
		Home: p.get("HOME"), User: p.get("USER"), Dir: started, Path: p.get("PATH"), Toolchains: p.toolPaths(), Hidden: hidden,
	})
}

// machines reports whether each command gets one.
func (h *Host) machines() bool { return h.config.Kernel.Mode == sandbox.Full }

// Apart reports whether two commands of a project can run at once and not meet:
// each has a machine of its own, and shares no service, folder or socket with the host.
func (h *Host) Apart(p *messages.Project) bool {
	service := func(entry string) bool {
		host, err := messages.ParseHost(entry)
		return err != nil || host.Port != 0
	}
	shares := p.Network.Open() || slices.ContainsFunc(p.Network, service) || len(p.Write)+len(p.Sockets) > 0
	return h.machines() && !shares
}

// Shortfall says what the worker's sandbox leaves open, or is empty if it has namespaces.
func (h *Host) Shortfall() string {
	if h.machines() {
		return ""
	}
	return h.config.Kernel.String()
}

// store returns what trusted commands have left for a slot's project.
func (h *Host) store(s *slot.Slot) *layer.Store {
	dir := s.Cache("trusted")
	store, _ := h.stores.LoadOrStore(dir, layer.NewStore(dir))
	return store.(*layer.Store)
}

// bounds returns what a command of a step is held to, but for its own folders.
func (h *Host) bounds(at Place) runner.Bounds {
	at.Log.Learn(h.Secrets(at.Plan.Project))
	b := runner.Bounds{
		Sandbox: h.policy().Beneath(h.config.Dir), Secrets: at.Log.Secrets(),
		Limits: runner.Limits{Memory: at.Plan.Limits.Memory, Processes: at.Plan.Limits.Processes},
	}
	if h.machines() {
		b.Wall = wall.New(wall.Host, h.person.get).Allowing(wall.Registries...).Naming(h.person.registries()...).Telling(at.Blocked)
	}
	if p := at.Plan.Project; p != nil {
		b.Sandbox = b.Sandbox.Reading(at.Space.Objects()...).Reading(h.paths(p.Read)...).Writing(h.paths(p.Write)...)
		b.Sandbox.Sockets = h.paths(p.Sockets)
		b.Wall = b.Wall.Listing(p.Network...)
	}
	return b
}

// paths fills in the worker's home, in a project's paths.
func (h *Host) paths(configured []string) []string {
	paths := slices.Clone(configured)
	for i, path := range paths {
		paths[i] = h.person.expand(path)
	}
	return paths
}
