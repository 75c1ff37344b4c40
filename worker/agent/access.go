package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mirror"
	"github.com/muster/muster/worker/proxy"
	"github.com/muster/muster/worker/runner"
)

// A service is a provider's model service.
type service struct {
	api      *proxy.API
	variable string // the worker's, which may hold another base URL
	hosts    string // for an agent that calls it by itself
}

var (
	anthropicService = service{proxy.Anthropic, "ANTHROPIC_BASE_URL", anthropicHosts}
	openAIService    = service{proxy.OpenAI, "OPENAI_BASE_URL", openAIHosts}
	geminiService    = service{proxy.Gemini, "GOOGLE_GEMINI_BASE_URL", geminiHosts}
	vertexService    = service{proxy.Vertex, "GOOGLE_VERTEX_BASE_URL", vertexHosts}
)

// A key is a credential that never changes, so that the worker can keep it.
type key struct {
	service
	value    string
	source   string // the variable or file that holds it
	variable string // in which the agent looks for it
}

// An access is how a built-in agent is signed in: by keys or, with none, by a
// login that it must read and refresh itself.
type access struct {
	keys  []key
	login string // a path
	// expiry is set if the agent takes no lock to refresh, though its refresh token may work only once.
	expiry mirror.Expiry
}

// awaitRefresh returns once no other run is about to refresh the login. See [mirror.AwaitRefresh].
func (a access) awaitRefresh(ctx context.Context) (done func()) {
	if a.login == "" || a.expiry == nil {
		return func() {}
	}
	return mirror.AwaitRefresh(ctx, a.login, a.expiry)
}

func (a access) has(s service) bool {
	return slices.ContainsFunc(a.keys, func(k key) bool { return k.service == s })
}

// A person is the environment of whoever runs the worker.
type person []string

func (p person) get(name string) string { return runner.Getenv(p, name) }

// own returns a path in one of the person's folders: the one that the variable
// names, or else the usual one in their home.
func (p person) own(variable, usual, name string) string {
	return filepath.Join(cmp.Or(p.get(variable), filepath.Join(p.get("HOME"), usual)), name)
}

// key returns the key in the first of the variables that is set, if any. The
// agent gets it in the first.
func (p person) key(s service, variables ...string) []key {
	for _, name := range variables {
		if value := strings.TrimSpace(p.get(name)); value != "" {
			return []key{{s, value, name, variables[0]}}
		}
	}
	return nil
}

// readLogin decodes a person's JSON file. One that cannot be read is the
// agent's to complain about.
func readLogin(path string, into any) {
	if data, err := os.ReadFile(path); err == nil && filepath.IsAbs(path) {
		_ = json.Unmarshal(data, into)
	}
}

// firstLogin is the access by the first of the paths that exists.
func firstLogin(paths ...string) access {
	for _, path := range paths {
		if filepath.IsAbs(path) && exists(path) {
			return access{login: path}
		}
	}
	return access{}
}

// A SignIn says how an agent is signed in on this machine.
type SignIn struct {
	Kept   []string // the variables and files whose keys stay with the worker
	Handed []string // those that the agent itself gets
	Advice string   // how to sign in, if a built-in agent has neither
}

// SignedIn looks for an agent's credentials, and does not try them.
func SignedIn(a messages.Agent, workerEnv []string) (s SignIn) {
	adapter, isBuiltin := kindOf(a).(builtin)
	var found access
	if isBuiltin {
		found = adapter.access(workerEnv, "")
	}
	for _, k := range found.keys {
		s.Kept = append(s.Kept, k.source)
	}
	s.Kept = slices.Compact(s.Kept)
	if a.Direct {
		s.Kept, s.Handed = nil, s.Kept
	}
	if found.login != "" {
		s.Handed = append(s.Handed, found.login)
	}
	for _, name := range a.Env {
		if runner.Getenv(workerEnv, name) != "" && !slices.Contains(s.Kept, name) && !slices.Contains(s.Handed, name) {
			s.Handed = append(s.Handed, name)
		}
	}
	if isBuiltin && len(s.Kept)+len(s.Handed) == 0 {
		s.Advice = adapter.signIn()
	}
	return s
}
