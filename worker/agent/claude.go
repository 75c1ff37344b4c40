package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mirror"
	"github.com/muster/muster/worker/proxy"
)

// claude drives Claude Code.
type claude struct{}

func (claude) signIn() string { return "set ANTHROPIC_API_KEY or run `claude auth login`" }

func (claude) resume(session string) []string { return []string{"--resume=" + session} }

// keychains is where macOS keeps a login, in a home.
const keychains = "Library/Keychains"

func (claude) access(p person, _ string) access {
	keys := slices.Concat(p.key(anthropicService, "ANTHROPIC_API_KEY"), p.key(anthropicService, "ANTHROPIC_AUTH_TOKEN"),
		p.key(anthropicService, "CLAUDE_CODE_OAUTH_TOKEN"))
	if len(keys) > 0 {
		return access{keys: keys}
	}
	// A Console login is a plain key, kept among the person's settings.
	var config struct{ PrimaryAPIKey string }
	path := p.own("CLAUDE_CONFIG_DIR", "", ".claude.json")
	if readLogin(path, &config); config.PrimaryAPIKey != "" {
		return access{keys: []key{{anthropicService, config.PrimaryAPIKey, path, "ANTHROPIC_API_KEY"}}}
	}
	logins := []string{p.own("CLAUDE_CONFIG_DIR", ".claude", ".credentials.json")}
	if runtime.GOOS == "darwin" {
		logins = append(logins, filepath.Join(p.get("HOME"), keychains))
	}
	return firstLogin(logins...)
}

func (claude) prepare(l *launch) {
	l.arg("--print", "--output-format=stream-json", "--verbose", "--dangerously-skip-permissions")
	l.set("IS_SANDBOX", "1") // Root may not skip permissions otherwise.
	l.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	// Work in the background would go on after the result.
	l.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
	l.arg("--append-system-prompt-file=" + l.briefFile())
	if l.Budget > 0 {
		l.arg("--max-budget-usd=" + decimal(l.Budget))
	}

	l.set("ENABLE_CLAUDEAI_MCP_SERVERS", "false") // A login would bring the person's connected accounts.
	l.folder("CLAUDE_CONFIG_DIR", ".claude")
	// An earlier run may have left hooks and servers in these.
	l.remove(".claude/settings.json")
	l.remove(".claude/.claude.json")

	// A repository's settings may name neither another service nor another key. These win over them.
	url := cmp.Or(l.connect(anthropicService), proxy.Anthropic.URL)
	pinned := object{"apiKeyHelper": "", "env": object{"ANTHROPIC_BASE_URL": url}}
	l.arg("--settings=" + l.write(".muster/claude.json", messages.Encode(pinned)))
	if l.proxy != nil {
		l.set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1")
	}
	// Claude Code keeps its login apart from its settings if asked.
	switch login := l.access.login; {
	case strings.HasSuffix(login, keychains):
		l.login(keychains, mirror.Locks{})
		// This, even if empty, names the keychain's entry.
		l.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", l.person.get("CLAUDE_CONFIG_DIR"))
	case login != "":
		locks := mirror.Locks{Refresh: ".oauth_refresh.lock", SaveFolder: ".storage-write.lock"}
		l.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", l.loginFolder(locks))
	}
}

type claudeEvent struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	Message       struct {
		Content []struct {
			Type, Text, Name, ID string
			ToolUseID            string `json:"tool_use_id"`
			Input                toolInput
		}
	}

	// Synthetic marks an error that is dressed as a message of the model's.
	Synthetic bool `json:"is_api_error_message"`
	Limit     struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	// Of a retry.
	Attempt     int
	Error       string
	ErrorStatus int `json:"error_status"`

	// Of the result.
	IsError        bool `json:"is_error"`
	APIErrorStatus int  `json:"api_error_status"`
	Result         string
	Errors         []string
	Cost           *float64                             `json:"total_cost_usd"` // of the whole session
	Recent         map[string]struct{ CostUSD float64 } `json:"model_usage_since_last_result"`
}

func (c claude) read(line []byte, s *stream) {
	var e claudeEvent
	if !s.decode(line, &e) {
		return
	}
	s.session(e.SessionID)
	switch {
	case e.Type == "assistant":
		s.resume()
		worked := s.worked
		for _, block := range e.Message.Content {
			switch block.Type {
			case "text":
				s.say(block.Text)
			case "tool_use":
				s.step(block.Name, block.Input)
				s.running(block.ID, true)
			}
		}
		s.worked = worked || !e.Synthetic
	case e.Type == "user":
		for _, block := range e.Message.Content {
			s.running(block.ToolUseID, false)
		}
	case e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0:
		s.result.RetryAt = proxy.Believable(time.Now(), time.Unix(e.Limit.ResetsAt, 0))
	case e.Subtype == "api_retry":
		s.print(fmt.Sprintf("The model call failed (%s); retry %d.", e.Error, e.Attempt))
		// It would retry for three minutes. One retry lets it refresh a token.
		if e.ErrorStatus == http.StatusUnauthorized && e.Attempt > 1 {
			s.fail(messages.OutcomeLoggedOut, "the model service refused the credential (401)")
		}
	case e.Type == "result":
		c.finish(e, s)
	}
}

func (claude) finish(e claudeEvent, s *stream) {
	switch {
	case e.Recent != nil:
		s.spent(0)
		for _, model := range e.Recent {
			s.spent(model.CostUSD)
		}
	case e.Cost != nil:
		s.usd = nil
		s.spent(*e.Cost)
	}
	reason := cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype)
	switch {
	case !e.IsError && e.Subtype == "success":
		if e.Result != "" {
			s.answer = s.answer[:0]
			s.extend(e.Result)
		}
		s.succeed()
	case s.result.Outcome == messages.OutcomeLoggedOut:
		// This is only its answer to being stopped.
	case e.Subtype == "error_max_budget_usd":
		s.fail(messages.OutcomeOverBudget, reason)
	default:
		s.fail(classify(e.APIErrorStatus, reason), reason)
	}
}
