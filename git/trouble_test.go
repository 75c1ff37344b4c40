package git

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestTroublesOfAFetch(t *testing.T) {
	failing := func(status int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		return server.URL
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	repo, empty, corrupt := newRepo(t), tempDir(t), newRepo(t)
	sh(t, empty, "git init -q")
	sh(t, corrupt, `f=.git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|'); rm -f $f; echo noise >$f`)
	for source, want := range map[Source]Trouble{
		{Repo: repo + ".gone"}:                         RemoteAway,
		{Repo: tempDir(t)}:                             RemoteAway,
		{Repo: closed.URL}:                             RemoteAway,
		{Repo: failing(http.StatusServiceUnavailable)}: RemoteAway,
		{Repo: failing(http.StatusUnauthorized)}:       RemoteAway,
		{Repo: corrupt}:                                RemoteAway, // and not this clone's damage
		{Repo: repo, Branch: "nope"}:                   NoTrouble,
		{Repo: repo, Branch: "a..b"}:                   NoTrouble,
		{Repo: repo, Commit: strings.Repeat("a", 40)}:  NoTrouble,
		{Repo: empty}:                                  NoTrouble,
		{Repo: "ext::true"}:                            NoTrouble,
	} {
		_, err := NewClone(tempDir(t), userEnv).Fetch(t.Context(), source)
		if got := TroubleOf(err); err == nil || got != want {
			t.Errorf("%+v: got trouble %d, want %d: %v", source, got, want, err)
		}
	}
}

func TestTroublesOfThisMachine(t *testing.T) {
	s := newSite(t)
	tree, _ := s.begin("")
	commit(t, tree.Dir, "echo two >a")
	change := capture(t, tree)
	if full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0); err == nil {
		defer full.Close()
		equal(t, TroubleOf(tree.space.Bundle(t.Context(), change, full)), HostUnfit)
	}
	sh(t, s.clone.dir, "git config -f config core.pager less")
	equal(t, TroubleOf(s.clone.Guard(t.Context(), "", nil)), HostUnfit)
	sh(t, s.clone.dir, "rm -f config objects/pack/*")
	equal(t, TroubleOf(tree.space.Patch(t.Context(), change, io.Discard)), CloneDamaged)
}
