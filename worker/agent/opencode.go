package agent

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mirror"
	"github.com/muster/muster/worker/proxy"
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
	return access{login: firstLogin(path).login, expiry: func(login []byte) time.Time { return opencodeExpiry(login, wanted) }}
}

// opencodeExpiry returns when the provider's token expires or, with none named, the first of them.
func opencodeExpiry(login []byte, provider string) (first time.Time) {
	var logins map[string]struct{ Expires float64 } // 0 for one that lasts
	_ = json.Unmarshal(login, &logins)              // Whatever can be read is enough.
	for name, entry := range logins {
		expires := time.UnixMilli(int64(entry.Expires))
		if entry.Expires > 0 && (provider == "" || provider == name) && (first.IsZero() || expires.Before(first)) {
			first = expires
		}
	}
	return first
}

func (o opencode) prepare(l *launch) {
	// A title saves the model call that would make one up.
	l.arg("run", "--format=json", "--auto", "--title=muster", "--dir="+l.inside(l.Dir))
	l.set("OPENCODE_DISABLE_AUTOUPDATE", "1")
	l.folder("XDG_CONFIG_HOME", ".config")
	l.folder("XDG_STATE_HOME", ".local/state")
	l.folder("XDG_DATA_HOME", ".local/share")
	l.login(".local/share/opencode/auth.json", mirror.Locks{})

	// These win over a repository's settings, and the defaults lose to them.
	l.set("OPENCODE_CONFIG_CONTENT", string(messages.Encode(object{
		"provider": o.providers(l), "snapshot": false, "share": "disabled", "instructions": []string{l.briefFile()},
	})))
	defaults := object{}
	if l.access.has(geminiService) && !l.access.has(anthropicService) {
		// It would pick a model that draws pictures and calls no tools.
		defaults["model"] = "google/gemini-flash-latest"
	}
	l.settings(".config/opencode/opencode.json", defaults)
	l.undo = append(l.undo, keepUnmarked(l.Dir))
	l.allow("models.dev models.opencode.ai") // its lists of models and prices
	if l.access.keys == nil {
		l.allow(opencodeHosts)
	}
}

// providers returns the providers' settings.
func (opencode) providers(l *launch) object {
	settings := object{}
	for _, p := range opencodeProviders {
		keyed := l.access.has(p.service)
		// With no model named, it picks among the providers that have settings.
		if !keyed && l.access.keys != nil {
			continue
		}
		options := object{}
		if url := l.connect(p.service); url != "" {
			options["baseURL"] = strings.TrimSuffix(url, p.version) + p.version
		}
		if keyed {
			options["apiKey"] = "{env:" + p.keys[0] + "}"
		}
		if len(options) > 0 {
			settings[p.name] = object{"options": options}
		}
	}
	return settings
}

type opencodeEvent struct {
	Type, SessionID string
	Part            struct {
		Text, Tool, Reason string
		Cost               float64
		Tokens             struct {
			Input, Output, Reasoning uint32
			Cache                    struct{ Read, Write uint32 }
		}
		State struct{ Input toolInput }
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
		s.costPending, s.called = true, true
	case "text":
		s.say(e.Part.Text)
	case "tool_use":
		s.step(e.Part.Tool, e.Part.State.Input)
	case "step_finish":
		s.running("step", false)
		s.costPending = false
		if e.Part.Cost > 0 { // It reports 0 for a subscription, and for a model whose price it lacks.
			s.spent(e.Part.Cost)
		}
		t := e.Part.Tokens
		s.tokens = map[string]proxy.Usage{s.model: s.tokens[s.model].Plus(proxy.Usage{
			Input: int64(t.Input), Output: int64(t.Output) + int64(t.Reasoning),
			CacheRead: int64(t.Cache.Read), CacheWrite: int64(t.Cache.Write),
		})}
		if e.Part.Reason == "stop" {
			s.succeed()
		}
	case "error":
		data := e.Error.Data
		s.fail(classify(data.StatusCode, e.Error.Name+" "+data.Message), cmp.Or(data.Message, e.Error.Name))
	}
}
