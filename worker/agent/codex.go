package agent

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/worker/agent/mirror"
	"github.com/muster/muster/worker/proxy"
)

// codex drives OpenAI's Codex CLI.
type codex struct{}

func (codex) signIn() string { return "set OPENAI_API_KEY or run `codex login`" }

func (codex) resume(session string) []string { return []string{"resume", session, "-"} }

func (codex) access(p person, _ string) access {
	if keys := p.key(openAIService, "CODEX_API_KEY", "OPENAI_API_KEY"); keys != nil {
		return access{keys: keys}
	}
	var login struct {
		Key    string `json:"OPENAI_API_KEY"`
		Tokens any
	}
	path := p.own("CODEX_HOME", ".codex", "auth.json")
	if readLogin(path, &login); login.Key != "" && login.Tokens == nil {
		return access{keys: []key{{openAIService, login.Key, path, "CODEX_API_KEY"}}}
	}
	return access{login: firstLogin(path).login, expiry: codexExpiry}
}

// codexExpiry reads the claims of the access token, which is a JWT.
func codexExpiry(login []byte) time.Time {
	var file struct {
		Tokens struct {
			Access string `json:"access_token"`
		}
	}
	var claims struct{ Exp int64 }
	_ = json.Unmarshal(login, &file) // Whatever can be read is enough.
	if parts := strings.Split(file.Tokens.Access, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims)
	}
	if claims.Exp == 0 {
		return time.Time{}
	}
	return time.Unix(claims.Exp, 0)
}

func (c codex) prepare(l *launch) {
	// Its own sandbox forbids git's writes, and cannot start inside another.
	l.arg("exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox",
		"-c", "allow_login_shell=false", // A login shell resets PATH.
		"-c", "analytics.enabled=false",
		"-c", "features.plugins=false",
		"-c", "features.apps=false", // A login would bring the person's connected accounts.
		"-c", "features.unbounded_connection_retries=false")
	l.folder("CODEX_HOME", ".codex")
	// It takes no provider from a repository's settings.
	l.arg("--trust", "--dangerously-bypass-hook-trust")
	// An earlier run may have left hooks and servers in these.
	l.remove(".codex/config.toml")
	l.remove(".codex/hooks.json")
	l.write(".codex/AGENTS.md", []byte(l.brief)) // It is read with the project's own.

	l.login(".codex/auth.json", mirror.Locks{SaveFile: "auth.json.lock"})
	if url := l.connect(openAIService); url != "" {
		// Its usual provider would spend seconds trying WebSockets first.
		l.arg("-c", `model_provider="muster"`, "-c", fmt.Sprintf(`model_providers.muster={name="muster",base_url=%q,`+
			`wire_api="responses",requires_openai_auth=true,supports_standalone_web_search=true}`, url))
	}
	l.keepJournal(openAIService, ".codex/sessions", c.entry)
}

// entry reads a line of a session's file.
func (codex) entry(line []byte) entry {
	var e struct {
		Type      string
		Timestamp time.Time
		Payload   struct {
			Model    string
			Response string `json:"response_id"`
			Usage    codexUsage
		}
	}
	_ = json.Unmarshal(line, &e) // Whatever can be read is enough.
	switch e.Type {
	case "turn_context":
		return entry{model: e.Payload.Model}
	case "token_usage_record":
		return entry{call: e.Payload.Response, at: e.Timestamp, used: e.Payload.Usage.tokens()}
	}
	return entry{}
}

type codexEvent struct {
	Type, Message string
	ThreadID      string `json:"thread_id"`
	Error         struct{ Message string }
	Item          struct {
		toolInput
		Type, Text, ID string
		Changes        []toolInput
	}
	Usage *codexUsage
}

type codexUsage struct {
	Input      uint32 `json:"input_tokens"`
	Output     uint32 `json:"output_tokens"`
	CacheRead  uint32 `json:"cached_input_tokens"`
	CacheWrite uint32 `json:"cache_write_input_tokens"`
}

func (u codexUsage) tokens() proxy.Usage {
	return proxy.Inclusive(int64(u.Input), int64(u.Output), int64(u.CacheRead), int64(u.CacheWrite))
}

func (codex) read(line []byte, s *stream) {
	var e codexEvent
	if !s.decode(line, &e) {
		return
	}
	s.session(e.ThreadID)
	if e.Type == "item.started" && e.Item.Type != "todo_list" || e.Type == "item.completed" {
		s.running(e.Item.ID, e.Type == "item.started")
	}
	if u := e.Usage; u != nil {
		s.total = new(u.tokens())
		if s.before != nil {
			s.tokens = map[string]proxy.Usage{s.model: s.total.Since(*s.before)}
		}
	}
	switch e.Type + " " + e.Item.Type {
	case "item.started command_execution":
		s.step("shell", e.Item.toolInput)
	case "item.completed web_search":
		s.step("search", e.Item.toolInput)
	case "item.completed file_change":
		for _, change := range e.Item.Changes {
			s.step("edit", change)
		}
	case "item.completed agent_message":
		s.say(e.Item.Text)
	case "error ": // Retries are announced this way too.
		s.print(e.Message)
	case "turn.completed ":
		s.succeed()
	case "turn.failed ":
		s.fail(classify(0, e.Error.Message), e.Error.Message)
	}
}
