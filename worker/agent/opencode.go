package agent

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mirror"
)

// opencode drives opencode.
type opencode struct{}

func (opencode) signIn() string { return "set the provider's key or run `opencode auth login`" }

func (opencode) resume(session string) []string { return []string{"--session=" + session} }

// opencodeHosts are those of the further providers to which people sign opencode in.
const opencodeHosts = "opencode.ai openrouter.ai api.githubcopilot.com"

// opencodeProviders are those of opencode's that the proxy can serve.
var opencodeProviders = []struct {
	service
	name, version string
	keys          []string // the variables, opencode's own first
}{
	{anthropicService, "anthropic", "/v1", []string{"ANTHROPIC_API_KEY"}},
	{openAIService, "openai", "", []string{"OPENAI_API_KEY"}},
	{geminiService, "google", "/v1beta", []string{"GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"}},
}

// access finds only the model's own key, if a model is named.
func (opencode) access(p person, model string) (a access) {
	wanted, _, _ := strings.Cut(model, "/")
	var logins map[string]struct{ Type, Key string }
	path := p.own("XDG_DATA_HOME", ".local/share", "opencode/auth.json")
	readLogin(path, &logins)
	for _, provider := range opencodeProviders {
		keys := p.key(provider.service, provider.keys...)
		if login := logins[provider.name]; keys == nil && login.Type == "api" && login.Key != "" {
			keys = []key{{provider.service, login.Key, path, provider.keys[0]}}
		}
		if wanted == "" || wanted == provider.name {
			a.keys = append(a.keys, keys...)
		}
	}
	if a.keys != nil {
		return a
	}
	return firstLogin(path)
}

func (o opencode) prepare(l *launch) {
	// A title saves the model call that would make one up.
	l.arg("run", "--format=json", "--auto", "--title=muster", "--dir="+l.inside(l.Dir))
	l.set("OPENCODE_DISABLE_AUTOUPDATE", "1")
	l.set("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
	l.folder("XDG_CONFIG_HOME", ".config")
	l.folder("XDG_STATE_HOME", ".local/state")
	l.folder("XDG_DATA_HOME", ".local/share")
	l.login(".local/share/opencode/auth.json", mirror.Locks{})

	config := object{"provider": o.providers(l), "snapshot": false}
	instructions := []string{l.briefFile()}
	// Ignoring the project's settings also drops its instructions.
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		if path := filepath.Join(l.Dir, name); exists(path) {
			instructions = append(instructions, l.inside(path))
			break
		}
	}
	config["instructions"] = instructions
	l.set("OPENCODE_CONFIG_CONTENT", string(messages.Encode(config)))
	l.ignore(o.plugins(l.Dir)...)
	l.allow("models.dev models.opencode.ai") // its lists of models and prices
	if l.access.keys == nil {
		l.allow(opencodeHosts)
	}
}

// providers returns the providers' settings.
func (opencode) providers(l *launch) object {
	settings := object{}
	for _, p := range opencodeProviders {
		keyed := slices.ContainsFunc(l.access.keys, func(k key) bool { return k.service == p.service })
		// With no model named, it picks among the providers that have settings.
		if !keyed && l.access.keys != nil {
			continue
		}
		if url := l.connect(p.service); url != "" {
			settings[p.name] = object{"options": object{"baseURL": strings.TrimSuffix(url, p.version) + p.version}}
		} else if keyed {
			settings[p.name] = object{"options": object{}}
		}
	}
	return settings
}

// plugins returns the paths that could load a plugin of the project's, which
// opencode runs even when it is told to ignore the project's settings.
func (opencode) plugins(dir string) (paths []string) {
	const names = "opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc .opencode/plugin .opencode/plugins"
	for name := range strings.FieldsSeq(names) {
		if path := filepath.Join(dir, name); mayNamePlugin(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// mayNamePlugin is true of whatever exists and is not a short, harmless file.
func mayNamePlugin(path string) bool {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	const limit = 1 << 20
	text, err := io.ReadAll(io.LimitReader(f, limit))
	return err != nil || len(text) == limit ||
		bytes.Contains(text, []byte("plugin")) || bytes.Contains(text, []byte(`\u`))
}

type opencodeEvent struct {
	Type, SessionID string
	Part            struct {
		Text, Tool, Reason string
		Cost               float64
		State              struct{ Input toolInput }
	}
	Error struct {
		Name string
		Data struct {
			Message    string
			StatusCode int
		}
	}
}

func (opencode) read(line []byte, s *stream) {
	var e opencodeEvent
	if !s.decode(line, &e) {
		return
	}
	s.session(e.SessionID)
	switch e.Type {
	case "step_start":
		s.resume()
		s.running("step", true) // It tells of a tool only afterwards.
		s.costPending = true
	case "text":
		s.say(e.Part.Text)
	case "tool_use":
		s.step(e.Part.Tool, e.Part.State.Input)
	case "step_finish":
		s.running("step", false)
		s.costPending = false
		if e.Part.Cost > 0 { // It reports 0 for a model whose price it lacks.
			s.spent(e.Part.Cost)
		}
		if e.Part.Reason == "stop" {
			s.succeed()
		}
	case "error":
		data := e.Error.Data
		s.fail(classify(data.StatusCode, e.Error.Name+" "+data.Message), cmp.Or(data.Message, e.Error.Name))
	}
}
