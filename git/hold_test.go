package git

import (
	"errors"
	"testing"
)

func TestUndoingAChangeLiftsTheHold(t *testing.T) {
	s := newSite(t)
	must(s.clone.Fetch(t.Context(), Source{Repo: s.repo}))(t)
	change := func(script string, held bool) {
		t.Helper()
		sh(t, s.clone.dir, "export GIT_DIR=.; mkdir -p hooks info objects/info; "+script)
		err := s.clone.Guard(t.Context(), "task", nil)
		if _, ok := errors.AsType[*heldError](err); ok != held || !ok && err != nil {
			t.Fatalf("after %s: got %v, want held to be %t", script, err, held)
		}
	}
	for _, c := range [][2]string{
		{"git config core.sshCommand x", "git config --unset core.sshCommand"},
		{"git config alias.a b; git config alias.c d", "git config --remove-section alias"},
		{"git remote add other /elsewhere", "git remote remove other"},
		{"echo '[broken' >config", ": >config"},
		{"git config -f config.worktree alias.a b", "git config -f config.worktree --unset alias.a"},
		{"echo '* filter=x' >info/attributes", ": >info/attributes"},
		{"echo /elsewhere >objects/info/alternates", ": >objects/info/alternates"},
		{"echo /elsewhere >commondir", "rm commondir"},
		{"echo true >hooks/pre-push", "rm hooks/pre-push"},
	} {
		change(c[0], true)
		change(c[1], false)
	}
	must(s.clone.Fetch(t.Context(), Source{Repo: s.repo}))(t)

	// A change can be undone after it was accepted, too, and is then not accepted again.
	change("git config alias.a b; echo true >hooks/pre-push", true)
	noError(t, s.clone.Guard(t.Context(), "", []string{"task"}))
	change("git config --unset alias.a", false)
	change("git config alias.a b", true)
}
