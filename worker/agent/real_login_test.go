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
)

// An expiredLogin is a person's login that the next agent has to refresh.
type expiredLogin struct {
	kind, path, home, file string
	issuer                 *mockmodel.Issuer
}

func newExpiredLogin(t *testing.T, path, kind string) expiredLogin {
	t.Helper()
	// The delay makes agents that start together refresh together, unless they take turns.
	l := expiredLogin{kind: kind, path: path, home: t.TempDir(), issuer: mockmodel.StartIssuer(t, 1500*time.Millisecond)}
	form := `{"claudeAiOauth":{"accessToken":%q,"refreshToken":%q,"expiresAt":1,"scopes":["user:inference"]}}`
	l.file = ".claude/.credentials.json"
	if kind == "codex" {
		form = `{"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":%q,"account_id":"a"},
			"last_refresh":"2020-01-01T00:00:00Z"}`
		l.file = ".codex/auth.json"
	}
	stale := mockmodel.AccessToken(time.Unix(1, 0))
	writeFiles(t, l.home, map[string]string{l.file: fmt.Sprintf(form, stale, mockmodel.FirstRefreshToken)})
	return l
}

// run returns a run in the sandbox, which shares nothing with another but the person's home.
func (l expiredLogin) run(t *testing.T, want messages.Outcome) func() {
	t.Helper()
	b := newBenchOf(t, l.home, l.path, l.kind, "Hello.")
	b.Env, b.Bounds.Sandbox = slices.Concat(b.Env, l.issuer.Env), b.Bounds.Sandbox.Reading(l.issuer.Authority)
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

// Codex takes no lock to refresh, so one of the two may be refused.
func TestRealCodexRunsRefreshThePersonsOwnLogin(t *testing.T) {
	mockmodel.Offline(t, func(t *testing.T, path string) {
		l := newExpiredLogin(t, path, "codex")
		together(l.run(t, messages.OutcomeOK), l.run(t, messages.OutcomeOK))
		l.checkRefreshed(t)
	})
}
