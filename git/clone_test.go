package git

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestBaseIsTheRemoteAsItIsNow(t *testing.T) {
	s := newSite(t)
	fetch := func(branch string) string {
		return must(s.clone.Fetch(t.Context(), Source{Repo: s.repo, Branch: branch}))(t).Commit
	}
	first := fetch("")
	second := commit(t, s.repo, "git checkout -q -b trunk")
	equal(t, fetch(""), second)
	equal(t, fetch("main"), first)
	equal(t, fetch("trunk"), second)
	rewritten := commit(t, s.repo, "git checkout -q -b other main; git branch -qD trunk; git branch -m trunk/next; touch c")
	equal(t, fetch("trunk/next"), rewritten)
	equal(t, fetch(""), rewritten)
}

func TestBaseMayBeAnyCommitOfAnyCheckout(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs git many times")
	}
	for name, script := range map[string]string{
		"detached":        "git clone -q $ORIGIN here; cd here; git checkout -q --detach",
		"shallow":         "git clone -q --depth 1 file://$ORIGIN here",
		"partial":         "git clone -q --filter=blob:none file://$ORIGIN here",
		"linked worktree": "git clone -q $ORIGIN first; git -C first worktree add -q ../here",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			commit(t, s.repo, "echo newer >a; git config uploadpack.allowFilter true")
			parent := tempDir(t)
			sh(t, parent, "ORIGIN="+s.repo+"; "+script)
			here := filepath.Join(parent, "here")
			head := commit(t, here, "echo mine >c")
			sh(t, here, "git reset -q --hard HEAD^") // no ref holds it now
			const state = "find . -type f | sort | xargs cksum"
			before := sh(t, parent, state)

			base := must(s.clone.Fetch(t.Context(), Source{Repo: here, Commit: head}))(t)
			space := must(Open(s.dir, base))(t)
			tree := space.Worktree(TakeSurvey(filepath.Join(space.dir, "work")))
			must(tree.Reset(t.Context(), head, ""))(t)
			equal(t, sh(t, tree.Dir, "git log >/dev/null; git fsck; cat a c; echo x >d"), "newer mine")
			noError(t, space.Bundle(t.Context(), capture(t, tree), &strings.Builder{}))
			equal(t, sh(t, parent, state), before)
		})
	}
}

func TestFetchSaysWhatIsWrong(t *testing.T) {
	s := newSite(t)
	empty := tempDir(t)
	sh(t, empty, "git init -q")
	silent := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer silent.Close()
	for source, want := range map[Source]string{
		{Repo: empty}:                                   "has no commits on its default branch",
		{Repo: filepath.Join(empty, "gone")}:            "does not appear to be a git repository",
		{Repo: s.repo, Branch: "nope"}:                  `it has no branch "nope"`,
		{Repo: s.repo, Commit: strings.Repeat("1", 40)}: "it has no commit 1111",
		{Repo: s.repo, Commit: "--all"}:                 "not the full SHA-1 id",
		{Repo: "https://me:pass/word@127.0.0.1/r"}:      "percent-encode",
	} {
		_, err := s.clone.Fetch(t.Context(), source)
		errorHas(t, err, want)
		equal(t, errors.Is(err, ErrNoCommits), source.Repo == empty)
	}
	s.clone.contact = 100 * time.Millisecond
	_, err := s.clone.Fetch(t.Context(), Source{Repo: "http://" + silent.Addr().String() + "/r"})
	errorHas(t, err, "does not answer")
}

func TestCredentialsWorkAndAreKeptNowhere(t *testing.T) {
	repo := newRepo(t)
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git"))(t), Args: []string{"http-backend"},
		Env: append([]string{"GIT_PROJECT_ROOT=" + repo, "GIT_HTTP_EXPORT_ALL=1"}, userEnv...),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "me:s3cret/%" && user != "s3cret" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	fetch := func(userinfo string, env ...string) error {
		dir := tempDir(t)
		_, err := NewClone(dir, append(env, userEnv...)).Fetch(t.Context(), Source{Repo: strings.Replace(server.URL, "//", "//"+userinfo, 1) + "/.git"})
		equal(t, sh(t, dir, "grep -rl s3cret . || true"), "")
		equal(t, strings.Contains(fmt.Sprint(err), "s3cret"), false)
		return err
	}
	noError(t, fetch("me:s3cret%2F%25@"))
	noError(t, fetch("s3cret@"))
	noError(t, fetch("", "GIT_DIR=/nowhere", "GIT_OBJECT_DIRECTORY=/nowhere", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0=!f() { echo username=me; echo password=s3cret/%; }; f"))
	errorHas(t, fetch("me:s3cret-wrong@"), "Authentication failed")
	errorHas(t, fetch(""), "terminal prompts disabled")
}

// The stand-in for ssh counts its calls, and holds the first until all have asked.
func TestRunsShareOnlyAFetchThatStartsAfterThem(t *testing.T) {
	repo, dir := newRepo(t), tempDir(t)
	sh(t, dir, "mkfifo called go")
	ssh := fmt.Sprintf(`GIT_SSH_COMMAND=cd %s; [ -e calls ] || { echo >called; cat go; }; echo >>calls; git upload-pack %s; :`, dir, repo)
	clone := NewClone(tempDir(t), append([]string{ssh, "GIT_SSH_VARIANT=simple"}, userEnv...))
	source := Source{Repo: "stand-in:repo"}
	var runs errgroup.Group
	runs.Go(func() error {
		_, err := clone.Fetch(t.Context(), source)
		return err
	})
	sh(t, dir, "cat called")
	head := commit(t, repo, "touch c")
	const together = 16
	for range together {
		slot := tempDir(t)
		runs.Go(func() error {
			base, err := clone.Fetch(t.Context(), source)
			if err != nil || base.Commit != head {
				return errors.Join(err, fmt.Errorf("the base is %q, not %s", base.Commit, head))
			}
			space, err := Open(slot, base)
			if err == nil {
				_, err = space.Worktree(TakeSurvey(filepath.Join(space.dir, "work"))).Reset(t.Context(), head, "")
			}
			return err
		})
	}
	sh(t, dir, ": >go")
	noError(t, runs.Wait())
	if calls := must(strconv.Atoi(sh(t, dir, "wc -l <calls")))(t); calls < 2 || calls > together/2 {
		t.Errorf("%d runs made %d fetches", together+1, calls)
	}
}

func TestCloneOutlastsAKilledFetchAndManyPacks(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs git many times")
	}
	s := newSite(t)
	first := must(s.clone.Fetch(t.Context(), Source{Repo: s.repo}))(t).Commit
	sh(t, s.clone.dir, "touch refs/muster/default.lock shallow.lock")
	sh(t, s.repo, "git checkout -q --orphan fresh")
	s.clone = NewClone(s.clone.dir, userEnv)
	for i := range maxPacks + 1 {
		head := commit(t, s.repo, fmt.Sprint("echo ", i, " >a"))
		equal(t, must(s.clone.Fetch(t.Context(), Source{Repo: s.repo}))(t).Commit, head)
	}
	if packs := len(s.clone.glob("objects/pack/*.pack")); packs > maxPacks {
		t.Errorf("the clone has %d packs", packs)
	}
	equal(t, sh(t, s.clone.dir, "git show "+first+":a"), "one")
}
