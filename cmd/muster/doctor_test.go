package main_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestDoctorNamesEachFaultWithItsFix(t *testing.T) {
	u := newUser(t)
	u.write("repo/muster.yaml", "projects: {good: {repo: .}, gone: {repo: ../gone.git}, typo: {repo: ., branch: mian}}")
	u.muster("submit", "hello", "--agent", "echo")
	out := u.start("doctor").exits(1)
	u.contains(out, "good can be read", "gone.git", "Check its repo", `no branch "mian"`, "disk",
		"none is running", "1 task queued", "muster up")
	u.lacks(out, "NATS")
	equal(u, "the lines with the author", strings.Count(out, "Test <test@example.com>"), 1)

	u.write("repo/muster.yaml", "projets: {}")
	equal(u, "the reports of a typo", strings.Count(u.start("doctor").exits(1), "did you mean"), 1)
}

func TestDoctorFindsWhatWouldStopAPublication(t *testing.T) {
	u := newUser(t)
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("Authorization"), "right-token") || r.URL.Path != "/api/v1/repos/acme/shop" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write([]byte("{}"))
	}))
	t.Cleanup(forge.Close)
	configure := func(more string) {
		u.write("repo/muster.yaml", "agents: {mine: {command: [sh]}}\n"+
			"projects: {shop: {repo: ., publish: pr, forge: {url: '"+forge.URL+"', repo: acme/shop}"+more+"}}")
	}
	configure("")
	u.contains(u.with("GITEA_TOKEN=right-token").muster("doctor"), "shop can be read on its forge")
	u.contains(u.with("GITHUB_TOKEN=right-token").start("doctor").exits(1), "FAIL  token", "set GITEA_TOKEN")
	out := u.with("GITEA_TOKEN=wrong-token").start("doctor").exits(1)
	u.contains(out, "401", "a valid token, from GITEA_TOKEN")
	u.lacks(out, "wrong-token")

	u.sh("git config --global --unset user.email")
	u.contains(u.with("GITEA_TOKEN=right-token").start("doctor").exits(1), "FAIL  author", "git config --global user.email")
	configure(", publish_on: other")
	u.contains(u.muster("doctor"), "warn  author", "warn  token", "publish_on")
}

func TestDoctorAsksOfEachMachineOnlyWhatItsPartNeeds(t *testing.T) {
	u := newUser(t) // who has no agent
	u.write("muster.yaml", "{}")
	u.serve("lead")
	u.contains(u.muster("doctor"), "warn  agent", "only if tasks run on this machine", "muster worker`")

	out := u.with("MUSTER_URL=" + u.creds("member", "ann")).muster("doctor")
	u.contains(out, "as member ann", "0 tasks open", "muster creds worker NAME")
	u.lacks(out, "agent", "sandbox", "muster up")

	u.sh("git config --global --unset user.email")
	for _, role := range []string{"worker", "join"} {
		out := u.with("MUSTER_URL=" + u.creds(role, "some"+role)).start("doctor").exits(1)
		u.contains(out, "FAIL  agent", "warn  author", "as "+role)
		u.lacks(out, "permission")
	}
}

func TestANewcomersSlipsAreNamed(t *testing.T) {
	u := newUser(t)
	u.start("cancel", "4", "5").fails(2, "takes one ID")
	u.with("MUSTER_URL="+u.write("ann.url", "nats://127.0.0.1:1")).start("ls").fails(2, "names a file", "$(cat ")

	gone := httptest.NewServer(nil)
	gone.Close()
	u.with("MUSTER_URL=nats://" + gone.Listener.Addr().String()).start("worker").says("connect to " + gone.Listener.Addr().String())

	u.configure("")
	u.serve("lead")
	submit := u.with("MUSTER_URL="+u.creds("member", "ann")).start("submit", "hi", "--agent", "echo", "--batch-budget", "30")
	submit.exits(0)
	u.contains(submit.err.String(), "may spend $25.00, not $30.00")
}

func TestRunPrefersAnAgentThatIsSignedIn(t *testing.T) {
	u := newReader(newUser(t)).user // whose claude has no key
	u.check(os.Chmod(u.write("agents/gemini", "#!/bin/sh\n"), 0o700))
	model := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(model.Close)
	u = u.with("GEMINI_API_KEY=dummy-model-key", "GOOGLE_GEMINI_BASE_URL="+model.URL)
	u.contains(u.start("run", "anything").exits(1), "Agent     gemini")
}
