package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
)

func TestAConfinedAgentRefreshesItsLoginAndReadsNothingBesideIt(t *testing.T) {
	const old, fresh = `{"accessToken":"the-old-token"}`, `{"accessToken":"the-new-token"}`
	for kind, c := range map[string]struct{ login, script string }{
		"claude": {".claude/.credentials.json", `cd "$CLAUDE_SECURESTORAGE_CONFIG_DIR"; mkdir lock; cat .credentials.json >&2; printf %s "$FRESH" >next; mv next .credentials.json`},
		"codex":  {".codex/auth.json", `cat "$CODEX_HOME/auth.json" >&2; printf %s "$FRESH" >"$CODEX_HOME/auth.json"`},
	} {
		home := t.TempDir()
		beside := filepath.Join(filepath.Dir(c.login), "history")
		writeFiles(t, home, map[string]string{c.login: old, beside: "private"})
		j := scripted(t, kind, "set -e; "+c.script+"; cat "+filepath.Join(home, beside)+" >&2")
		j.Env, j.WorkerEnv = append(j.Env, "FRESH="+fresh), []string{"HOME=" + home}
		tmp := confine(t, &j, sandboxtest.Need(t), sandbox.Host{Home: home})

		reason := Run(t.Context(), j).Reason
		if !strings.Contains(reason, `{"accessToken":"***"}`) || !strings.Contains(reason, "No such file") {
			t.Errorf("%s: %s", kind, reason)
		}
		if login, _ := os.ReadFile(filepath.Join(home, c.login)); string(login) != fresh {
			t.Errorf("%s: the login is %s", kind, login)
		}
		if left, _ := filepath.Glob(tmp + "/login*"); len(left) > 0 {
			t.Errorf("%s left %v", kind, left)
		}
	}
}
