package agent

import (
	"encoding/json"
	"io"
	"path/filepath"
	"syscall"
	"time"

	"github.com/muster/muster/worker/agent/mirror"
	"github.com/muster/muster/worker/proxy"
	"github.com/muster/muster/worker/runner"
)

// gemini drives Gemini CLI.
type gemini struct{}

func (gemini) signIn() string { return "set GEMINI_API_KEY or sign in with `gemini`" }

func (gemini) resume(session string) []string { return []string{"--resume=" + session} }

// Gemini CLI's logins, in a home. The stored key is encrypted.
const geminiAccount, geminiStoredKey = ".gemini/oauth_creds.json", ".gemini/gemini-credentials.json"

func usesVertex(p person) bool { return p.get("GOOGLE_GENAI_USE_VERTEXAI") == "true" }

func (gemini) access(p person, _ string) access {
	keys := p.key(geminiService, "GEMINI_API_KEY")
	logins := []string{p.own("GEMINI_CLI_HOME", "", geminiAccount), p.own("GEMINI_CLI_HOME", "", geminiStoredKey)}
	if usesVertex(p) {
		keys, logins = p.key(vertexService, "GOOGLE_API_KEY"), []string{p.get("GOOGLE_APPLICATION_CREDENTIALS")}
	}
	if keys != nil {
		return access{keys: keys}
	}
	return firstLogin(logins...)
}

func (g gemini) prepare(l *launch) {
	l.arg("--output-format=stream-json", "--approval-mode=yolo")
	// Its tools for files stay within its workspace.
	for _, name := range []string{"MUSTER_IN", "MUSTER_OUT"} {
		if dir := runner.Getenv(l.Env, name); dir != "" {
			l.arg("--include-directories=" + dir)
		}
	}
	l.set("GEMINI_CLI_TRUST_WORKSPACE", "true")
	l.set("GEMINI_CLI_NO_RELAUNCH", "true") // Its outer process ignores signals.
	// Asked to stop, it takes seconds and reports nothing. Its session is already on disk.
	l.stop = syscall.SIGKILL
	l.set("NO_BROWSER", "true")
	l.folder("GEMINI_CLI_HOME", ".")
	l.remove(".gemini/trustedFolders.json")
	l.write(".gemini/GEMINI.md", []byte(l.brief)) // It is read with the project's own.
	l.settings(".gemini/settings.json", object{
		"security": object{"auth": object{"selectedType": g.authenticate(l)}},
		"general":  object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy":  object{"usageStatisticsEnabled": false},
		"advanced": object{"ignoreLocalEnv": true},
	})
	// A repository's .gemini/.env fills in the variables that are absent.
	l.pin("GOOGLE_GEMINI_BASE_URL", "")
	l.pin("GOOGLE_VERTEX_BASE_URL", "")
	l.pin("CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com")
	l.pin("GEMINI_SANDBOX", "false") // Its own cannot start inside another.
	l.settings(".gemini/acknowledgments/agents.json", object{l.inside(l.Dir): geminiSubagents(l.Dir)})
	l.keepJournal(geminiService, ".gemini/tmp", g.entry)
}

// entry reads a line of a session's file.
func (gemini) entry(line []byte) entry {
	var e struct {
		ID, Model string
		Timestamp time.Time
		Tokens    struct{ Input, Output, Cached, Thoughts, Tool uint32 }
	}
	_ = json.Unmarshal(line, &e) // Whatever can be read is enough.
	t := e.Tokens
	used := proxy.Inclusive(int64(t.Input)+int64(t.Tool), int64(t.Output)+int64(t.Thoughts), int64(t.Cached), 0)
	return entry{e.Model, e.ID, e.Timestamp, used}
}

// authenticate hands over a credential and returns Gemini CLI's name for its kind.
func (gemini) authenticate(l *launch) string {
	l.login(geminiAccount, mirror.Locks{})
	l.login(geminiStoredKey, mirror.Locks{})
	if l.access.keys == nil {
		l.pass("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
	}
	if usesVertex(l.person) {
		l.connect(vertexService)
		if region := l.person.get("GOOGLE_CLOUD_LOCATION"); region != "" && l.proxy == nil {
			l.allow(region + "-aiplatform.googleapis.com")
		}
		if l.access.login != "" {
			l.pass("GOOGLE_APPLICATION_CREDENTIALS")
			l.Bounds.Sandbox = l.Bounds.Sandbox.Reading(l.access.login)
		}
		return "vertex-ai"
	}
	l.connect(geminiService)
	if filepath.Base(l.access.login) == filepath.Base(geminiAccount) {
		// With no name for the account, it asks a host of Google's that also takes uploads, and is blocked.
		l.settings(".gemini/google_accounts.json", object{"active": "muster", "old": []string{}})
		return "oauth-personal"
	}
	return "gemini-api-key"
}

type geminiEvent struct {
	Type, Role, Content, Status, Message string

	SessionID  string `json:"session_id"`
	ToolName   string `json:"tool_name"`
	Parameters toolInput
	ToolID     string `json:"tool_id"`
	Error      struct{ Message string }
	Stats      struct {
		Models map[string]struct {
			Total  uint32 `json:"total_tokens"` // with the thoughts, which cost as much as output
			Input  uint32 `json:"input_tokens"`
			Cached uint32
		}
	}
}

func (gemini) read(line []byte, s *stream) {
	var e geminiEvent
	if !s.decode(line, &e) {
		return
	}
	s.session(e.SessionID)
	if e.Type == "message" && e.Role == "assistant" {
		s.extend(e.Content) // A message comes in pieces.
		_, _ = io.WriteString(s.log, e.Content)
		return
	}
	if len(s.answer) > 0 {
		_, _ = io.WriteString(s.log, "\n")
	}
	if e.Type == "result" {
		s.tokens = map[string]proxy.Usage{}
		for model, u := range e.Stats.Models {
			s.tokens[model] = proxy.Inclusive(int64(u.Input), max(0, int64(u.Total)-int64(u.Input)), int64(u.Cached), 0)
		}
	}
	switch {
	case e.Type == "tool_result":
		s.running(e.ToolID, false)
	case e.Type == "tool_use":
		s.running(e.ToolID, true)
		s.answer = s.answer[:0]
		s.step(e.ToolName, e.Parameters)
	case e.Type == "error":
		s.print(e.Message)
	case e.Type == "result" && e.Status == "success":
		s.succeed()
	case e.Type == "result":
		s.fail(classify(0, e.Error.Message), e.Error.Message)
	}
}
