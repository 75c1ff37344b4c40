// Package side makes the surroundings of a project's commands: their worktree and
// its setup, and their home, caches, variables, ports and sandbox. A slot has two
// sides, the agent's and the check's, which share no file that either can write.
package side

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/mask"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
)

// abiVariable caps the Landlock ABI, to try what an older kernel would do.
const abiVariable = "MUSTER_LANDLOCK_ABI"

// Detect returns what can confine the commands of a worker with this environment. It fails if nothing can.
func Detect(env []string) (sandbox.Kernel, error) {
	text := runner.Getenv(env, abiVariable)
	limit, err := strconv.Atoi(text)
	if text != "" && (err != nil || limit < 1) {
		return sandbox.Kernel{}, fmt.Errorf("%s must be a number from 1 up, not %.40q", abiVariable, text)
	}
	return sandbox.Detect(limit)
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
	known  mask.Secrets
	policy func() sandbox.Policy // what all commands may reach

	worked sync.Map // each setupID that has succeeded here
}

// NewHost touches no file until the first side is opened.
func NewHost(c Config) *Host {
	known := mask.Secrets{}.WithEnv(c.Env)
	for _, server := range c.Servers {
		known = known.WithURL(server)
	}
	return &Host{config: c, known: known, policy: sync.OnceValue(c.policy)}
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
	return sandbox.New(c.Kernel, sandbox.Host{
		Home: runner.Getenv(c.Env, "HOME"), Dir: started, Path: runner.Getenv(c.Env, "PATH"),
		Toolchains: toolPaths(c.Env), Hidden: hidden,
	})
}

// Secrets returns the worker's secrets, with those of the project, if there is one.
func (h *Host) Secrets(p *messages.Project) mask.Secrets {
	if p == nil {
		return h.known
	}
	return h.known.WithEnv(h.config.Env, append([]string{p.Forge.TokenEnv}, p.SetupEnv...)...).
		WithURL(p.Repo).WithFiles(h.paths(p.SetupFiles)...)
}

// bounds returns what a command is held to, given the folders of its side.
func (h *Host) bounds(at Place, own ...string) runner.Bounds {
	at.Log.Learn(h.Secrets(at.Plan.Project))
	policy := h.policy().Beneath(h.config.Dir).Writing(own...)
	if p := at.Plan.Project; p != nil {
		policy = policy.Reading(at.Space.Objects()...).Reading(h.paths(p.Read)...).Writing(h.paths(p.Write)...)
		policy.Sockets = slices.Concat(policy.Sockets, h.paths(p.Sockets))
	}
	return runner.Bounds{
		Sandbox: policy, Secrets: at.Log.Secrets(),
		Limits: runner.Limits{Memory: at.Plan.Limits.Memory, Processes: at.Plan.Limits.Processes},
	}
}

// paths fills in the worker's home, in a project's paths.
func (h *Host) paths(configured []string) []string {
	paths := slices.Clone(configured)
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~"); ok {
			paths[i] = filepath.Join(runner.Getenv(h.config.Env, "HOME"), rest)
		}
	}
	return paths
}
