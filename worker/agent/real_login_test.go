package agent

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mockmodel"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/wall"
)

// loginOf has each agent's login, around an access token and a refresh token.
var loginOf = map[string]struct{ file, form string }{
	"claude": {".claude/.credentials.json",
		`{"claudeAiOauth":{"accessToken":%q,"refreshToken":%q,"expiresAt":1,"scopes":["user:inference"]}}`},
	"codex": {".codex/auth.json", `{"last_refresh":"2020-01-01T00:00:00Z",
		"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":%q,"account_id":"a"}}`},
	"gemini": {".gemini/oauth_creds.json", `{"access_token":%q,"refresh_token":%q,"expiry_date":1}`},
	"opencode": {".local/share/opencode/auth.json",
		`{"openai":{"type":"oauth","access":%q,"refresh":%q,"expires":1}}`},
}

// An expiredLogin is a person's login that the next agent has to refresh.
type expiredLogin struct {
	kind, path, home, file string
	issuer                 *mockmodel.Issuer
}

func newExpiredLogin(t *testing.T, path, kind string) expiredLogin {
	t.Helper()
	// The delay makes agents that start together refresh together, unless they take turns.
	l := expiredLogin{kind: kind, path: path, home: t.TempDir(), issuer: mockmodel.StartIssuer(t, 1500*time.Millisecond)}
	l.file = loginOf[kind].file
	stale := mockmodel.AccessToken(time.Unix(1, 0))
	login := fmt.Sprintf(loginOf[kind].form, stale, mockmodel.FirstRefreshToken)
	writeFiles(t, l.home, map[string]string{l.file: login})
	return l
}

// bench returns a job in the sandbox, which shares nothing with another but the person's home.
func (l expiredLogin) bench(t *testing.T) *bench {
	t.Helper()
	b := newBenchOf(t, l.home, l.path, l.kind, "Hello.")
	b.Env, b.Bounds.Sandbox = slices.Concat(b.Env, l.issuer.Env), b.Bounds.Sandbox.Reading(l.issuer.Authority)
	if b.Bounds.Sandbox.Mode == sandbox.Full {
		// The wall goes out through the worker's own proxy, which here is the issuer.
		getenv := func(name string) string { return runner.Getenv(l.issuer.Env, name) }
		b.Bounds.Wall = wall.New(wall.Host, getenv).Naming(getenv("HTTPS_PROXY"))
	}
	return b
}

func (l expiredLogin) run(t *testing.T, want messages.Outcome) func() {
	t.Helper()
	b := l.bench(t)
	return func() {
		if r := Run(t.Context(), b.Job); r.Outcome != want {
			t.Errorf("got %+v, want %s; log:\n%s", r, want, b.Log)
		}
	}
}

// onHost returns the person's own use of Claude Code.
func (l expiredLogin) onHost(t *testing.T) func() {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "claude --print Hello.")
	cmd.Dir = t.TempDir()
	cmd.Env = slices.Concat(l.issuer.Env, mockmodel.Start(t).BaseURLs(), []string{
		"PATH=" + l.path, "HOME=" + l.home, "TMPDIR=" + t.TempDir(), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	})
	return func() {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("the person's own agent: %v\n%s", err, out)
		}
	}
}

func (l expiredLogin) read(t *testing.T) string {
	t.Helper()
	login, err := os.ReadFile(filepath.Join(l.home, l.file))
	if err != nil {
		t.Fatal(err)
	}
	return string(login)
}

// checkRefreshed checks that the person has the token that works.
func (l expiredLogin) checkRefreshed(t *testing.T) (refused int) {
	t.Helper()
	valid, issued, refused := l.issuer.State()
	if login := l.read(t); issued != 1 || !strings.Contains(login, valid) {
		t.Errorf("after %d refreshes, the person's login is %s", issued, login)
	}
	return refused
}

func together(all ...func()) {
	var running sync.WaitGroup
	for _, f := range all {
		running.Go(f)
	}
	running.Wait()
}

func TestRealClaudeTakesTurnsToRefreshALogin(t *testing.T) {
	mockmodel.Offline(t, func(t *testing.T, path string) {
		for _, withPerson := range []bool{false, true} {
			l := newExpiredLogin(t, path, "claude")
			users := []func(){l.run(t, messages.OutcomeOK), l.run(t, messages.OutcomeOK)}
			if withPerson {
				users = append(users, l.onHost(t))
			}
			together(users...)
			if refused := l.checkRefreshed(t); refused > 0 {
				t.Errorf("a spent token was used %d times (with the person's own agent: %t)", refused, withPerson)
			}
			if locks, _ := filepath.Glob(l.home + "/.claude/.*.lock"); len(locks) > 0 || exists(l.home+"/.claude.lock") {
				t.Errorf("locks are left: %v", locks)
			}
		}
	})
}

func TestRealClaudeDoesNotBlankThePersonsLogin(t *testing.T) {
	mockmodel.Offline(t, func(t *testing.T, path string) {
		l := newExpiredLogin(t, path, "claude")
		before := strings.Replace(l.read(t), mockmodel.FirstRefreshToken, "a-refused-token", 1)
		writeFiles(t, l.home, map[string]string{l.file: before})
		l.run(t, messages.OutcomeLoggedOut)()
		if _, _, refused := l.issuer.State(); refused == 0 || l.read(t) != before {
			t.Errorf("after %d refusals, the person's login is %s", refused, l.read(t))
		}
	})
}

// These take no lock to refresh, so one run goes first.
func TestRealCodexAndOpencodeRefreshALoginOnce(t *testing.T) {
	mockmodel.Offline(t, func(t *testing.T, path string) {
		for _, kind := range []string{"codex", "opencode"} {
			l := newExpiredLogin(t, path, kind)
			together(l.run(t, messages.OutcomeOK), l.run(t, messages.OutcomeOK))
			if refused := l.checkRefreshed(t); refused > 0 {
				t.Errorf("%s used a spent token %d times", kind, refused)
			}
		}
	})
}

func TestRealAgentsWorkByLogin(t *testing.T) { mockmodel.Offline(t, workByLogin) }

// workByLogin has each agent refresh its login and then call its provider's own host, all through the wall.
func workByLogin(t *testing.T, path string) {
	for kind := range loginOf {
		t.Run(kind+" by login", func(t *testing.T) {
			t.Parallel()
			l := newExpiredLogin(t, path, kind)
			b, before, blocked := l.bench(t), l.read(t), new(wall.Blocked)
			b.Prompt, b.model, b.Bounds.Wall = "MOCK-SH: touch made\n", l.issuer.Model, b.Bounds.Wall.Telling(blocked)
			b.Bounds.Wall = b.Bounds.Wall.Allowing(wall.Registries...)
			b.WorkerEnv = slices.DeleteFunc(b.WorkerEnv, func(v string) bool { return strings.Contains(v, "_BASE_URL=") })
			b.expect(t, messages.OutcomeOK, "")
			b.shell(t, "test -e made")
			if hosts := blocked.List(); len(hosts) > 0 {
				t.Errorf("each task would be said to lack %v", hosts)
			}
			if kind != "gemini" {
				l.checkRefreshed(t)
			} else if after := l.read(t); after == before || !strings.Contains(after, mockmodel.FirstRefreshToken) {
				t.Errorf("the person's login is %s", after) // Google's refresh token lasts, so Gemini CLI keeps it.
			}
		})
	}
}
